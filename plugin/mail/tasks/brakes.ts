/** What makes work wait for a person although policy lets it through: a pause, or a limit on tokens. */
import type { KeyValueTable } from "../../store/key-value-table.ts";
import type { Core } from "../core.ts";

const DAY_MS = 86_400_000;

export type Brake = "pause" | "maxTaskTokens" | "maxDailyTokens";

export interface Pause {
  at: number;
  by: string;
}

/** The tokens of the turns that mail has started on one day, by UTC, since a person last let the work go on. */
export interface Day {
  day: number;
  tokens: number;
  /** The owner has been told that the limit is reached. */
  isTold?: boolean;
}

export class Brakes {
  readonly #ports: Core;
  readonly #pause: KeyValueTable<Pause>;
  readonly #day: KeyValueTable<Day>;

  constructor(ports: Core) {
    this.#ports = ports;
    this.#pause = ports.store.table("pause");
    this.#day = ports.store.table("daily-tokens");
  }

  /** The brake on one task, or without an id on all. */
  on(task?: string): Brake | undefined {
    const { store, policy } = this.#ports;
    const { maxTaskTokens, maxDailyTokens } = policy.settings();
    if (this.pause()) return "pause";
    if (task && maxTaskTokens && (store.tasks.get(task)?.charged ?? 0) >= maxTaskTokens) return "maxTaskTokens";
    return maxDailyTokens && this.today().tokens >= maxDailyTokens ? "maxDailyTokens" : undefined;
  }

  pause(): Pause | undefined {
    return this.#pause.get("");
  }

  setPause(pause?: Pause): void {
    if (pause) this.#pause.put(pause, "");
    else this.#pause.delete("");
  }

  today(): Day {
    const [stored, day] = [this.#day.get(""), Math.floor(this.#ports.host.now() / DAY_MS)];
    return stored?.day === day ? stored : { day, tokens: 0 };
  }

  changeToday(changes: Partial<Day>): void {
    this.#day.put({ ...this.today(), ...changes }, "");
  }

  charge(tokens: number): void {
    if (tokens > 0) this.changeToday({ tokens: this.today().tokens + tokens });
  }
}
