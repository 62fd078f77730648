/** What a confined session may do with a tool: use it, ask a person first, or not use it at all. */
import { allOf, allowsCall } from "../../policy/confinement.ts";
import type { Policy } from "../../policy/policy.ts";
import { rootOf, type Power } from "../../policy/session.ts";
import type { CallRequest } from "../holds/calls.ts";
import type { Marks } from "../marks/marks.ts";
import { distinct } from "../marks/mark.ts";
import type { Peer } from "../sessions/directory.ts";
import { nameOf } from "../sessions/names.ts";
import type { Store } from "../store/store.ts";
import type { Side, Sides } from "./sides.ts";
import type { ConfinedWork } from "./work.ts";

export interface ToolUse {
  tool: string;
  args: object;
  powers: Power[];
  /** The call runs only if a person approves this very call. */
  alwaysAsks?: boolean;
}

/** A call that is `allowed` runs because a person has allowed the rest of the work. */
export type Permission = { kind: "runs" } | { kind: "asks" | "allowed"; request: CallRequest } | { kind: "ended" };

interface Ports {
  store: Pick<Store, "messages">;
  policy: Pick<Policy, "inbound">;
  marks: Pick<Marks, "of" | "namesOf">;
  sides: Sides;
  work: ConfinedWork;
}

export class Confinement {
  readonly #ports: Ports;

  constructor(ports: Ports) {
    this.#ports = ports;
  }

  /** `caller` is a confined session. This writes nothing. */
  permissionFor(caller: Peer, use: ToolUse): Permission {
    if (use.powers.length === 0 && !use.alwaysAsks) return { kind: "runs" };
    const { policy, marks, sides, work } = this.#ports;
    const [side, to] = [sides.over(caller), rootOf(caller).sideOf];
    const now = to && side?.cases.map((each) => policy.inbound({ ...each, to, toMarks: marks.namesOf(to) }));
    if (!side || !now || now.some(({ inbound }) => inbound === "refuse")) return { kind: "ended" };

    const request = this.#requestFor(caller, side, use);
    if (use.alwaysAsks || now.some(({ inbound }) => inbound === "hold")) return { kind: "asks", request };
    if (work.isAllowed(caller.id)) return { kind: "allowed", request };
    // Both the terms that the side session has had and those of the policy now in force must allow the call.
    const terms = allOf(side.terms, ...now.flatMap((decision) => decision.terms ?? []));
    return allowsCall(terms, use.tool, use.powers, side.exposed ?? side.informed ?? false)
      ? { kind: "runs" }
      : { kind: "asks", request };
  }

  #requestFor(caller: Peer, side: Side, { tool, args }: ToolUse): CallRequest {
    const { store, marks } = this.#ports;
    const work = this.#ports.work.of(caller.id);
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
      confined: { side: side.id, work, subagent: caller.side ? undefined : nameOf(caller) },
    };
  }
}
