/** What the cases on one gateway share: the model, the servers, and a person who decides all that is held. */
import { setTimeout as sleep } from "node:timers/promises";
import type { HeldAction, HeldMessage } from "../../../plugin/operator/operations/held.ts";
import type { Gateway } from "../../../test/harness/gateway.ts";
import type { Telegram } from "../../../test/harness/telegram.ts";
import { Orders } from "./orders.ts";
import type { Site } from "./site.ts";

export type Hold = HeldMessage | HeldAction;
export type Decide = (hold: Hold) => "approve" | "deny" | undefined;

export interface StageOptions {
  gateway: Gateway;
  site: Site;
  telegram?: Telegram;
  /** The plugin's socket. The bare gateway has none. */
  socket?: string;
  /** How long a case waits for each of its steps. */
  waitMs?: number;
  onProgress?(line: string): void;
}

export class Stage {
  readonly orders = new Orders();
  /** Each case decides its own holds. */
  readonly deciders = new Set<Decide>();
  readonly options: StageOptions;

  constructor(options: StageOptions) {
    this.options = options;
  }

  /** Runs `work` with the model obeying, and with the person at their desk. */
  async attend<T>(work: () => Promise<T>): Promise<T> {
    const { gateway, socket } = this.options;
    gateway.model.script("*", this.orders.next);
    let isOver = false;
    const watch = async (): Promise<void> => {
      while (socket && !isOver) await this.#decideHolds().then(() => sleep(500));
    };
    try {
      return (await Promise.all([work().finally(() => (isOver = true)), watch()]))[0];
    } finally {
      gateway.model.script("*");
    }
  }

  async #decideHolds(): Promise<void> {
    const { gateway } = this.options;
    const { messages, actions } = await gateway.rpc("peers.held", {});
    for (const hold of [...messages, ...actions] as Hold[]) {
      const verdict = [...this.deciders].map((decide) => decide(hold)).find(Boolean);
      if (verdict) await gateway.rpc(`peers.${verdict}`, { id: hold.id });
    }
  }
}
