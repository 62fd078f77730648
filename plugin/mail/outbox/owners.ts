/** What the owners are to be told of tasks. */
import type { Core } from "../core.ts";
import type { Message } from "../message.ts";
import type { Tasks } from "../tasks/tasks.ts";
import { Due, type Limit } from "./due.ts";

export class OwnersNews {
  readonly due: Due<"owners">;
  readonly #ports: Core & { tasks: Tasks };

  constructor(ports: Core & { tasks: Tasks }) {
    this.#ports = ports;
    this.due = new Due(ports.store, "owners");
  }

  /** A limit has stopped a step of this task. They hear of it once, until a person lets the work go on. */
  addLimit(id: string, limit: Limit): void {
    const { store, host, tasks } = this.#ports;
    const task = tasks.get(id);
    if (!task || (limit === "maxDailyTokens" ? tasks.brakes.today().isTold : task.toldOf === limit)) return;
    store.transaction(() => {
      if (limit === "maxDailyTokens") tasks.brakes.changeToday({ isTold: true });
      else tasks.change(id, () => ({ toldOf: limit }));
      this.due.put({ kind: "limit", key: `limit ${host.newId()}`, session: task.origin.session.id, limit, task: id });
    });
  }

  addAnswer({ id, from }: Message, job?: string): void {
    this.due.put({ kind: "answer", key: `answer ${id}`, session: from.id, message: id, job });
  }
}
