/** What a confined session may do with a tool: use it, ask a person first, or not use it at all. */
import { allowsCall } from "../../policy/confinement.ts";
import type { Policy } from "../../policy/policy.ts";
import { rootOf, type Power } from "../../policy/session.ts";
import type { CallRequest } from "../holds/calls.ts";
import type { Marks } from "../marks/marks.ts";
import { distinct } from "../marks/mark.ts";
import type { Peer } from "../sessions/directory.ts";
import type { Store } from "../store/store.ts";
import type { Side, Sides } from "./sides.ts";

export interface ToolUse {
  tool: string;
  args: object;
  powers: Power[];
  /** Nothing but a person's word on this one call lets it run. */
  alwaysAsks?: boolean;
}

/** A call that is `allowed` runs because a person has allowed the rest of the work. */
export type Permission = { kind: "runs" | "allowed" } | { kind: "asks"; request: CallRequest } | { kind: "ended" };

interface Ports {
  store: Pick<Store, "messages">;
  policy: Pick<Policy, "inbound">;
  marks: Pick<Marks, "of" | "namesOf">;
  sides: Sides;
}

export class Confinement {
  readonly #ports: Ports;

  constructor(ports: Ports) {
    this.#ports = ports;
  }

  /** `caller` is a confined session. This writes nothing. */
  permissionFor(caller: Peer, use: ToolUse): Permission {
    if (use.powers.length === 0 && !use.alwaysAsks) return { kind: "runs" };
    const side = this.#ports.sides.over(caller);
    if (!side) return { kind: "ended" };
    if (side.allowed && !use.alwaysAsks) return { kind: "allowed" };
    const runs = !use.alwaysAsks && this.#termsAllow(side, rootOf(caller).sideOf!, use);
    return runs ? { kind: "runs" } : { kind: "asks", request: this.#requestFor(caller, side, use) };
  }

  /** Both the terms that the side session began with and those of the policy now in force must allow the call. */
  #termsAllow({ terms, query, exposed = false }: Side, to: Peer, { tool, powers }: ToolUse): boolean {
    const { policy, marks } = this.#ports;
    if (!allowsCall(terms, tool, powers, exposed)) return false;
    const now = policy.inbound({ ...query, to, toMarks: marks.namesOf(to) });
    return now.terms ? allowsCall(now.terms, tool, powers, exposed) : now.inbound === "accept";
  }

  #requestFor(caller: Peer, side: Side, { tool, args }: ToolUse): CallRequest {
    const { store, marks } = this.#ports;
    const messages = store.messages.inOrder(side.work);
    const { from = side.sender, layer, rule } = messages.at(-1) ?? {};
    return {
      caller,
      tool,
      args,
      from,
      to: side.receiver,
      sender: side.query.from,
      marks: distinct([...messages.flatMap((message) => message.marks ?? []), ...marks.of(caller)]),
      ruling: { status: "held", reason: "rule", layer, rule },
      confined: { side: side.id, work: side.work },
    };
  }
}
