/** One layer's document, as an admin keeps editing it. */
import type { Dice } from "../dice.ts";
import { VALUES, type Layer, type Rule } from "./oracle.ts";

export const AGENTS = ["dev", "ops", "web"];

export class PolicyFile implements Layer {
  document: Layer["document"] = {};
  invalid = false;
  /** The plugin has had a fair chance to read and store this version. */
  known = false;
  readonly #fixed: object;

  constructor(fixed: object = {}) {
    this.#fixed = fixed;
  }

  read(): object {
    return this.invalid ? { crossSessionInbound: "reject" } : { ...this.#fixed, ...this.document };
  }

  /** Only a version that the plugin knows is spoiled, so that both sides agree on the last valid one. */
  spoil(): void {
    this.invalid ||= this.known;
  }

  rewrite(dice: Dice): void {
    const rules = Array.from({ length: dice.below(3) }, (_, n) => randomRule(dice, `r${n}`));
    this.document = { rules, ...(dice.chance(0.15) && { crossSessionInbound: dice.pick(VALUES) }) };
    this.invalid = this.known = false;
  }
}

function randomRule(dice: Dice, id: string): Rule {
  const agent = () => ({ agent: dice.pick(AGENTS) });
  if (dice.chance(0.3)) return { id, via: agent(), to: agent(), inbound: dice.pick(["hold", "refuse"] as const) };
  const from = dice.chance(0.7) ? agent() : { class: dice.pick(["unknown", "prompting", "bypassing"] as const) };
  const inbound = dice.pick(VALUES);
  return { id, from, to: agent(), inbound, ...(inbound === "hold" && dice.chance(0.5) && { expires: "5m" }) };
}
