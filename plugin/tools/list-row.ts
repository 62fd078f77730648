/** One session as `peers_list` shows it. These fields cost reads, so they are worked out for one page only. */
import type { ToolArguments } from "../../schemas/tools.generated.d.ts";
import type { Mail } from "../mail/mail.ts";
import { forecast } from "../mail/send/forecasts.ts";
import type { Peer } from "../mail/sessions/directory.ts";
import { addressOf, nameOf } from "../mail/sessions/names.ts";
import { inertName } from "../mail/text/envelope.ts";
import { ancestorsOf } from "../policy/session.ts";
import { excerptOf, isoTime } from "./excerpt.ts";
import type { Records, Row } from "./records.ts";
import type { ToolCall } from "./tool.ts";

const MAX_MESSAGES = 20;
const PREVIEW_CHARS = 160;
const TITLE_CHARS = 60;
const ERROR_CHARS = 200;

/** A bare `status: "queued"` reads as if something had been sent. */
const IF_SENT = {
  delivered: "would be delivered",
  confined: "would be delivered to a side session",
  forwarded: "would go to its gateway",
  held: "would wait for approval",
  refused: "would be refused",
  unreachable: "would be refused",
};

/** What anyone who can reach the session is told. */
export function summaryOf({ mail, caller }: ToolCall, session: Peer, name: string): object {
  const { via } = mail.provenance.sourcesOf(caller);
  const taskFacts = mail.tasks.factsNow(addressOf(caller));
  const [{ outcome, status, reason, confined, inPlace }] = forecast(mail, caller, { session }, { via, taskFacts });
  const ifSent = inPlace ? "would be delivered, and its actions may wait for a person" : IF_SENT[outcome];
  return {
    name: inertName(name),
    key: session.gateway ? session.id : session.key,
    agent: session.agent,
    about: session.agentPurpose && inertName(session.agentPurpose),
    kind: session.kind,
    channel: session.channel,
    class: session.claim?.class ?? mail.policy.classOf(session).receives,
    state: stateOf(mail, session),
    lastRun: lastRunOf(mail, session),
    relation: relationOf(caller, session),
    send: { ifSent, status, reason, confined, inPlace },
  };
}

/** What is added within `visibility`. */
export function detailsOf(mail: Mail, records: Records, session: Peer): object {
  const { details, updatedAt, root, archived } = session;
  const marks = mail.marks.namesOf(session);
  return {
    readable: true,
    powers: mail.policy.powersOf(session).receives,
    marks: marks.length > 0 ? marks : undefined,
    lastRun: lastRunOf(mail, session, records),
    model: details?.model,
    tokens: details?.tokens?.total,
    startedAt: isoTime(details?.startedAt),
    updatedAt: isoTime(updatedAt),
    folder: root,
    pinned: details?.pinned || undefined,
    archived: archived || undefined,
  };
}

/** The transcript is read only if something of it is asked for. */
export async function previewsOf(
  { mail, caller }: ToolCall,
  records: Records,
  listed: Peer,
  wanted: ToolArguments["peers_list"],
): Promise<object> {
  const { includeDerivedTitles, includeLastMessage, messageLimit = 0 } = wanted;
  if (!includeDerivedTitles && !includeLastMessage && messageLimit === 0) return {};
  // A list uses no power, so in a confined session it must not read a transcript.
  if (mail.confine.sides.isConfined(caller)) return {};
  // The list can lag behind, and a transcript is shown only on what is true now.
  const session = await mail.directory.get(listed.id);
  if (!session || mail.policy.outOfScope(caller, "read")(session)) return {};
  const { rows } = await records.transcript(session, { limit: Infinity, includeTools: false });
  mail.marks.addReader(caller, session, `read a preview of ${nameOf(session)}`);
  const preview = (row: Row | undefined, chars = PREVIEW_CHARS): string | undefined =>
    row && excerptOf(records, row, chars).text.replace(/\s+/g, " ");
  const opening = rows.find(({ role }) => role === "user");
  const recent = messageLimit > 0 ? rows.slice(-Math.min(messageLimit, MAX_MESSAGES)) : undefined;
  return {
    derivedTitle: includeDerivedTitles ? preview(opening, TITLE_CHARS) : undefined,
    lastMessage: includeLastMessage ? preview(rows.at(-1)) : undefined,
    messages: recent?.map((row) => ({ role: row.role, text: preview(row) })),
  };
}

export function stateOf(mail: Mail, session: Peer): "busy" | "idle" | "remote" | "offline" {
  if (session.gateway) return session.offline ? "offline" : "remote";
  return mail.confine.sides.isBusy(session) ? "busy" : "idle";
}

/** The time and the cause are only for a caller within `visibility`, which passes `records` to have them. */
export function lastRunOf(mail: Mail, session: Peer, records?: Records): object | undefined {
  if (!session.lastRun || mail.host.busy(session)) return undefined;
  const { status, endedAt, error } = session.lastRun;
  if (!records) return { status };
  const cause = error && excerptOf(records, { role: "toolResult", text: error }, ERROR_CHARS).text;
  return { status, endedAt: isoTime(endedAt), error: cause };
}

/** What the session is to the caller. */
function relationOf(caller: Peer, session: Peer): string {
  const above = ancestorsOf(caller).findIndex(({ id }) => id === session.id);
  if (above >= 0) return above === 0 ? "parent" : "ancestor";
  const below = ancestorsOf(session).findIndex(({ id }) => id === caller.id);
  if (below >= 0) return below === 0 ? "child" : "descendant";
  return caller.parent && caller.parent.id === session.parent?.id ? "sibling" : "peer";
}
