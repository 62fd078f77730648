/** What the host reports of its runs, passed on to each part that it concerns. */
import type { Run } from "../host.ts";
import type { Deliveries } from "./deliveries.ts";
import type { Ports } from "./ports.ts";
import { placementOf } from "./state.ts";
import type { Tracer } from "./tracer.ts";

type OwnPorts = Ports & { deliveries: Deliveries; tracer: Tracer };

export class Runs {
  readonly #ports: OwnPorts;

  constructor(ports: OwnPorts) {
    this.#ports = ports;
  }

  /** The model is being called, so it has its prompt, and whatever is left of its tool results. */
  async modelCalled(run: Run): Promise<void> {
    const { background, provenance, deliveries, tracer, outbox } = this.#ports;
    background.attempt("starting a model call", () => {
      provenance.noteModelCall(run);
      deliveries.startReading(
        run,
        deliveries.offeredTo(run).filter((message) => !placementOf(message).inResult),
      );
      outbox.news.markTold(run);
    });
    await background.attemptAsync("checking a tool's result", () => tracer.checkToolResults(run));
  }

  modelCallEnded(id: string): void {
    const { provenance, deliveries } = this.#ports;
    const session = provenance.sessionOf(id);
    if (session) deliveries.endReading({ session, id });
  }

  /** The turn is over whatever the store says, or nothing that waits for its end would go on. */
  end(id: string, session?: string, { failed = false } = {}): void {
    const { background, events, outbox, provenance, tasks } = this.#ports;
    const run = provenance.end(id, session);
    if (!run) return;
    background.attempt("ending a model call", () => this.modelCallEnded(id));
    background.attempt("ending a turn", () => {
      // Some runtimes report no model call, and their news must not come again and again.
      if (!failed) outbox.news.markTold(run);
      provenance.saveEnd(run);
    });
    background.attempt("counting a turn's cost", () => tasks.charge(run, { failed }));
    events.emit("turn-end", run);
  }
}
