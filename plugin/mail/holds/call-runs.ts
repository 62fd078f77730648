/** Follows each call that runs under an approval, so that the log says how it ended, even after a crash. */
import type { KeyValueTable } from "../../store/key-value-table.ts";
import type { Run } from "../host.ts";
import type { AuditEntry, Base } from "../ledger/ledger.ts";
import type { CallMessage } from "../message.ts";
import { quoted } from "../outbox/news.ts";

type CallOutcome = NonNullable<AuditEntry["outcome"]>;

interface Started {
  /** The id of the message that stands for the call. */
  id: string;
  tool: string;
  run: Run;
  /** The host's id for the call. */
  callId?: string;
}

const DETAILS: Record<CallOutcome, string> = {
  ran: "the tool returned its result",
  failed: "the tool gave an error, or something else stopped the call",
  unknown: "the call was let through and no result was seen, so it may or may not have run",
  "not-run": "the call was approved, and was not made again while the approval lasted",
};

export class CallRuns {
  readonly #ports: Base;
  /** By run and message. */
  readonly #started: KeyValueTable<Started>;

  constructor(ports: Base) {
    this.#ports = ports;
    this.#started = ports.store.table("started-calls");
  }

  /** Call it in the commit that lets the call through. */
  begin({ id, call }: CallMessage, session: string, callId?: string): void {
    const { outbox, provenance } = this.#ports;
    const run = provenance.current(session);
    if (!run) return this.log(id, "unknown");
    this.#started.put({ id, tool: call.tool, run, callId }, run.id, id);
    // The run's next model call has the result, and so removes this line. Only a turn that is cut off leaves it.
    const cutOff = `Your approved call of ${quoted(call.tool)} was cut off, and may or may not have run.`;
    outbox.news.add(session, id, `${cutOff} Check before you make it again.`);
    outbox.news.markShown(run, id);
  }

  /** The host reports the end of any call. */
  noteResult(run: string, { tool, callId, failed }: { tool: string; callId?: string; failed: boolean }): void {
    for (const started of this.#started.all(run)) {
      const isSame = started.callId ? started.callId === callId : started.tool === tool;
      if (isSame) this.#end(started, failed ? "failed" : "ran");
    }
  }

  /** Gives up on the calls whose run is over. */
  sweep(): void {
    for (const started of this.#started.all()) {
      if (this.#ports.provenance.current(started.run.session)?.id !== started.run.id) this.#end(started, "unknown");
    }
  }

  log(id: string, outcome: CallOutcome, run?: Run): void {
    const { store, ledger } = this.#ports;
    const { call, from, to } = store.messages.get(id) ?? {};
    if (call)
      ledger.log({
        event: call.tool,
        id,
        from,
        to,
        outcome,
        run: run && { session: run.session, id: run.id },
        detail: DETAILS[outcome],
      });
  }

  #end({ id, run }: Started, outcome: CallOutcome): void {
    this.#ports.store.transaction(() => {
      this.#started.delete(run.id, id);
      this.log(id, outcome, run);
    });
  }
}
