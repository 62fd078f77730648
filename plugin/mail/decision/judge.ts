/** Builds the `DecisionInput` of anything that passes between sessions, and has it decided. It writes nothing. */
import { messageOf } from "../../policy/document/diagnostic.ts";
import type { Policy } from "../../policy/policy.ts";
import type { Party, PermissionClass, Session } from "../../policy/session.ts";
import type { Host } from "../host.ts";
import type { Marks } from "../marks/marks.ts";
import type { Approval, Draft, Message } from "../message.ts";
import type { Peer } from "../sessions/directory.ts";
import type { Sessions } from "../sessions/gather.ts";
import { settingFor } from "./communication.ts";
import { decide, type Ruling } from "./decide.ts";
import type { Grants, Sent } from "./grants.ts";
import type { DecisionInput } from "./input.ts";

const POWER: Record<PermissionClass, number> = { unknown: 0, prompting: 1, bypassing: 2 };

/** A person who writes to a session has approved the text for whatever that session is. */
const OWN_WORDS: Approval = { receiverClass: "bypassing" };

export type Case = Sent &
  Pick<Draft, "via" | "chars" | "pass" | "notice" | "answer" | "communication" | "replyTo" | "fromPerson"> &
  Pick<Message, "approval" | "layer">;

interface Ports {
  policy: Policy;
  host: Pick<Host, "unguarded">;
  marks: Pick<Marks, "namesOf">;
  grants: Pick<Grants, "covers">;
}

export class Judge {
  readonly #ports: Ports;

  constructor(ports: Ports) {
    this.#ports = ports;
  }

  /** `from` is the sending session as it is now, if it is on this gateway and still exists. */
  message(message: Case, to: Peer, from?: Peer): Ruling {
    const { policy, host, grants, marks } = this.#ports;
    const { via, answer } = message;
    const approval = message.fromPerson ? OWN_WORDS : message.approval;
    const sender = from ? neverRisen(message.sender, policy.classOf(from).sends) : message.sender;
    const isGranted = !to.gateway && grants.covers({ ...message, sender }, to, from);
    return this.#decide(() => {
      const standing = { approval, communication: settingFor(message, to, from), unguarded: host.unguarded() };
      if (to.gateway) return { kind: "departure", from: from && factsOf(from), heldBy: message.layer, ...standing };
      if (message.notice && message.chars === 0) return { kind: "bare-notice", to: factsOf(to) };
      const pass = message.pass ?? (isGranted ? "trusted" : undefined);
      return {
        kind: "arrival",
        from: sender,
        to: factsOf(to),
        toMarks: marks.namesOf(to),
        via,
        answer,
        pass,
        ...standing,
      };
    });
  }

  /** The same for a stored message, whose sender has been gathered. */
  stored(message: Message, to: Peer, sessions: Sessions): Ruling {
    return this.message(message, to, message.from.gateway ? undefined : sessions(message.from.id));
  }

  /** Work that a spawn or an automation gives to a session. */
  delegation({ sender, via }: Pick<Draft, "sender" | "via">, to: Peer): Ruling {
    const input = {
      kind: "arrival",
      from: sender,
      to: factsOf(to),
      toMarks: this.#ports.marks.namesOf(to),
      via,
      handover: true,
    } as const;
    return this.#decide(() => input);
  }

  #decide(gather: () => DecisionInput): Ruling {
    let input: DecisionInput;
    try {
      input = gather();
    } catch (error) {
      input = { kind: "unreadable", fault: `policy could not be applied: ${messageOf(error)}` };
    }
    return { ...decide(this.#ports.policy, input), input };
  }
}

/** The ids of the sessions that must be gathered to judge these messages again. */
export function localEndsOf(messages: Message[]): string[] {
  return messages.flatMap(({ from, to }) => [from, to].filter(({ gateway }) => !gateway).map(({ id }) => id));
}

/** What policy reads of a session, as plain data. A host may work some of it out only now, and that can throw. */
function factsOf(session: Session): Session {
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
