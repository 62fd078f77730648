/** A host on its worst day: it refuses turns, takes them while reporting failure, keeps them waiting, and answers late. */
import type { Peer } from "../../../plugin/mail/sessions/directory.ts";
import type { RunResult, DeliveryEvidence, Trace, TurnRequest } from "../../../plugin/mail/host.ts";
import { SimulatedHost, type Entry } from "../../../plugin/simulator/host.ts";
import { statusOf, type Letter } from "./letter.ts";
import type { World } from "./world.ts";

export class UnrulyHost extends SimulatedHost {
  /** Turns that it has taken and not yet begun, oldest first. */
  pending: (TurnRequest & { session: string })[] = [];
  /** Calls that it has yet to answer. */
  readonly late: (() => void)[] = [];
  /** By session, the delivered mail that a crash has kept from its model. */
  readonly unread = new Map<string, Letter[]>();
  lastWarning = "none";
  readonly #world: World;
  readonly #transcripts = new Map<string, Entry[]>();

  constructor(world: World, ...options: ConstructorParameters<typeof SimulatedHost>) {
    super(...options);
    this.#world = world;
  }

  override async startTurn({ id }: Peer, request: TurnRequest): Promise<void> {
    const { faults, witness } = this.#world;
    if (faults.crashed) return;
    witness.handedOver(id, request.prompt);
    if (this.refusesTurns || this.#misbehaves(0.03)) throw new Error("injected refusal");
    if (this.busy({ id }) || this.#misbehaves(0.3)) this.pending.push({ ...request, session: id });
    else this.beginTurn(id, request);
    await this.#dawdle();
  }

  /** As on the gateway, the queue and the transcript are two separate readings. */
  override async trace(session: Peer, trace: Trace): Promise<DeliveryEvidence> {
    const waits = this.pending.some(({ run }) => run === trace.run);
    await this.#dawdle();
    const unread = this.unread.get(session.id)?.some(({ id }) => trace.marker.endsWith(id));
    const fate = waits ? "pending" : unread ? "unread" : await super.trace(session, trace);
    await this.#dawdle();
    return fate;
  }

  override async resultOf(session: Peer, run: string): Promise<RunResult> {
    await this.#dawdle();
    return super.resultOf(session, run);
  }

  override beginTurn(session: string, request?: TurnRequest, { fresh = true } = {}): void {
    if (this.#world.faults.crashed) return;
    if (fresh) this.#world.witness.read.delete(session);
    this.unread.delete(session);
    super.beginTurn(session, request, { fresh });
  }

  /** Takes the oldest turn that could begin off the queue. */
  nextPending(): (TurnRequest & { session: string }) | undefined {
    const next = this.pending.find(({ session }) => !this.busy({ id: session }));
    this.pending = this.pending.filter((turn) => turn !== next);
    return next;
  }

  override transcript(session: string): Entry[] {
    if (!this.#transcripts.has(session)) this.#transcripts.set(session, []);
    return this.#transcripts.get(session)!;
  }

  /** For when no mail is in flight, so that the soak's own memory stays level. */
  forgetTranscripts(): void {
    this.#transcripts.clear();
  }

  override dropRuns(): void {
    const { sessions, witness } = this.#world;
    for (const { id } of sessions.filter(
      (session) => this.busy(session) && !session.archived && this.#misbehaves(0.5),
    )) {
      const wasLast = (letter: Letter) => this.transcript(id).at(-1)?.text.includes(`id=${letter.id}`);
      this.unread.set(
        id,
        witness.read.get(id)?.filter((each) => statusOf(each) === "delivered" && wasLast(each)) ?? [],
      );
    }
    super.dropRuns();
    this.pending = [];
  }

  /** Any fault that was not injected is a bug. */
  override warn(doing: string, error: unknown): void {
    this.lastWarning = `${doing} failed: ${String(error)}`;
    const expected = /injected|sessions cannot be read|plugin has stopped/.test(this.lastWarning);
    if (!expected && !this.#world.faults.struck) this.#world.witness.broken(this.lastWarning);
  }

  protected override write(session: string, kind: Entry["kind"], text?: string): void {
    super.write(session, kind, text);
    if (text && this.busy({ id: session })) this.#world.witness.shown(session, kind, text);
  }

  async #dawdle(): Promise<void> {
    if (this.#misbehaves(0.2)) await new Promise<void>((resolve) => this.late.push(resolve));
    if (this.#misbehaves(0.02)) throw new Error("injected loss of the host's answer");
  }

  #misbehaves(probability: number): boolean {
    return !this.#world.calm && this.#world.dice.chance(probability);
  }
}
