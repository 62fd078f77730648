/** What a confined session may do with a tool: use it, ask a person first, or not use it at all. */
import { allOf, allowsCall } from "../../policy/confinement.ts";
import type { Decision } from "../../policy/policy.ts";
import { rootOf, type Power } from "../../policy/session.ts";
import type { Base } from "../ledger/ledger.ts";
import { distinct } from "../marks/mark.ts";
import type { Marks } from "../marks/marks.ts";
import type { Peer } from "../sessions/directory.ts";
import { nameOf } from "../sessions/names.ts";
import type { CallRequest } from "./call-request.ts";
import { Sides, type Side } from "./sides.ts";
import { WorkGrants, type WorkGrant } from "./work-grants.ts";
import { ConfinedWork } from "./work.ts";

export interface ToolUse {
  tool: string;
  args: object;
  powers: Power[];
  /** The call runs only if a person approves this very call. */
  alwaysAsks?: boolean;
  /** The call is nested in a script that a person has approved. */
  inApprovedScript?: boolean;
}

/** A call that is `allowed` runs under an approval of another call: by a grant, or else as part of a script. */
export type Permission =
  | { kind: "runs" }
  | { kind: "asks"; request: CallRequest }
  | { kind: "allowed"; request: CallRequest; grant?: WorkGrant }
  | { kind: "ended" };

type Ports = Base & { marks: Marks };

export class Confinement {
  readonly work: ConfinedWork;
  readonly sides: Sides;
  readonly grants: WorkGrants;
  readonly #ports: Ports;

  constructor(ports: Ports) {
    this.#ports = ports;
    this.work = new ConfinedWork(ports);
    this.sides = new Sides(ports, this.work);
    this.grants = new WorkGrants(ports, this.work);
  }

  /** `caller` is a confined session. This writes nothing. */
  permissionFor(caller: Peer, use: ToolUse): Permission {
    if (use.powers.length === 0 && !use.alwaysAsks) return { kind: "runs" };
    const standing = this.#standingOf(caller);
    if (!standing) return { kind: "ended" };

    const { side, decisions } = standing;
    const asksAnyway = use.alwaysAsks || decisions.some(({ inbound }) => inbound === "hold");
    const [powers, exposed] = [[...new Set(use.powers)], side.exposed ?? false];
    const request = this.#requestFor(caller, side, use, asksAnyway ? undefined : { powers, exposed });
    if (use.inApprovedScript && !use.alwaysAsks) return { kind: "allowed", request };
    if (asksAnyway) return { kind: "asks", request };
    // Both the terms that the side session has had and those of the policy now in force must allow the call.
    const terms = allOf(side.terms, ...decisions.flatMap((decision) => decision.terms ?? []));
    if (allowsCall(terms, use.tool, powers, exposed || side.informed === true)) return { kind: "runs" };
    const grant = this.grants.covering(caller.id, use.tool, powers, exposed);
    return grant ? { kind: "allowed", request, grant } : { kind: "asks", request };
  }

  /** Whether the receiver that a confined session works for has ended, has changed, or now refuses the sender. */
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
    side: Side,
    { tool, args }: ToolUse,
    rest?: Pick<WorkGrant, "powers" | "exposed">,
  ): CallRequest {
    const { store, marks } = this.#ports;
    const work = this.work.of(caller.id);
    const messages = store.messages.inOrder(work);
    const { from = side.sender, layer, rule } = messages.at(-1) ?? {};
    return {
      caller,
      tool,
      args,
      from,
      to: side.receiver,
      sender: side.cases.at(-1)!.from,
      marks: distinct([...messages.flatMap((message) => message.marks ?? []), ...marks.of(caller)]),
      ruling: { status: "held", reason: "rule", layer, rule },
      confined: {
        side: side.id,
        work,
        subagent: caller.side ? undefined : nameOf(caller),
        rest: work.length > 0 ? rest : undefined,
      },
    };
  }
}
