/** The life of a message that the gateway carries: `handed-off`, then `delivered`, or `failed` if it is lost. */
import { ALL_MARKS } from "../../policy/session.ts";
import { placementOf } from "../delivery/state.ts";
import type { Finding } from "../delivery/tracer.ts";
import { isAccepted, type Message } from "../message.ts";
import { sourcesIn, through, type Sources } from "../provenance/sources.ts";
import type { Ports } from "../replies/ports.ts";
import { senderOf, signerOf } from "../send/drafts.ts";
import type { Peer } from "../sessions/directory.ts";
import { addressOf, nameOf } from "../sessions/names.ts";
import { NativeArrivals } from "./arrivals.ts";
import { Exchanges } from "./exchanges.ts";

/** The gateway allows itself 10 s to accept a send. Within that time, a send that cannot be found is not yet lost. */
const ADMISSION_MS = 12_000;

export class NativeSends {
  readonly exchanges: Exchanges;
  readonly arrivals: NativeArrivals;
  readonly #ports: Ports;

  constructor(ports: Ports) {
    this.#ports = ports;
    this.exchanges = new Exchanges(ports);
    this.arrivals = new NativeArrivals({ ...ports, exchanges: this.exchanges });
  }

  /**
   * Whether policy would accept the receiver's answer, which the gateway passes back automatically in the sender's own
   * name.
   */
  wayBackIsOpen(from: Peer, to: Peer, { asks, sources }: { asks?: boolean; sources?: Sources } = {}): boolean {
    const { policy, judge, provenance, tasks } = this.#ports;
    if (signerOf(from, to) !== from) return false;
    const { via } = through(sources ?? provenance.sourcesOf(from), senderOf(this.#ports, from, from));
    const sender = senderOf(this.#ports, to, to);
    const taskFacts = tasks.factsNow(addressOf(from));
    const reply = { from: addressOf(to), sender, via, answer: asks, taskFacts, chars: 1 };
    const ruling = judge.message(reply, from, to);
    // An answer in the call's result is not judged again, and the receiver may get any mark before it answers.
    const marked = { sender: { ...sender, marks: [ALL_MARKS] }, taskFacts: { ...taskFacts, marks: [ALL_MARKS] } };
    const ifMarked = asks ? judge.message({ ...reply, ...marked }, from, to) : ruling;
    const mayReply = ruling.reason === "family" || !policy.toolDenial(to, "sessions_send");
    return isAccepted(ruling) && isAccepted(ifMarked) && mayReply;
  }

  /** The gateway is about to put the message into its receiver's running turn. */
  noteSteering(message: Message, to: Peer): void {
    const { provenance, marks, questions } = this.#ports;
    marks.addFrom(to, [message]);
    const run = provenance.current(message.to.id);
    if (!run) return;
    provenance.noteInput(run, [message]);
    // A step of a conversation asks for a reply, even though its sender does not wait.
    questions.begin(message, run.id, { ownTurn: false });
  }

  /**
   * The plugin will not see the reply in the call's result, so the caller's turn is treated as having read it already.
   */
  expectReply(caller: Peer, message: Message, to: Peer, waitMs: number): void {
    const { policy, provenance, marks } = this.#ports;
    marks.addReader(caller, to, `waited for an answer from ${nameOf(to)}`);
    const run = provenance.current(caller.id);
    if (!run) return;
    provenance.noteInput(run, [], through(sourcesIn([message]), policy.partyOf(to)));
    this.exchanges.noteWait(message.id, run, message.at + waitMs);
  }

  /** Finds out what became of the messages that no turn has been seen to take. */
  async settle(): Promise<void> {
    const { store, host, background, courier } = this.#ports;
    for (const asked of store.messages.open()) {
      if (asked.status !== "handed-off" || !host.ready()) continue;
      const finding = await background.attemptAsync("following a native send", () => this.#trace(asked));
      const message = store.messages.get(asked.id);
      if (!finding || message?.status !== "handed-off" || placementOf(message).run !== placementOf(asked).run) continue;
      if (finding === "given") courier.deliveries.finish(message);
      else if (finding === "unread") courier.deliveries.markUnanswered(message);
      else courier.deliveries.giveUp(message, finding === "lost" ? "the gateway rejected or lost it" : finding.unknown);
    }
  }

  async #trace(message: Message): Promise<Finding | undefined> {
    const { host, provenance, courier } = this.#ports;
    const to = await host.directory.get(message.to.id);
    const run = provenance.current(message.to.id);
    const isSteered = run && provenance.messagesOf(run).includes(message.id);
    const isTaken = isSteered || placementOf(message).run !== undefined;
    const mayStillCome = (): boolean => host.now() - message.at < ADMISSION_MS || (to !== undefined && host.busy(to));
    if (!isTaken && mayStillCome()) return undefined;
    const finding = await courier.tracer.trace(message, to);
    return finding !== "given" && mayStillCome() ? undefined : finding;
  }
}
