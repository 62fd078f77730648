/** What a confined session may do with a tool: use it, ask a person first, or not use it at all. */
import { allOf, allowsCall } from "../../policy/confinement.ts";
import type { Decision } from "../../policy/policy.ts";
import { ancestorsOf, isUntrusted, marksOfParty, rootOf, type Power } from "../../policy/session.ts";
import type { Base } from "../ledger/ledger.ts";
import { distinct } from "../marks/mark.ts";
import type { Marks } from "../marks/marks.ts";
import type { Offer } from "../message.ts";
import type { Peer } from "../sessions/directory.ts";
import { addressOf, nameOf } from "../sessions/names.ts";
import type { Bond, Task } from "../task.ts";
import { Bonds, senderAgentOf } from "./bonds.ts";
import { CallGrants, MAX_NAMED, reachedBy, type CallGrant } from "./call-grants.ts";
import { denialOf, type CallRequest } from "./call-request.ts";
import { Sides, type Side } from "./sides.ts";

export interface ToolUse {
  tool: string;
  args: object;
  powers: Power[];
  /** The call runs only if a person approves this very call. */
  alwaysAsks?: boolean;
  /** It is a file tool that writes. */
  writesFiles?: boolean;
  /** The call is nested in a script that a person has approved. */
  inApprovedScript?: boolean;
}

/** A call that is `allowed` runs under an approval of another call: by a grant, or else as part of a script. */
export type Permission =
  | { kind: "runs" }
  | { kind: "asks"; request: CallRequest }
  | { kind: "allowed"; request: CallRequest; grant?: CallGrant }
  | { kind: "ended" };

type Ports = Base & { marks: Marks };

export class Confinement {
  readonly bonds: Bonds;
  readonly sides: Sides;
  readonly grants: CallGrants;
  readonly #ports: Ports;

  constructor(ports: Ports) {
    this.#ports = ports;
    this.bonds = new Bonds(ports);
    this.sides = new Sides(ports);
    this.grants = new CallGrants(ports);
  }

  /** Whether a session's calls meet terms now: a side session's, or its own in this task. */
  binds(session: Peer): boolean {
    return this.sides.isConfined(session) || this.bonds.now(session)?.terms !== undefined;
  }

  /** For a session that is bound. This writes nothing. */
  permissionFor(caller: Peer, use: ToolUse): Permission {
    const { provenance, tasks } = this.#ports;
    if (use.powers.length === 0 && !use.alwaysAsks) return { kind: "runs" };
    const standing = this.sides.isConfined(caller) ? this.#standingOf(caller) : { side: undefined, decisions: [] };
    if (!standing) return { kind: "ended" };
    const { side, decisions } = standing;
    const bond = this.bonds.now(caller) ?? (side && bondOf(side));
    if (!bond) return { kind: "runs" };
    const task = tasks.get(provenance.placeOf(provenance.current(caller.id))?.task ?? "");
    const asksAnyway = use.alwaysAsks || decisions.some(({ inbound }) => inbound === "hold");
    // A real conversation is private throughout.
    const exposed = side ? (side.exposed ?? false) : true;
    const offer = asksAnyway ? undefined : offerFor(caller, use, { bond, task, exposed, informed: side?.informed });
    const request = this.#requestFor(caller, use, { side, bond, task, offer });
    if (use.inApprovedScript && !use.alwaysAsks) return { kind: "allowed", request };
    if (!offer) return { kind: "asks", request };
    // Both the terms that a side session has had and those of the policy now in force must allow the call.
    const terms = allOf(...[side, bond, ...decisions].flatMap((each) => each?.terms ?? []));
    if (allowsCall(terms, use.tool, offer.powers, exposed || side?.informed === true, use.args))
      return { kind: "runs" };
    const grant = this.grants.covering({
      tool: use.tool,
      digest: denialOf(use),
      offer,
      task,
      lineage: lineageOf(caller),
    });
    return grant ? { kind: "allowed", request, grant } : { kind: "asks", request };
  }

  /** Whether the receiver that a side session works for has ended, has changed, or now refuses the sender. */
  hasEnded(session: Peer): boolean {
    return this.#standingOf(session) === undefined;
  }

  #standingOf(session: Peer): { side: Side; decisions: Decision[] } | undefined {
    const { policy, marks } = this.#ports;
    const [side, to] = [this.sides.over(session), rootOf(session).sideOf];
    if (!side || !to) return undefined;
    const decisions = side.cases.map((each) => policy.inbound({ ...each, to, toMarks: marks.namesOf(to) }));
    return decisions.some(({ inbound }) => inbound === "refuse") ? undefined : { side, decisions };
  }

  #requestFor(
    caller: Peer,
    { tool, args }: ToolUse,
    { side, bond, task, offer }: { side?: Side; bond: Bond; task?: Task; offer?: Offer },
  ): CallRequest {
    const { from, sender, layer, rule, messages: work } = bond;
    const subagent = caller.role ? nameOf(caller) : undefined;
    return {
      ...{ caller, tool, args, from, sender },
      to: side?.receiver ?? addressOf(rootOf(caller).agent === caller.agent ? rootOf(caller) : caller),
      marks: distinct([...(bond.marks ?? []), ...this.#ports.marks.of(caller)]),
      ruling: { status: "held", reason: "rule", layer, rule },
      confined: { side: side?.id, work, subagent, why: whyConfined(bond, task, offer), offer },
    };
  }
}

export function lineageOf(session: Peer): string[] {
  return [session, ...ancestorsOf(session)].map(({ id }) => id);
}

/** For a turn of a side session that no mail has started, such as a job's. */
function bondOf({ sender: from, cases }: Side): Bond {
  const sender = cases.at(-1)!.from;
  return { from, sender, messages: [], agents: [senderAgentOf(sender)] };
}

function offerFor(
  caller: Peer,
  use: ToolUse,
  { bond, task, ...seen }: { bond: Bond; task?: Task } & Pick<Offer, "exposed" | "informed">,
): Offer {
  const powers = [...new Set(use.powers)];
  const own = task?.sessions.find(({ id }) => id === caller.id) ?? addressOf(caller);
  const others = reachedBy(task).filter(({ id }) => id !== caller.id);
  const isBroad = use.writesFiles || powers.includes("commands") || powers.includes("admin");
  return {
    ...{ powers, ...seen, sessions: [own, ...others].slice(0, MAX_NAMED) },
    pair: { from: bond.agents, to: caller.agent },
    remember: isBroad ? ["call"] : ["call", "tool"],
  };
}

/** It has no words that an agent chose. */
function whyConfined({ sender, terms }: Bond, task?: Task, offer?: Offer): string {
  if (task?.origin.by === "stranger") return "someone who is not an owner asked for this";
  if (terms)
    return task && isUntrusted(task.marks) ? "this task has read untrusted text" : "the policy confines this work";
  const lacked = offer?.powers.find((power) => !sender.powers?.includes(power));
  if (lacked) return `its sender may not ${lacked === "commands" ? "run commands" : "do this"} itself`;
  return isUntrusted(marksOfParty(sender)) ? "its sender has read untrusted text" : "the policy confines this work";
}
