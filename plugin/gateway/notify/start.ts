/** Starts what people see without asking: the outbox's loop, and each of its surfaces. */
import type { Post } from "../../mail/outbox/announcer.ts";
import type { Finding } from "../../operator/finding.ts";
import { count } from "../../operator/layout.ts";
import { ownersOf } from "../channels/owners.ts";
import { Connection } from "../sdk/connection.ts";
import type { Service } from "../service/service.ts";
import { mask } from "../sessions/mask.ts";
import { NOTICE_LABEL } from "../sessions/transcript-events.ts";
import { gatewayApprovals } from "./approvals.ts";
import { Cards } from "./cards.ts";
import type { HoldPosts } from "./hold-posts.ts";
import { Notices } from "./notices.ts";
import { startOwnerChats } from "./owner-chats.ts";
import { startPageEvents } from "./page.ts";
import { postReply } from "./reply-posts.ts";
import { reportsOf } from "./reports.ts";
import { tellOwners } from "./task-posts.ts";

const POSTING = "posting to chats";

export function startNotifying(service: Service): void {
  const { mail, api, posts } = service;
  let connection: Connection | undefined;
  let stopped = false;

  /**
   * `chat.inject` takes the admin scope, as does finding an earlier connection's cards. No turn is started through
   * this client. It claims no `approvals` capability, so the gateway does not take it for someone who sees cards.
   */
  function connect(): Connection {
    if (stopped) throw new Error("the plugin has stopped");
    return (connection ??= new Connection(api, {
      scopes: ["operator.admin"],
      onReady: () => cards.reconnected(),
      // The gateway reports the comings and goings of its apps, and not those of scripts or the CLI.
      onEvent: ({ event }) => void (event === "presence" && cards.presenceChanged()),
    }));
  }

  const holdPosts = startOwnerChats(service, connect);
  const ownersGetPosts = (): boolean => ownersOf(service.directory.config()).chats.length > 0;
  const cards = new Cards(mail, gatewayApprovals(mail, connect, ownersGetPosts));
  const notices = new Notices(mail, {
    mask,
    hasOpenTurn: async (session) => (await service.directory.transcripts.lastTurn(session)) === "running",
    ready: () => !connect().problem,
    post: ({ agent, key }, message) =>
      connect().request("chat.inject", { agentId: agent, sessionKey: key, label: NOTICE_LABEL, message }),
  });

  const { outbox } = mail;
  const post: Post = (key, route, text, author) =>
    author ? postReply(service, key, route, text, author) : posts.text(key, route, text);
  const showReport = reportsOf(service, notices);
  outbox.addSurface(POSTING, () => outbox.postDue(post, showReport, tellOwners(service, notices)));
  outbox.addSurface("showing notices", () => notices.flush());
  outbox.addSurface("showing approval cards", () => cards.sync());
  outbox.addSurface("ending waits that nobody can see", () => {
    // If nobody can see the card for a call that is not confined, the caller's turn stops waiting for it.
    const unseen = ownersGetPosts() ? [] : cards.count().unseen;
    for (const { id, call } of unseen) if (call && !call.confined) mail.holds.calls.waits.end(id);
  });
  startPageEvents(service);
  service.every(500, "telling people", () => outbox.flush());
  mail.events.on("turn-end", () => outbox.flush(POSTING));

  service.checks.push(() => [checkCards(cards, holdPosts, connection?.problem)]);
  service.onStop(() => {
    stopped = true;
    connection?.close();
  });
}

function checkCards(cards: Cards, holdPosts: HoldPosts, problem?: string): Finding {
  const part = "cards";
  const { open, unseen: withoutCard } = cards.count();
  const unseen = withoutCard.filter(({ id }) => !holdPosts.shows(id)).length;
  if (problem) {
    const fix = "If this lasts, check gateway.auth. Meanwhile, decide holds with openclaw peers held.";
    return { part, level: "warning", text: `no card or notice can be shown: ${problem}`, fix };
  }
  if (unseen === 0) return { part, level: "ok", text: `${count(open, "approval card")} open` };
  return {
    part,
    level: "warning",
    text: `nobody can see a card for ${count(unseen, "held message")}`,
    fix: "Open the Control UI as an admin, or name yourself in commands.ownerAllowFrom to get holds in a chat. Or run openclaw peers held.",
  };
}
