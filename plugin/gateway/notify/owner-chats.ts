/** Starts what owners get in their direct chats: a post for each hold, and word of trouble. */
import { randomUUID } from "node:crypto";
import type { Finding } from "../../operator/finding.ts";
import { layersInForce } from "../../operator/operations/status.ts";
import { formatDiagnostic, messageOf } from "../../policy/document/diagnostic.ts";
import type { Connection } from "../sdk/connection.ts";
import { shared } from "../sdk/shared.ts";
import type { Content } from "../service/posts.ts";
import type { Service } from "../service/service.ts";
import { mask } from "../sessions/mask.ts";
import { HoldPosts } from "./hold-posts.ts";
import { channelsOf, ownersOf } from "./owners.ts";
import { Trouble, type Told } from "./trouble.ts";

export function startOwnerChats(service: Service, connect: () => Connection): HoldPosts {
  const { mail, directory, posts } = service;
  const holdPosts = new HoldPosts(mail, {
    mask,
    once: (key, route, content) => posts.once(key, route, content),
    ready: () => !connect().problem,
    edit(route, messageId, content) {
      const { text: message, presentation } = posts.payloadOf(route, content);
      return connect().request("message.action", {
        channel: route.channel,
        accountId: route.accountId,
        action: "edit",
        params: { to: route.to, messageId, message, presentation },
        // No agent makes this call, so the gateway does not restrict it to a turn's chat.
        conversationReadOrigin: "direct-operator",
        idempotencyKey: randomUUID(),
      });
    },
    when: (at) => inOwnersZone(at, directory.config().agents?.defaults?.userTimezone),
  });
  service.commandListeners.push((line) => holdPosts.afterCommand(line));
  mail.outbox.addSurface("posting holds to owners", () => holdPosts.sync(ownersOf(directory.config()).chats));
  service.checks.push(() => checkOwners(service, holdPosts));
  watchForTrouble(service);
  return holdPosts;
}

function watchForTrouble(service: Service): void {
  const { mail, directory, posts } = service;
  const trouble = new Trouble(
    service.folder,
    shared<Told>("trouble", () => new Map()),
  );
  service.every(4000, "telling owners of trouble", async () => {
    const { chats } = ownersOf(directory.config());
    if (chats.length === 0) return;
    const owners = new Map(
      chats.map(({ owner, route }) => [owner, (content: Content) => posts.urgently(route, content)]),
    );
    const storeFault = faultOf(() => mail.probeStore());
    await trouble.note("store", storeFault && mask(storeFault), owners);
    // Some of the policy is read from the store.
    if (storeFault) return;
    const [problem] = (await layersInForce(mail)).flatMap(({ problems }) => problems);
    await trouble.note("policy", problem && mask(formatDiagnostic(problem)), owners);
  });
}

function faultOf(check: () => void): string | undefined {
  try {
    check();
  } catch (error) {
    return messageOf(error);
  }
}

function checkOwners({ directory }: Service, holdPosts: HoldPosts): Finding[] {
  const config = directory.config();
  if (channelsOf(config).length === 0) return [];
  const { chats, obstacles } = ownersOf(config);
  const warn = (text: string, fix: string): Finding => ({ part: "owners", level: "warning", text, fix });
  const warnings = [
    ...obstacles.map(({ text, fix }) => warn(`holds cannot be decided in chat, because ${text}`, fix)),
    ...holdPosts
      .faults()
      .map(({ owner, fault }) =>
        warn(
          `the last post to ${owner} failed: ${mask(fault)}`,
          "Write to the bot from that account, and check the channel.",
        ),
      ),
    ...chats.flatMap(({ owner, historySetting }) =>
      historySetting
        ? warn(
            `posts to ${owner} leave out a held message's text, because the channel gives that chat's recent messages to its agent`,
            `Run openclaw peers setup, or set ${historySetting.join(".")} to 0.`,
          )
        : [],
    ),
  ];
  if (warnings.length > 0) return warnings;
  return [{ part: "owners", level: "ok", text: `holds are posted to ${chats.map(({ owner }) => owner).join(", ")}` }];
}

function inOwnersZone(at: number, timeZone?: string): string {
  const parts = { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", timeZoneName: "short" } as const;
  try {
    return new Date(at).toLocaleString("en-GB", { ...parts, timeZone });
  } catch {
    // The gateway also falls back on the machine's time zone when the configured zone does not exist.
    return new Date(at).toLocaleString("en-GB", parts);
  }
}
