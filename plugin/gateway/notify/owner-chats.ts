/** Starts what owners get in their direct chats: a post for each hold, and word of trouble. */
import { randomUUID } from "node:crypto";
import type { ChatAddress } from "../../mail/sessions/chat-address.ts";
import type { Finding } from "../../operator/finding.ts";
import { layersInForce } from "../../operator/operations/status.ts";
import { formatDiagnostic, messageOf } from "../../policy/document/diagnostic.ts";
import type { Content } from "../channels/content.ts";
import { channelsOf, ownersOf, timeZoneOf } from "../channels/owners.ts";
import { traitsOf } from "../channels/traits.ts";
import type { Connection } from "../sdk/connection.ts";
import { shared } from "../sdk/shared.ts";
import type { Posted } from "../service/posts.ts";
import type { Service } from "../service/service.ts";
import { mask } from "../sessions/mask.ts";
import { HoldPosts } from "./hold-posts.ts";
import { Trouble, type Told } from "./trouble.ts";

const MOMENT = { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", timeZoneName: "short" } as const;

export function startOwnerChats(service: Service, connect: () => Connection): HoldPosts {
  const { mail, directory, posts } = service;
  const holdPosts = new HoldPosts(mail, {
    mask,
    once: (key, route, content) => posts.once(key, route, content),
    ready: () => !connect().problem,
    edit: (route, posted, content) => edit(service, connect(), route, posted, content),
    when: (at) => new Date(at).toLocaleString("en-GB", { ...MOMENT, timeZone: timeZoneOf(directory.config()) }),
  });
  service.commandListeners.push((line) => holdPosts.afterCommand(line));
  mail.outbox.addSurface("posting holds to owners", () => holdPosts.sync(ownersOf(directory.config()).chats));
  service.checks.push(() => checkOwners(service, holdPosts));
  watchForTrouble(service);
  return holdPosts;
}

/** A second post with choices cannot be edited, and is deleted when there are none left. */
async function edit(
  { directory, posts }: Service,
  connection: Connection,
  route: ChatAddress,
  { messageId, conversation, choicesId }: Posted,
  content: Content,
): Promise<void> {
  const to = (conversation && traitsOf(directory.config(), route).editAt?.(conversation)) || route.to;
  const act = (action: string, params: object): Promise<unknown> =>
    connection.request("message.action", {
      channel: route.channel,
      accountId: route.accountId,
      action,
      params: { to, ...params },
      // No agent makes this call, so the gateway does not restrict it to a turn's chat.
      conversationReadOrigin: "direct-operator",
      idempotencyKey: randomUUID(),
    });
  // If they stay, a press on one is told that the hold has ended.
  if (choicesId && !content.buttons?.length) await act("delete", { messageId: choicesId }).catch(() => undefined);
  const [{ text: message, presentation } = {}] = await posts.payloadsOf(route, content);
  await act("edit", { messageId, message, presentation });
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
