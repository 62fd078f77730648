/** Mail's `Host`, on the real gateway. */
import { LRUCache } from "lru-cache";
import { customAlphabet } from "nanoid";
import type { OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";
import type { Peer } from "../mail/sessions/directory.ts";
import type { DeliveryEvidence, Host, RunResult, SideRequest, Trace, TurnRequest, WholeCopy } from "../mail/host.ts";
import { plainLine } from "../mail/text/plain-text.ts";
import { messageOf } from "../policy/document/diagnostic.ts";
import { ancestorsOf, rootOf } from "../policy/session.ts";
import { sanitize } from "../tools/sanitizer.ts";
import type { Connection } from "./connection.ts";
import type { GatewayDirectory } from "./directory/directory.ts";
import { mask } from "./directory/mask.ts";
import { whyUnguarded } from "./gaps.ts";
import { SOURCE_TOOL } from "./guard/origin.ts";
import { sdk } from "./sdk/sdk.ts";
import { createSide } from "./side-sessions.ts";
import { awaitsReport } from "./subagent-reports.ts";
import { fitsToolResult } from "./tool-result-room.ts";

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

export type ExtraScope = "operator.approvals" | "operator.admin";

interface History {
  pendingInputs?: { items: { runId?: string; state: string }[] };
}

export class GatewayHost implements Host {
  readonly directory: GatewayDirectory;
  readonly unguarded = whyUnguarded;
  readonly fitsToolResult = fitsToolResult;
  readonly now = Date.now;
  readonly newId = (): string => newId();
  readonly #api: OpenClawPluginApi;
  readonly #connection: Connection;
  readonly #connectionWith: (scope: ExtraScope) => Promise<Connection>;
  readonly #startedAt = performance.now();
  readonly #warned = new LRUCache<string, number>({ max: 100 });

  constructor(
    api: OpenClawPluginApi,
    directory: GatewayDirectory,
    connection: Connection,
    connectionWith: (scope: ExtraScope) => Promise<Connection>,
  ) {
    this.#api = api;
    this.directory = directory;
    this.#connection = connection;
    this.#connectionWith = connectionWith;
  }

  ready(): boolean {
    return !this.#connection.problem;
  }

  busy({ key, sessionId }: Peer): boolean {
    const active = sdk.resolveActiveEmbeddedRunSessionId(key);
    // Agents share the key `global`, so there the session's id must match too.
    return active !== undefined && (key !== "global" || active === sessionId);
  }

  hasTool(session: Peer, tool: string): boolean {
    return this.directory.passesTool(session, tool);
  }

  async startTurn(session: Peer, { run, prompt, source, asOwner }: TurnRequest): Promise<void> {
    // A turn can put the gateway's own question about a command only if its client has the scope for approvals.
    const scope = asOwner ? "operator.admin" : rootOf(session).side && "operator.approvals";
    const connection = scope ? await this.#connectionWith(scope) : this.#connection;
    await connection.request("agent", {
      agentId: session.agent,
      sessionKey: session.key,
      message: prompt,
      idempotencyKey: run,
      inputProvenance: { kind: "inter_session", sourceSessionKey: source, sourceTool: SOURCE_TOOL },
      deliver: false,
      // As for the gateway's own sends. In the lane of people's turns, mail would crowd them out, and senders that
      // wait for replies could fill it and so shut out their own receivers.
      lane: `nested:${session.id}`,
    });
  }

  whyUnconfinable(): string | undefined {
    const { allowConversationAccess } = this.directory.config().plugins?.entries?.[this.#api.id]?.hooks ?? {};
    return allowConversationAccess ? undefined : "the plugin lacks hooks.allowConversationAccess";
  }

  async openSide(receiver: Peer, side: SideRequest): Promise<void> {
    await createSide(await this.#connectionWith("operator.admin"), this.directory, receiver, side);
  }

  async endSide({ agent, key }: Peer): Promise<void> {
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
    if (this.busy(session) || (await this.#queuedRuns(session)).includes(run)) return { kind: "pending" };
    // The entry is read first, or a turn that ended between the two reads would seem to have been cut off.
    const isOpen = (await transcripts.lastTurn(session)) !== "ended";
    const stored = await transcripts.result(session, run);
    if (stored?.kind === "done") return stored;
    if (isOpen && (this.#mayResume() || (await transcripts.lastTurnAt(session)) > performance.timeOrigin))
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

  #mayResume(): boolean {
    return performance.now() - this.#startedAt < RESUME_WAIT_MS;
  }

  /** The runs that the gateway has taken for a session and not yet begun. */
  async #queuedRuns(session: Peer): Promise<(string | undefined)[]> {
    await this.directory.whenOpen(session);
    const query = { agentId: session.agent, sessionKey: session.key, limit: 20, maxChars: 1 };
    const { pendingInputs } = await this.#connection.request<History>("chat.history", query);
    return pendingInputs?.items.filter(({ state }) => state === "queued").map(({ runId }) => runId) ?? [];
  }

  /** An input moves from the gateway's queue to the transcript, so the two are looked at in that order. */
  async trace(session: Peer, { run, marker, promptOnly }: Trace): Promise<DeliveryEvidence> {
    const waiting = await this.#queuedRuns(session);
    if (run && waiting.includes(run)) return "pending";
    const fate = await this.directory.transcripts.fate(session, marker, promptOnly);
    if (fate === "given") return fate;
    const willResume = this.#mayResume() && (await this.directory.transcripts.lastTurn(session)) !== "ended";
    return willResume || (!run && waiting.length > 0) ? "pending" : fate;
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

/** The gateway's summary of a model's error leaves out the HTTP status, which the provider's own words have. */
function causeOf({ status, error, stopReason }: RunEnd, providerError?: string): string {
  if (status === "timeout") return "the turn timed out";
  if (stopReason === "rpc" || stopReason === "aborted") return "the turn was aborted";
  return providerError ?? error ?? `the turn ended with ${stopReason ?? "an error"}`;
}

function failure(cause: string): RunResult {
  return { kind: "failed", cause: plainLine(mask(cause), MAX_CAUSE_CHARS) };
}
