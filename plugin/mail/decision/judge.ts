/** Builds the `DecisionInput` of anything that passes between sessions, and has it decided. It writes nothing. */
import { inPlace, NOTHING_ALLOWED } from "../../policy/confinement.ts";
import { messageOf } from "../../policy/document/diagnostic.ts";
import { NOT_CONFINABLE } from "../../policy/inbound.ts";
import { marksOfParty, rootOf, type Party, type PermissionClass, type Session } from "../../policy/session.ts";
import type { Confinement } from "../confine/confinement.ts";
import type { Base } from "../ledger/ledger.ts";
import type { Marks } from "../marks/marks.ts";
import { readerOf, type Approval, type Draft, type Message } from "../message.ts";
import type { Peer } from "../sessions/directory.ts";
import type { Sessions } from "../sessions/gather.ts";
import { settingFor } from "./communication.ts";
import { decide, type Ruling } from "./decide.ts";
import { Grants, type Sent } from "./grants.ts";
import type { DecisionInput } from "./input.ts";

const POWER: Record<PermissionClass, number> = { unknown: 0, prompting: 1, bypassing: 2 };

/** A person's own message counts as approved, whatever the receiver's class. */
const OWN_WORDS: Approval = { receiverClass: "bypassing" };

export type Case = Sent &
  Pick<
    Draft,
    | "via"
    | "chars"
    | "pass"
    | "notice"
    | "answer"
    | "communication"
    | "replyTo"
    | "fromPerson"
    | "createdAt"
    | "replyAddress"
    | "receiver"
    | "taskFacts"
    | "direct"
  > &
  Pick<Message, "approval" | "layer" | "unconfinable"> & { task?: string };

type Ports = Base & { marks: Marks; confine: Confinement };

export class Judge {
  readonly grants: Grants;
  readonly #ports: Ports;

  constructor(ports: Ports) {
    this.#ports = ports;
    this.grants = new Grants(ports);
  }

  /** `from` is the sending session as it is now, if it is on this gateway and still exists. */
  message(message: Case, addressee: Peer, from?: Peer): Ruling {
    // From outside, mail for a side session is judged as mail for its receiver.
    const isInside = from !== undefined && rootOf(from).id === rootOf(addressee).id;
    const to = isInside ? addressee : (addressee.sideOf ?? addressee);
    const ruling = this.#message(message, to, addressee, from);
    const { terms } = ruling;
    const { host, confine } = this.#ports;
    const unconfinable =
      terms && (terms.own ? host.whyUnconfinable(addressee) : confine.sides.obstacleTo(message, to, terms));
    return unconfinable ? this.#message({ ...message, unconfinable }, to, addressee, from) : ruling;
  }

  #message(message: Case, to: Peer, addressee: Peer, from?: Peer): Ruling {
    const { policy, host, marks } = this.#ports;
    const { via, answer, unconfinable, direct, taskFacts: task } = message;
    const approval = message.fromPerson ? OWN_WORDS : message.approval;
    const sender = from ? neverRisen(message.sender, policy.classOf(from).sends) : message.sender;
    const isGranted = !to.gateway && this.grants.covers({ ...message, sender }, to, from);
    return this.#decide(() => {
      const standing = { approval, communication: settingFor(message, to, from), unguarded: host.unguarded() };
      if (to.gateway) {
        const leaving = { from: from && factsOf(from), heldBy: message.layer, unconfinable: whyNotAbroad(message) };
        const isMarked = marksOfParty(sender).length > 0;
        const marked = isMarked
          ? { sender, receiver: message.receiver ?? policy.partyOf(to), via, answer, task }
          : undefined;
        return { kind: "departure", ...leaving, marked, ...standing };
      }
      if (message.notice && message.chars === 0) return { kind: "bare-notice", to: factsOf(to) };
      const pass = message.pass ?? (isGranted ? "trusted" : undefined);
      return {
        kind: "arrival",
        from: sender,
        to: factsOf(to),
        toMarks: [...new Set([to, addressee])].flatMap((one) => marks.namesOf(one)),
        via,
        answer,
        pass,
        task,
        direct,
        unconfinable,
        ...standing,
      };
    });
  }

  /** The same for a stored message, whose sender has been gathered. */
  stored(message: Message, to: Peer, sessions: Sessions): Ruling {
    return this.message(message, to, message.from.gateway ? undefined : sessions(message.from.id));
  }

  /** Work that a spawn or an automation gives to a session. `unconfinable` says why that work could not keep any terms. */
  delegation(work: Pick<Case, "sender" | "via" | "approval" | "taskFacts" | "unconfinable">, to: Peer): Ruling {
    const { sender, via, approval, taskFacts: task, unconfinable = this.#ports.host.whyUnconfinable(to) } = work;
    const toMarks = this.#ports.marks.namesOf(to);
    const facts = { from: sender, to: factsOf(to), toMarks, via, task, approval, unconfinable };
    return this.#decide(() => ({ kind: "arrival", handover: true, ...facts }));
  }

  /** A sub-agent's report or a job's result, which always arrives. After a fault it is confined, with nothing allowed. */
  report({ sender, via, taskFacts: task }: Pick<Case, "sender" | "via" | "taskFacts">, to: Peer): Ruling {
    const facts = { from: { ...sender, ancestors: [to.id] }, to: factsOf(to), toMarks: this.#ports.marks.namesOf(to) };
    const ruling = this.#decide(() => ({ kind: "arrival", ...facts, via, task }));
    if (ruling.status === "queued") return ruling;
    return { status: "queued", reason: "family", inPlace: true, terms: inPlace(NOTHING_ALLOWED), cause: ruling.cause };
  }

  #decide(gather: () => DecisionInput): Ruling {
    let input: DecisionInput;
    try {
      input = gather();
    } catch (error) {
      input = { kind: "unreadable", fault: `policy could not be applied: ${messageOf(error)}` };
    }
    const { policy } = this.#ports;
    const ruling = decide(policy, input);
    // A decision that was caused by a fault cannot be replayed.
    if (input.kind === "unreadable" || input.kind === "no-receiver" || ruling.cause) return { ...ruling, input };
    const session = input.kind === "departure" ? input.from : input.to;
    const leaving = input.kind === "departure" ? input.marked : undefined;
    const layers = policy.excerpts(session, input.kind === "arrival" ? input : undefined, leaving);
    return { ...ruling, input: { ...input, layers } };
  }
}

/** The ids of the sessions that must be gathered to judge these messages again. */
export function localEndsOf(messages: Message[]): string[] {
  return messages.flatMap((message) => {
    const { call, from, to } = message;
    if (call) return call.receiver ? [readerOf(message), to.id] : readerOf(message);
    return [from, to].filter(({ gateway }) => !gateway).map(({ id }) => id);
  });
}

/**
 * Why a confined session's message cannot leave the gateway unasked. Nothing can be confined on another gateway, and an
 * asker there is untrusted.
 */
function whyNotAbroad({ sender: { confined, inPlace: terms }, answer }: Case): string | undefined {
  if (!confined) return terms && !answer ? NOT_CONFINABLE.abroad : undefined;
  return !answer ? NOT_CONFINABLE.work : confined.exposed ? NOT_CONFINABLE.answer : undefined;
}

/** What policy reads of a session, as plain data. A host may work some of it out only now, and that can throw. */
export function factsOf(session: Session): Session {
  const { id, agent, key, kind, channel, role, root, project, createdAt, powers, tools, parent } = session;
  return {
    id,
    agent,
    key,
    kind,
    channel,
    role,
    root,
    project,
    createdAt,
    powers,
    tools,
    parent: parent && factsOf(parent),
  };
}

function neverRisen(sender: Party, current: PermissionClass): Party {
  return POWER[current] < POWER[sender.class] ? { ...sender, class: current } : sender;
}
