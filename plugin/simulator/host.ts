/** Mail's `Host` without a gateway. It reports its runs to mail at the same points as the gateway's hooks do. */
import { hash } from "node:crypto";
import type {
  DeliveryEvidence,
  Host,
  Run,
  RunResult,
  SideRequest,
  Trace,
  TurnRequest,
  WholeCopy,
} from "../mail/host.ts";
import type { Mail } from "../mail/mail.ts";
import type { Message } from "../mail/message.ts";
import type { Peer } from "../mail/sessions/directory.ts";
import type { Origin } from "../mail/task.ts";
import { envelope } from "../mail/text/envelope.ts";
import { ancestorsOf } from "../policy/session.ts";
import { SimulatedDirectory } from "./directory.ts";

const TOOL_RESULT_CHARS = 15_000;

export interface Entry {
  /** `mail` is the prompt of a turn that mail started. */
  kind: "mail" | "news" | "tool-result" | "answer";
  run: string;
  text: string;
}

export interface TurnOptions {
  /** It is false for a turn that is resumed after a crash. */
  fresh?: boolean;
  /** Tells mail what the host itself has put into the prompt. */
  follow?: (run: Run) => void;
}

export class SimulatedHost implements Host {
  readonly directory = new SimulatedDirectory();
  readonly now: () => number;
  /** The faults that mail has reported. */
  readonly #latestRuns = new WeakMap<Entry[], string>();
  readonly warnings: { doing: string; error: unknown }[] = [];
  /** What a session does in a turn that mail started. The turn lasts until `endTurn`. */
  model: (session: Peer, prompt: string) => void | Promise<void> = ({ id }) => this.endTurn(id);
  /** What other plugins do to a tool's result once mail has been added to it. */
  middleware = (result: string): string => result;
  /** By session, how its next task begins, if that is not with an owner's message. */
  readonly origins = new Map<string, Origin>();
  /** The ids of the processes that commands have left in the background. */
  readonly processes = new Set<number>();
  refusesTurns = false;
  connected = true;
  /** Set it to make a host that cannot be guarded. */
  lack?: string;

  readonly #seed: string;
  readonly #mail: () => Mail;
  readonly #transcripts = new Map<string, Entry[]>();
  /** The run that is under way in each busy session. */
  protected readonly runs = new Map<string, string>();
  #idsMade = 0;

  constructor({ now, seed, mail }: { now: () => number; seed: string; mail: () => Mail }) {
    this.now = now;
    this.#seed = seed;
    this.#mail = mail;
  }

  newId(): string {
    return hash("sha1", `${this.#seed} ${this.#idsMade++}`).slice(0, 14);
  }

  ready(): boolean {
    return this.connected;
  }

  unguarded(): string | undefined {
    return this.lack;
  }

  busy({ id }: Pick<Peer, "id">): boolean {
    return this.runs.has(id);
  }

  hasTool(): boolean {
    return true;
  }

  startTurn(session: Peer, { run, prompt }: TurnRequest): Promise<void> {
    if (this.refusesTurns) return Promise.reject(new Error("the host refuses turns"));
    this.beginTurn(session.id, { run, prompt });
    this.#mail().background.start("running a model", () => this.model(session, prompt));
    return Promise.resolve();
  }

  originOf(session: string): Origin {
    return this.origins.get(session) ?? { by: "owner", isPerson: true };
  }

  abort({ session, id }: Run): Promise<void> {
    if (this.runs.get(session) === id && this.runs.delete(session))
      this.#mail().courier.runs.end(id, session, { failed: true });
    return Promise.resolve();
  }

  isAlive(pid: number): boolean {
    return this.processes.has(pid);
  }

  whyUnconfinable(): string | undefined {
    return undefined;
  }

  openSide(receiver: Peer, { key, title, copy }: SideRequest): Promise<void> {
    if (this.refusesTurns) return Promise.reject(new Error("the host refuses sessions"));
    const { agent, root, project, powers, tools } = receiver;
    const forkOf = copy ? { id: receiver.id, session: receiver } : undefined;
    const settings = { agent, root, project, powers: { ...powers }, tools };
    this.directory.add({ id: key, key, kind: "other", name: title, ...settings, side: true, sideOf: receiver, forkOf });
    return Promise.resolve();
  }

  endSide({ id }: Peer): Promise<void> {
    return Promise.resolve(this.directory.delete(id));
  }

  resultOf({ id }: Peer, run: string): Promise<RunResult> {
    const text = this.transcript(id).findLast((entry) => entry.run === run && entry.kind === "answer")?.text;
    return Promise.resolve({ kind: "done", text });
  }

  async hasDelegatedWork({ id }: Peer): Promise<boolean> {
    const isBelow = (session: Peer): boolean => ancestorsOf(session).some((ancestor) => ancestor.id === id);
    return (await this.directory.all()).some((session) => session.role && this.busy(session) && isBelow(session));
  }

  trace({ id }: Peer, { marker, promptOnly }: Trace): Promise<DeliveryEvidence> {
    const entries = this.transcript(id).filter(({ kind }) => !promptOnly || kind !== "tool-result");
    return Promise.resolve(entries.some(({ text }) => text.includes(marker)) ? "given" : "lost");
  }

  fitsToolResult(_run: string, text: string, beside = ""): boolean {
    return beside.length + text.length <= TOOL_RESULT_CHARS;
  }

  hasWholeCopy({ id }: Peer, { texts, returnedIn }: WholeCopy): Promise<boolean> {
    const wanted = returnedIn ? texts.map((text) => JSON.stringify(text)) : texts;
    const results = this.transcript(id).filter(({ kind }) => kind === "tool-result");
    return Promise.resolve(results.some((result) => wanted.every((text) => result.text.includes(text))));
  }

  lastWords({ id }: Peer): Promise<string | undefined> {
    const transcript = this.transcript(id);
    const latest = this.#latestRuns.get(transcript);
    return Promise.resolve(transcript.findLast(({ kind, run }) => kind === "answer" && run === latest)?.text);
  }

  warn(doing: string, error: unknown): void {
    this.warnings.push({ doing, error });
  }

  transcript(session: string): Entry[] {
    if (!this.#transcripts.has(session)) this.#transcripts.set(session, []);
    return this.#transcripts.get(session)!;
  }

  /** Carries a native send, if its receiver is idle. The gateway's reply-back turns are not simulated. */
  async carry(message: Message): Promise<void> {
    const mail = this.#mail();
    const to = await this.directory.get(message.to.id);
    if (!to || this.busy(to) || this.refusesTurns) return;
    const run = this.newId();
    if (await mail.holds.review.atTurnStart(to, run, [message.id])) return;
    const prompt = envelope([{ message, text: mail.messages.text(message.id) ?? "" }]);
    this.beginTurn(to.id, { run, prompt }, { follow: (turn) => mail.courier.deliveries.offerNatively(turn, message) });
    mail.background.start("running a model", () => this.model(to, prompt));
  }

  /** Without a request, it is a turn that a person or the host started. */
  beginTurn(session: string, request?: TurnRequest, options: TurnOptions = {}): void {
    const run = request?.run ?? this.newId();
    this.write(session, "news", this.openTurn(session, run, options));
    this.write(session, "mail", request?.prompt);
    void this.callModel(session);
  }

  /** Shows a tool's result to the model, with any mail that fits. */
  async showToolResult(session: string, result: string): Promise<void> {
    this.inTurn(session, ({ id }) => this.#mail().courier.runs.modelCallEnded(id));
    const handed = await this.#mail().background.attemptAsync("following a turn", () =>
      this.inTurn(session, (turn) => this.#mail().courier.mailForToolResult(turn, result)),
    );
    this.write(session, "tool-result", this.middleware([result, handed].filter(Boolean).join("\n")));
    await this.callModel(session);
  }

  endTurn(session: string, answer?: string): void {
    const run = this.runs.get(session);
    if (run === undefined) return;
    this.write(session, "answer", answer);
    this.runs.delete(session);
    this.#mail().background.attempt("ending a turn", () => this.#mail().courier.runs.end(run, session));
  }

  /** Runs `work` for the session's turn, if one is under way. */
  inTurn<T>(session: string, work: (run: Run) => T): T | undefined {
    const run = this.runs.get(session);
    const mail = this.#mail();
    return run === undefined
      ? undefined
      : mail.background.attempt("following a turn", () => work(mail.provenance.enter(session, run)));
  }

  /** Ends every run without a word to mail, as a crash does. */
  dropRuns(): void {
    this.runs.clear();
  }

  /** Does what the gateway's hooks do before a prompt is shown, and gives the news for it. */
  protected openTurn(session: string, run: string, { fresh = true, follow }: TurnOptions): string | undefined {
    const { background, provenance, outbox } = this.#mail();
    this.runs.set(session, run);
    this.#latestRuns.set(this.transcript(session), run);
    const text = background.attempt("following a turn", () => {
      const turn = provenance.enter(session, run, { fresh });
      return outbox.news.has(session) ? outbox.news.show(turn, this.peerNow(session)) : undefined;
    });
    if (follow) this.inTurn(session, follow);
    return text;
  }

  /** A host with another directory may not know at once. */
  peerNow(session: string): Peer | undefined {
    return this.directory.known.get(session);
  }

  protected async callModel(session: string): Promise<void> {
    await this.inTurn(session, (turn) => this.#mail().courier.runs.modelCalled(turn));
  }

  protected write(session: string, kind: Entry["kind"], text?: string): void {
    const run = this.runs.get(session);
    if (text && run) this.transcript(session).push({ kind, run, text });
  }
}
