/** Mail's `Host`, on the real gateway. */
import { LRUCache } from "lru-cache";
import { customAlphabet } from "nanoid";
import type { OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";
import type {
  DeliveryEvidence,
  Host,
  Run,
  RunResult,
  SideRequest,
  Trace,
  TurnRequest,
  WholeCopy,
} from "../../mail/host.ts";
import type { Mail } from "../../mail/mail.ts";
import type { Peer } from "../../mail/sessions/directory.ts";
import type { Origin } from "../../mail/task.ts";
import { plainLine } from "../../mail/text/plain-text.ts";
import { messageOf } from "../../policy/document/diagnostic.ts";
import { ancestorsOf, rootOf } from "../../policy/session.ts";
import { sanitize } from "../../tools/sanitizer.ts";
import type { Connection } from "../sdk/connection.ts";
import { whyUnguarded } from "../sdk/gaps.ts";
import { seesTurns } from "../sdk/hook-permissions.ts";
import { sdk } from "../sdk/sdk.ts";
import { fitsToolResult } from "../sdk/tool-result-room.ts";
import { createSide } from "../sessions/create-side.ts";
import type { GatewayDirectory } from "../sessions/directory.ts";
import { mask } from "../sessions/mask.ts";
import { ageOf } from "../sessions/runtime.ts";
import { eraseSide } from "../sessions/side-storage.ts";
import { MailTurns, type Connect } from "./mail-turns.ts";
import { awaitsReport } from "./subagent-reports.ts";
import { callerOf, noteOf } from "./turn-notes.ts";

/** People type these, so they have one letter case and no lookalikes. */
const newId = customAlphabet("23456789abcdefghjkmnpqrstuvwxyz", 14);

/** A fault that lasts is met every second, and logged this often. */
const WARN_EVERY_MS = 60_000;

/** After a start the gateway resumes the turns that were cut off, one by one. It leaves some out, and does not say which. */
const RESUME_WAIT_MS = 120_000;

const MAX_CAUSE_CHARS = 300;

/** What `agent.wait` says of a run. It has `endedAt` only once the run is over. */
interface RunEnd {
  status: "ok" | "error" | "timeout" | "pending";
  endedAt?: number;
  error?: string;
  stopReason?: string;
  pendingError?: boolean;
  terminalReply?: { text?: string };
}

interface Input {
  runId?: string;
  state: string;
}

interface Ports {
  api: OpenClawPluginApi;
  directory: GatewayDirectory;
  connection: Connection;
  connectionWith: Connect;
  mail: Pick<Mail, "provenance">;
  hookCheck: { isRepairing: boolean; prove(agent: string): Promise<void> };
}

export class GatewayHost implements Host {
  readonly directory: GatewayDirectory;
  readonly unguarded = whyUnguarded;
  readonly fitsToolResult = fitsToolResult;
  readonly now = Date.now;
  readonly newId = (): string => newId();
  readonly #api: OpenClawPluginApi;
  readonly #connection: Connection;
  readonly #connectionWith: Connect;
  readonly #hookCheck: Ports["hookCheck"];
  readonly #isCurrent: (run: Run) => boolean;
  readonly #turns: MailTurns;
  readonly #startedAt = performance.now();
  readonly #warned = new LRUCache<string, number>({ max: 100 });

  constructor(ports: Ports) {
    this.#api = ports.api;
    this.directory = ports.directory;
    this.#connection = ports.connection;
    this.#connectionWith = (...scopes) => ports.connectionWith(...scopes);
    this.#hookCheck = ports.hookCheck;
    this.#isCurrent = ({ session, id }) => ports.mail.provenance.current(session)?.id === id;
    this.#turns = new MailTurns(this.#connectionWith);
  }

  ready(): boolean {
    return !this.#connection.problem && !this.#hookCheck.isRepairing;
  }

  busy({ key, sessionId }: Peer): boolean {
    const active = sdk.resolveActiveEmbeddedRunSessionId(key);
    // Agents share the key `global`, so there the session's id must match too.
    return active !== undefined && (key !== "global" || active === sessionId);
  }

  hasTool(session: Peer, tool: string): boolean {
    return this.directory.passesTool(session, tool);
  }

  async startTurn(session: Peer, turn: TurnRequest): Promise<void> {
    if (rootOf(session).side) {
      await this.#hookCheck.prove(session.agent);
      const unguarded = whyUnguarded();
      if (unguarded) throw new Error(unguarded);
    }
    await this.#turns.start(session, turn);
  }

  originOf(session: string, run?: string): Origin {
    const note = noteOf(run);
    const origin = note?.origin ?? (note?.provenance ? undefined : noteOf(callerOf(session))?.origin);
    return { by: "stranger", ...origin, text: note?.request ?? origin?.text };
  }

  /** The gateway knows the id of a run that a client has started. A job's or a channel's run goes by its session. */
  async abort({ session: id, id: runId }: Run): Promise<void> {
    const session = await this.directory.get(id);
    const connection = await this.#connectionWith("operator.admin");
    const params = { sessionKey: session?.key ?? id, agentId: session?.agent, runId };
    const { aborted } = await connection.request<{ aborted?: boolean }>("chat.abort", params);
    const active = aborted ? undefined : sdk.resolveActiveEmbeddedRunSessionId(params.sessionKey);
    if (active && this.#isCurrent({ session: id, id: runId })) sdk.abortAgentHarnessRun(active);
  }

  /** Signal 0 is not sent. It only asks whether the process exists. */
  isAlive(pid: number): boolean {
    try {
      return process.kill(pid, 0);
    } catch {
      return false;
    }
  }

  whyUnconfinable(session?: Peer): string | undefined {
    if (!seesTurns(this.#api)) return "the plugin lacks hooks.allowConversationAccess";
    const searches = session && this.directory.hostSettings().searchesUnseen?.(session);
    return searches ? "its model could search the web with nobody asked; pin tools.web.search.provider" : undefined;
  }

  async openSide(receiver: Peer, side: SideRequest): Promise<void> {
    await createSide(await this.#connectionWith("operator.admin"), this.directory, receiver, side);
  }

  async endSide({ agent, key }: Peer, { keepTranscript }: { keepTranscript: boolean }): Promise<void> {
    if (!keepTranscript) await eraseSide(this.directory.config(), { agent, key });
    await (await this.#connectionWith("operator.admin")).request("sessions.delete", { agentId: agent, key });
  }

  async resultOf(session: Peer, run: string): Promise<RunResult> {
    // With no wait at all, the gateway would not say that it may still retry the run.
    const end = await this.#connection.request<RunEnd>("agent.wait", { runId: run, timeoutMs: 1 });
    if (end.status === "pending" || end.pendingError) return { kind: "pending" };
    if (end.endedAt === undefined || end.stopReason === "restart") return this.#storedResult(session, run);
    if (end.status === "ok") return { kind: "done", text: await this.#wholeText(session, run, end) };
    const stored = await this.directory.transcripts.result(session, run);
    return failure(causeOf(end, stored?.kind === "failed" ? stored.cause : undefined));
  }

  async hasDelegatedWork(session: Peer): Promise<boolean> {
    if (awaitsReport([session.key])) return true;
    const isBelow = (other: Peer): boolean => ancestorsOf(other).some(({ id }) => id === session.id);
    const below = (await this.directory.indexed()).filter((other) => other.role && isBelow(other));
    if (below.some((child) => this.busy(child)) || awaitsReport([session, ...below].map(({ key }) => key))) return true;
    for (const child of this.#mayResume() ? below : []) if (await this.#reportsAfterRestart(child)) return true;
    return false;
  }

  /** After a restart the gateway ends the sub-agents that were cut off, and delivers the reports that were owed. */
  async #reportsAfterRestart(child: Peer): Promise<boolean> {
    const { transcripts } = this.directory;
    if ((child.createdAt ?? 0) >= performance.timeOrigin) return false;
    if ((await transcripts.lastTurn(child)) === "running") return true;
    const parent = await this.directory.get(child.parent!.id);
    return parent !== undefined && (await transcripts.lastTurnAt(child)) > (await transcripts.lastTurnAt(parent));
  }

  /** For a run whose end the gateway does not know. It forgets its runs after ten minutes, and when it restarts. */
  async #storedResult(session: Peer, run: string): Promise<RunResult> {
    const { transcripts } = this.directory;
    if (this.busy(session) || hasQueued(await this.#inputs(session), run)) return { kind: "pending" };
    // The entry is read first, or a turn that ended between the two reads would seem to have been cut off.
    const isOpen = (await transcripts.lastTurn(session)) !== "ended";
    const stored = await transcripts.result(session, run);
    if (stored?.kind === "done") return stored;
    if (isOpen && (this.#mayResume(session) || (await transcripts.lastTurnAt(session)) > performance.timeOrigin))
      return { kind: "pending" };
    return failure(
      stored?.kind === "failed" ? stored.cause : "the turn was cut off, and the gateway did not resume it",
    );
  }

  /** The gateway reports only the beginning of a long answer. */
  async #wholeText(session: Peer, run: string, { terminalReply }: RunEnd): Promise<string | undefined> {
    const text = terminalReply?.text;
    if (!text?.endsWith("…")) return text;
    const stored = await this.directory.transcripts.result(session, run);
    if (stored?.kind === "done" && stored.text) return stored.text;
    // Another runtime's rows do not name their run.
    const { rows } = await this.directory.transcripts.page(session, { limit: 50, includeTools: false });
    return rows.findLast((row) => row.role === "assistant" && row.text.includes(text.slice(0, 200)))?.text ?? text;
  }

  /** The gateway never resumes a side session's turn. */
  #mayResume(session?: Peer): boolean {
    return !session?.side && performance.now() - this.#startedAt < RESUME_WAIT_MS;
  }

  /** The inputs that the gateway has taken for a session and not begun. */
  async #inputs(session: Peer): Promise<Input[]> {
    await this.directory.whenOpen(session);
    const query = { agentId: session.agent, sessionKey: session.key, limit: 20, maxChars: 1 };
    const history = await this.#connection.request<{ pendingInputs?: { items: Input[] } }>("chat.history", query);
    return history.pendingInputs?.items ?? [];
  }

  /** An input moves from the gateway's queue to the transcript, so the two are looked at in that order. */
  async trace(session: Peer, { run, marker, promptOnly, sentAt = Infinity }: Trace): Promise<DeliveryEvidence> {
    const inputs = await this.#inputs(session);
    if (run && hasQueued(inputs, run)) return "pending";
    const fate = await this.directory.transcripts.fate(session, marker, promptOnly);
    if (fate === "given") return fate;
    const willResume = this.#mayResume(session) && (await this.directory.transcripts.lastTurn(session)) !== "ended";
    if (willResume || (!run && hasQueued(inputs))) return "pending";
    if (fate !== "lost") return fate;
    if (run) return (await this.#turns.isComing(run)) ? "pending" : fate;
    // Later releases take up again the native sends that a crash interrupted. No feature shows that, or says when.
    const mayRecover = ageOf(this.#api.runtime.version) === "newer" && sentAt < performance.timeOrigin;
    if (!mayRecover || !inputs.some(({ state }) => state === "interrupted")) return fate;
    return this.#mayResume() ? "pending" : "interrupted";
  }

  hasWholeCopy(session: Peer, copy: WholeCopy): Promise<boolean> {
    return this.directory.transcripts.hasWholeCopy(session, copy);
  }

  async lastWords(session: Peer): Promise<string | undefined> {
    // A run can fail before its prompt is stored, and the transcript then still ends with an earlier turn.
    if (session.lastRun && session.lastRun.status !== "done") return undefined;
    const { rows } = await this.directory.transcripts.page(session, { limit: 10, includeTools: false });
    const last = rows.findLast(({ role }) => role === "assistant" || role === "user");
    return last?.role === "assistant" ? mask(sanitize(last.text)) : undefined;
  }

  warn(doing: string, error: unknown): void {
    const line = `peers: ${doing} failed: ${messageOf(error)}`;
    if (Math.abs(this.now() - (this.#warned.get(line) ?? 0)) < WARN_EVERY_MS) return;
    this.#warned.set(line, this.now());
    this.#api.logger.warn(line);
  }
}

function hasQueued(inputs: Input[], run?: string): boolean {
  return inputs.some(({ state, runId }) => state === "queued" && runId === (run ?? runId));
}

/** The gateway's summary of a model's error leaves out the HTTP status, which the provider's own words have. */
function causeOf({ status, error, stopReason }: RunEnd, providerError?: string): string {
  if (status === "timeout") return "the turn timed out";
  if (stopReason === "rpc" || stopReason === "aborted") return "the turn was aborted";
  return providerError ?? error ?? `the turn ended with ${stopReason ?? "an error"}`;
}

function failure(cause: string): RunResult {
  return { kind: "failed", cause: plainLine(mask(cause), MAX_CAUSE_CHARS) };
}
