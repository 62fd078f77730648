/** The life of a message that the gateway carries: `handed-off`, then `delivered`, or `failed` if it is lost. */
import type { Policy } from "../../policy/policy.ts";
import { ALL_MARKS } from "../../policy/session.ts";
import type { Judge } from "../decision/judge.ts";
import type { Deliveries } from "../delivery/deliveries.ts";
import { placementOf } from "../delivery/state.ts";
import type { Finding, Tracer } from "../delivery/tracer.ts";
import type { Host } from "../host.ts";
import type { Store } from "../ledger/store.ts";
import type { Marks } from "../marks/marks.ts";
import { isAccepted, type Message } from "../message.ts";
import type { Provenance } from "../provenance/provenance.ts";
import { sourcesIn, through, type Sources } from "../provenance/sources.ts";
import type { PendingReplies } from "../replies/duties.ts";
import { signerOf, type Drafts } from "../send/drafts.ts";
import type { Peer } from "../sessions/directory.ts";
import { addressOf, nameOf } from "../sessions/names.ts";
import type { Tasks } from "../tasks.ts";
import type { Exchanges } from "./exchanges.ts";

/** The gateway allows itself 10 s to accept a send. Within that time, a send that cannot be found is not yet lost. */
const ADMISSION_MS = 12_000;

interface Ports {
  store: Pick<Store, "messages">;
  policy: Pick<Policy, "partyOf" | "toolDenial">;
  host: Pick<Host, "now" | "ready" | "busy" | "directory">;
  tasks: Tasks;
  judge: Judge;
  provenance: Provenance;
  drafts: Drafts;
  deliveries: Deliveries;
  tracer: Tracer;
  marks: Marks;
  duties: Pick<PendingReplies, "begin">;
  exchanges: Exchanges;
}

export class NativeSends {
  readonly #ports: Ports;

  constructor(ports: Ports) {
    this.#ports = ports;
  }

  /**
   * Whether policy would accept the receiver's answer, which the gateway passes back automatically in the sender's own
   * name.
   */
  wayBackIsOpen(from: Peer, to: Peer, { asks, sources }: { asks?: boolean; sources?: Sources } = {}): boolean {
    const { policy, judge, provenance, drafts } = this.#ports;
    if (signerOf(from, to) !== from) return false;
    const { via } = through(sources ?? provenance.sourcesOf(from), drafts.senderOf(from, from));
    const sender = drafts.senderOf(to, to);
    const reply = { from: addressOf(to), sender, via, answer: asks, chars: 1 };
    const ruling = judge.message(reply, from, to);
    // An answer in the call's result is not judged again, and the receiver may get any mark before it answers.
    const ifMarked = asks ? judge.message({ ...reply, sender: { ...sender, marks: [ALL_MARKS] } }, from, to) : ruling;
    const mayReply = ruling.reason === "family" || !policy.toolDenial(to, "sessions_send");
    return isAccepted(ruling) && isAccepted(ifMarked) && mayReply;
  }

  /** The gateway is about to put the message into its receiver's running turn. */
  noteSteering(message: Message, to: Peer): void {
    const { provenance, marks, duties } = this.#ports;
    marks.addFrom(to, [message]);
    const run = provenance.current(message.to.id);
    if (!run) return;
    provenance.noteInput(run, [message]);
    // A step of a conversation asks for a reply, even though its sender does not wait.
    duties.begin(message, run.id, { ownTurn: false });
  }

  /**
   * The plugin will not see the reply in the call's result, so the caller's turn is treated as having read it already.
   */
  expectReply(caller: Peer, message: Message, to: Peer, waitMs: number): void {
    const { policy, provenance, exchanges, marks } = this.#ports;
    marks.addReader(caller, to, `waited for an answer from ${nameOf(to)}`);
    const run = provenance.current(caller.id);
    if (!run) return;
    provenance.noteInput(run, [], through(sourcesIn([message]), policy.partyOf(to)));
    exchanges.noteWait(message.id, run, message.at + waitMs);
  }

  /** Finds out what became of the messages that no turn has been seen to take. */
  async settle(): Promise<void> {
    const { store, host, tasks, deliveries } = this.#ports;
    for (const asked of store.messages.open()) {
      if (asked.status !== "handed-off" || !host.ready()) continue;
      const finding = await tasks.attemptAsync("following a native send", () => this.#trace(asked));
      const message = store.messages.get(asked.id);
      if (!finding || message?.status !== "handed-off" || placementOf(message).run !== placementOf(asked).run) continue;
      if (finding === "given") deliveries.finish(message);
      else if (finding === "unread") deliveries.markUnanswered(message);
      else deliveries.giveUp(message, finding === "lost" ? "the gateway rejected or lost it" : finding.unknown);
    }
  }

  async #trace(message: Message): Promise<Finding | undefined> {
    const { host, provenance, tracer } = this.#ports;
    const to = await host.directory.get(message.to.id);
    const run = provenance.current(message.to.id);
    const isSteered = run && provenance.messagesOf(run).includes(message.id);
    const isTaken = isSteered || placementOf(message).run !== undefined;
    const mayStillCome = (): boolean => host.now() - message.at < ADMISSION_MS || (to !== undefined && host.busy(to));
    if (!isTaken && mayStillCome()) return undefined;
    const finding = await tracer.trace(message, to);
    return finding !== "given" && mayStillCome() ? undefined : finding;
  }
}
