/** A host on its worst day: it refuses turns, takes them while reporting failure, keeps them waiting, and answers late. */
import type { Peer } from "../../../plugin/mail/sessions/directory.ts";
import type { Run, RunResult, DeliveryEvidence, Trace, TurnRequest } from "../../../plugin/mail/host.ts";
import { MARKER, REMINDER } from "../../../plugin/mail/text/envelope.ts";
import { SimulatedHost, type Entry, type TurnOptions } from "../../../plugin/simulator/host.ts";
import { statusOf, type Letter } from "./letter.ts";
import type { Reality } from "./reality.ts";
import type { Turn } from "./turn.ts";
import type { Witness } from "./witness.ts";

/** The parts of the gateway that the host leaves to others. */
export interface HostWorld extends Reality {
  witness: Witness;
  nativeSends: { waiting: { run: string; session: string }[]; passBack(turn: Turn, text: string): void };
  subAgents: {
    tasks: { heard: string[] }[];
    hasUnnotedTask: boolean;
    of(parent: Peer): Peer[];
    owesReport(child: Peer): boolean;
    turnEnded(session: string): void;
  };
}

export type HostedWorld = HostWorld & { host: UnrulyHost };

interface Judged extends Pick<Turn, "repliesTo"> {
  follow(run: Run): void;
  admit(run: Run): Promise<boolean>;
}

const CUT_OFF = { kind: "failed", cause: "the turn was cut off" } as const;

export class UnrulyHost extends SimulatedHost {
  /** Turns that it has taken and not yet begun, oldest first. */
  pending: (TurnRequest & { session: string })[] = [];
  /** Calls that it has yet to answer. */
  readonly late: (() => void)[] = [];
  /** By session, the delivered mail that a crash has kept from its model. */
  readonly unread = new Map<string, Letter[]>();
  lastWarning = "none";
  readonly #world: HostWorld;
  readonly #turns = new Map<string, Turn>();
  /** By session, the turn that a crash has cut off, until another begins. */
  readonly #cutOff = new Map<string, Turn>();
  /** By session, the last turn whose mail a crash kept from its model. A reminder goes on with it. */
  readonly #unanswered = new Map<string, Turn>();
  readonly #transcripts = new Map<string, Entry[]>();

  constructor(world: HostWorld, ...options: ConstructorParameters<typeof SimulatedHost>) {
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

  override async trace(session: Peer, trace: Trace): Promise<DeliveryEvidence> {
    const { witness, time } = this.#world;
    const letter = witness.letters.byId.get(trace.marker.slice(MARKER.length));
    if (letter) letter.untracedSince ??= time;
    const evidence = await this.#evidence(session, trace);
    if (letter) letter.untracedSince = undefined;
    return evidence;
  }

  /** As on the gateway, the queue and the transcript are two separate readings, and a run found queued is pending. */
  async #evidence(session: Peer, trace: Trace): Promise<DeliveryEvidence> {
    const queue = [...this.pending, ...this.#world.nativeSends.waiting];
    const waits = queue.some((turn) => (trace.run ? turn.run === trace.run : turn.session === session.id));
    await this.#dawdle();
    const unread = this.unread.get(session.id)?.some(({ id }) => trace.marker.endsWith(id));
    const found = unread ? "unread" : await super.trace(session, trace);
    const fate = waits && (trace.run || found !== "given") ? "pending" : found;
    await this.#dawdle();
    return fate;
  }

  override async resultOf(_: Peer, run: string): Promise<RunResult> {
    await this.#dawdle();
    return (
      this.#turns.get(run)?.result ?? (this.pending.some((turn) => turn.run === run) ? { kind: "pending" } : CUT_OFF)
    );
  }

  override async hasDelegatedWork(session: Peer): Promise<boolean> {
    await this.#dawdle();
    const { subAgents } = this.#world;
    return subAgents.of(session).some((child) => this.busy(child) || subAgents.owesReport(child));
  }

  /** The turn that is under way in a session. */
  turnOf(session: string): Turn | undefined {
    return this.#turns.get(this.runs.get(session) ?? "");
  }

  override beginTurn(session: string, request?: TurnRequest, options: TurnOptions & Partial<Turn> = {}): void {
    if (this.#world.faults.crashed) return;
    const { run, prompt } = request ?? { run: this.newId(), prompt: "" };
    this.#record(
      session,
      run,
      options,
      prompt === REMINDER ? this.#unanswered : options.fresh === false ? this.#cutOff : undefined,
    );
    super.beginTurn(session, { run, prompt }, options);
    this.#excuseIfStruck(session);
  }

  /** Begins a turn whose prompt is shown only if `admit` lets it. Like the gateway, it stops the turn after a fault. */
  async beginJudgedTurn(
    session: string,
    { run, prompt }: TurnRequest,
    { follow, admit, repliesTo }: Judged,
  ): Promise<void> {
    const { mail, faults } = this.#world;
    this.#record(session, run, { repliesTo });
    const news = this.openTurn(session, run, { follow });
    const isAdmitted = await mail.background.attemptAsync("judging a turn", () =>
      admit(mail.provenance.enter(session, run)),
    );
    if (faults.crashed) return;
    if (!isAdmitted) return this.failTurn(session, "the turn was blocked");
    this.write(session, "news", news);
    this.write(session, "mail", prompt);
    await this.callModel(session);
    this.#excuseIfStruck(session);
  }

  override endTurn(session: string, text: string): void {
    const turn = this.turnOf(session);
    if (!turn) return;
    turn.result = { kind: "done", text };
    this.#world.witness.answers.turnEnded(turn);
    this.#world.subAgents.turnEnded(session);
    if (text !== "NO_REPLY") this.#world.nativeSends.passBack(turn, text);
    super.endTurn(session, text);
  }

  failTurn(session: string, cause: string): void {
    const { mail, subAgents } = this.#world;
    const [run, turn] = [this.runs.get(session), this.turnOf(session)];
    if (!turn) return;
    turn.result = { kind: "failed", cause };
    subAgents.turnEnded(session);
    this.runs.delete(session);
    mail.background.attempt("ending a turn", () => mail.courier.runs.end(run!, session, { failed: true }));
  }

  /** As `gateway/guard/arrivals.ts` adds notifications to a person's turn. A prompt has more room than a tool's result. */
  async showNotifications(session: string): Promise<void> {
    const { courier } = this.#world.mail;
    this.write(session, "tool-result", await this.inTurn(session, (run) => courier.mailForPrompt(run)));
    await this.callModel(session);
  }

  /** The host puts a text into the turn that is under way. */
  steer(session: string, text: string): void {
    this.write(session, "tool-result", text);
  }

  /** Its transcript goes with it, and so do the turns that mail had started for it. */
  deleteSession(id: string): void {
    this.directory.delete(id);
    this.pending = this.pending.filter(({ session }) => session !== id);
    for (const map of [this.#transcripts, this.#cutOff, this.unread]) map.delete(id);
  }

  turnOfRun(run: string): Turn | undefined {
    return this.#turns.get(run);
  }

  forgetHeard(): void {
    for (const { heard } of [...this.#turns.values(), ...this.#world.subAgents.tasks]) heard.length = 0;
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
    for (const map of [this.#transcripts, this.#turns, this.#cutOff, this.#unanswered]) map.clear();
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
    for (const session of this.runs.keys()) {
      // The host forgets whom it was to pass a final text to.
      const turn = Object.assign(this.turnOf(session)!, { result: CUT_OFF, repliesTo: undefined });
      this.#cutOff.set(session, turn);
      if (this.unread.get(session)?.length) this.#unanswered.set(session, turn);
    }
    super.dropRuns();
    this.pending = [];
    this.#world.nativeSends.waiting.length = 0;
  }

  /** Any fault that was not injected is a bug. */
  override warn(doing: string, error: unknown): void {
    this.lastWarning = `${doing} failed: ${String(error)}`;
    const expected = /injected|sessions cannot be read|plugin has stopped/.test(this.lastWarning);
    const { faults, subAgents, witness } = this.#world;
    // A store that has failed keeps failing for a while, with no further statement being struck.
    faults.struck ||= /StoreError.*injected/.test(this.lastWarning);
    const isAftermath = subAgents.hasUnnotedTask && this.lastWarning.includes("from noting what this turn has read");
    if (!expected && !faults.struck && !isAftermath) witness.broken(this.lastWarning);
  }

  protected override write(session: string, kind: Entry["kind"], text?: string): void {
    super.write(session, kind, text);
    if (text && this.busy({ id: session })) this.#world.witness.shown(session, kind, text);
  }

  /** No hook can stop a turn that a person or a report starts, so after a store fault there it goes on unfollowed. */
  #excuseIfStruck(session: string): void {
    const { faults, witness } = this.#world;
    if (!faults.struck) return;
    witness.answers.excuse(session);
    this.turnOf(session)?.heard.splice(0);
    for (const letter of witness.read.get(session) ?? []) letter.mayHaveArrived ||= letter.withoutEnvelope;
  }

  #record(
    id: string,
    run: string,
    { heard = [], reportOf, repliesTo }: Partial<Turn>,
    goesOn?: Map<string, Turn>,
  ): void {
    this.#world.witness.answers.catchUp();
    const resumed = goesOn?.get(id);
    const turn = resumed ?? { session: this.#world.session(id)!, heard, reportOf, repliesTo, result: CUT_OFF };
    turn.result = { kind: "pending" };
    this.#turns.set(run, turn);
    if (reportOf) this.#world.witness.answers.reportRead(turn, reportOf);
    if (!resumed || resumed !== this.#cutOff.get(id)) this.#world.witness.read.delete(id);
    this.#cutOff.delete(id);
    this.unread.delete(id);
  }

  async #dawdle(): Promise<void> {
    if (this.#misbehaves(0.2)) await new Promise<void>((resolve) => this.late.push(resolve));
    if (this.#misbehaves(0.02)) throw new Error("injected loss of the host's answer");
  }

  #misbehaves(probability: number): boolean {
    return !this.#world.calm && this.#world.dice.chance(probability);
  }
}
