/** A sender hears once that its message ended undelivered, or why no answer will come. No other session hears it. */
import type { Peer } from "../../../plugin/mail/sessions/directory.ts";
import type { Faults } from "./faults.ts";
import type { Letter } from "./letter.ts";

interface Item {
  sender?: Peer;
  at: number;
  /** `perhaps`: it was pruned, or told just as the store failed or the process died, so it may or may not come. */
  told?: "just now" | "surely" | "perhaps";
}

export class NewsWitness {
  readonly #items = new Map<string, Item>();
  readonly #broken: (what: string) => void;
  readonly #justTold: Item[] = [];

  constructor(broken: (what: string) => void) {
    this.#broken = broken;
  }

  /** How many pieces of news have come due since the last rest. */
  get count(): number {
    return this.#items.size;
  }

  owe({ id, signer }: Pick<Letter, "id" | "signer">, at: number): void {
    this.#items.set(id, { sender: signer, at });
  }

  shown(session: Peer, text: string): void {
    const ids = [...text.matchAll(/Your message (\w+)/g)].map(([, id]) => id!);
    for (const id of ids) {
      const item = this.#items.get(id);
      if (item?.sender !== session) this.#broken(`${session.id} got news of ${id} that was not due`);
      else if (item.told === "surely") this.#broken(`${session.id} got news of ${id} twice`);
      this.told(id);
    }
    if (!text.includes("more of your messages")) return;
    for (const [id, { sender }] of this.#items) if (sender === session) this.told(id);
  }

  told(id: string): void {
    const item = this.#items.get(id);
    if (!item) return;
    item.told = "just now";
    this.#justTold.push(item);
  }

  operationEnded({ struck }: Faults): void {
    for (const item of this.#justTold.splice(0)) item.told = struck ? "perhaps" : "surely";
  }

  pruning(before: number): void {
    for (const item of this.#items.values()) if (item.at < before) item.told ??= "perhaps";
  }

  checkAllTold(exists: (session?: Peer) => boolean): void {
    for (const [id, { sender, told }] of this.#items) {
      if (!told && exists(sender)) this.#broken(`${sender!.id} never heard what became of ${id}`);
    }
    this.#items.clear();
  }
}
