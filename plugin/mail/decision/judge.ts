/** Turns a message and its gathered sessions into a `DecisionInput`, at its send and each time that it is judged again. */
import { messageOf } from "../../policy/document/diagnostic.ts";
import type { Party, PermissionClass, Session } from "../../policy/session.ts";
import { settingFor } from "./communication.ts";
import { decide, type DecisionInput } from "./decide.ts";
import type { Peer } from "../sessions/directory.ts";
import type { Sessions } from "../sessions/gather.ts";
import type { Draft, Ruling } from "../ledger.ts";
import type { Mail } from "../mail.ts";
import type { Message } from "../message.ts";
import { isTrusted } from "./grants.ts";

const POWER: Record<PermissionClass, number> = { unknown: 0, prompting: 1, bypassing: 2 };

export type Case = Pick<
  Draft,
  "from" | "sender" | "via" | "chars" | "pass" | "notice" | "approved" | "communication" | "replyTo"
> &
  Pick<Ruling, "layer">;

/** `from` is the sending session as it is now, if it is on this gateway and still exists. */
export function judge(mail: Mail, message: Case, to: Peer, from?: Peer): Ruling {
  return decide(mail.policy, inputOf(mail, message, to, from));
}

export function inputOf(mail: Mail, message: Case, to: Peer, from?: Peer): DecisionInput {
  const sender = from ? neverRisen(message.sender, mail.policy.classOf(from).sends) : message.sender;
  const trusted = !to.gateway && isTrusted(mail, { id: message.from.id, class: sender.class, session: from }, to);
  try {
    const { approved } = message;
    const standing = { approved, communication: settingFor(message, to, from), unguarded: mail.host.unguarded() };
    if (to.gateway) return { kind: "departure", from: from && factsOf(from), heldBy: message.layer, ...standing };
    if (message.notice && message.chars === 0) return { kind: "bare-notice", to: factsOf(to) };
    const pass = message.pass ?? (trusted ? "trusted" : undefined);
    return { kind: "arrival", from: sender, to: factsOf(to), via: message.via, pass, ...standing };
  } catch (error) {
    return { kind: "unreadable", fault: `policy could not be applied: ${messageOf(error)}` };
  }
}

/** The ids of the sessions that must be gathered to judge these messages again. */
export function localEndsOf(messages: Message[]): string[] {
  return messages.flatMap(({ from, to }) => [from, to].filter(({ gateway }) => !gateway).map(({ id }) => id));
}

export function localSenderOf({ from }: Message, sessions: Sessions): Peer | undefined {
  return from.gateway ? undefined : sessions(from.id);
}

/** What policy reads of a session, as plain data. A host may work some of it out only now, and that can throw. */
export function factsOf(session: Session): Session {
  const { id, agent, key, kind, channel, role, root, project, powers, parent } = session;
  return { id, agent, key, kind, channel, role, root, project, powers, parent: parent && factsOf(parent) };
}

function neverRisen(sender: Party, current: PermissionClass): Party {
  return POWER[current] < POWER[sender.class] ? { ...sender, class: current } : sender;
}
