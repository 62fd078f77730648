/** Always-allow, as the soak reckons it: it lasts while neither session changes class or is reset. */
import { classOf, type Letter } from "./letter.ts";
import type { Reality } from "./reality.ts";

export class Trust {
  readonly #world: Reality;
  /** By receiver and then sender, how the two stood at the grant. */
  readonly #grants = new WeakMap<object, Map<string, (string | undefined)[]>>();

  constructor(world: Reality) {
    this.#world = world;
  }

  grant({ from, to }: Letter): void {
    const receiver = this.#world.session(to)!;
    const senders = this.#grants.get(receiver) ?? new Map();
    this.#grants.set(receiver, senders.set(from, [this.#standing(from), this.#standing(to)]));
  }

  /** Mail that was sent under it stays covered when its sender is deleted. */
  covers({ from, to }: Letter): boolean {
    const [sender, receiver] = this.#grants.get(this.#world.session(to)!)?.get(from) ?? [];
    return receiver === this.#standing(to) && sender === (this.#standing(from) ?? sender);
  }

  #standing(id: string): string | undefined {
    const session = this.#world.session(id);
    return session && `${classOf(session)} ${session.sessionId} ${session.startedAt}`;
  }
}
