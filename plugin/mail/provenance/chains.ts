/** A chain is a first message and all that it leads to. Counting them is what stops a loop. */
import type { KeyValueTable } from "../../store/key-value-table.ts";
import type { Core } from "../core.ts";
import type { Ruling } from "../decision/decide.ts";
import type { Sources } from "./sources.ts";

export class Chains {
  readonly #ports: Core;
  /** Only a chain that has more than its first message is stored. */
  readonly #lengths: KeyValueTable<number>;

  constructor(ports: Core) {
    this.#ports = ports;
    this.#lengths = ports.store.table("chains", { expires: true });
  }

  lengthOf(chain: string): number {
    return this.#lengths.get(chain) ?? 1;
  }

  setLength(chain: string, length: number): void {
    this.#lengths.put(length, chain);
  }

  /** The chain that a turn's message joins: the longest of those that the turn has read. */
  joinedBy({ chains }: Sources): string | undefined {
    const lengths = chains.map((chain) => ({ chain, length: this.lengthOf(chain) }));
    return lengths.sort((a, b) => b.length - a.length)[0]?.chain;
  }

  /** The refusal for one more step in a chain of this length, if it has reached the limit. */
  check(length: number): Ruling | undefined {
    const { maxChain } = this.#ports.policy.settings();
    const detail = `this chain of messages has reached its limit of ${maxChain}`;
    return length >= maxChain ? { status: "refused", reason: "chain-limit", detail } : undefined;
  }
}
