/** What the host reports of its runs, passed on to each part that it concerns. */
import type { Deliveries } from "./delivery/deliveries.ts";
import { placementOf } from "./delivery/state.ts";
import type { Tracer } from "./delivery/tracer.ts";
import type { Events } from "./events.ts";
import type { Run } from "./host.ts";
import type { Provenance } from "./provenance/provenance.ts";
import type { News } from "./replies/news.ts";
import type { Tasks } from "./tasks.ts";

interface Ports {
  tasks: Tasks;
  events: Events;
  news: News;
  provenance: Provenance;
  deliveries: Deliveries;
  tracer: Tracer;
}

export class Runs {
  readonly #ports: Ports;

  constructor(ports: Ports) {
    this.#ports = ports;
  }

  /** The model is being called, so it has its prompt, and whatever is left of its tool results. */
  async modelCalled(run: Run): Promise<void> {
    const { tasks, provenance, deliveries, tracer, news } = this.#ports;
    tasks.attempt("starting a model call", () => {
      provenance.noteModelCall(run);
      deliveries.startReading(
        run,
        deliveries.offeredTo(run).filter((message) => !placementOf(message).inResult),
      );
      news.markTold(run);
    });
    await tasks.attemptAsync("checking a tool's result", () => tracer.checkToolResults(run));
  }

  modelCallEnded(id: string): void {
    const { provenance, deliveries } = this.#ports;
    const session = provenance.sessionOf(id);
    if (session) deliveries.endReading({ session, id });
  }

  /** The turn is over whatever the store says, or nothing that waits for its end would go on. */
  end(id: string, session?: string, { failed = false } = {}): void {
    const { tasks, events, news, provenance } = this.#ports;
    const run = provenance.end(id, session);
    if (!run) return;
    tasks.attempt("ending a model call", () => this.modelCallEnded(id));
    tasks.attempt("ending a turn", () => {
      // Some runtimes report no model call, and their news must not come again and again.
      if (!failed) news.markTold(run);
      provenance.saveEnd(run);
    });
    events.emit("turn-end", run);
  }
}
