/** Mail's `Host`, on the real gateway. */
import { customAlphabet } from "nanoid";
import type { OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";
import type { Peer } from "../mail/sessions/directory.ts";
import type { DeliveryEvidence, Host, RunResult, Trace, TurnRequest } from "../mail/host.ts";
import { messageOf } from "../policy/document/diagnostic.ts";
import { ancestorsOf } from "../policy/session.ts";
import { sanitize } from "../tools/sanitizer.ts";
import type { Connection } from "./connection.ts";
import type { GatewayDirectory } from "./directory/directory.ts";
import { mask } from "./directory/mask.ts";
import { whyUnguarded } from "./gaps.ts";
import { SOURCE_TOOL } from "./guard/origin.ts";
import { sdk } from "./sdk/sdk.ts";

/** People type these, so they have one letter case and no lookalikes. */
const newId = customAlphabet("23456789abcdefghjkmnpqrstuvwxyz", 14);

/** A fault that lasts is met every second, and logged this often. */
const WARN_EVERY_MS = 60_000;

/** After a start the gateway resumes the turns that were cut off, one by one. It leaves some out, and does not say which. */
const RESUME_WAIT_MS = 120_000;

interface History {
  pendingInputs?: { items: { runId?: string; state: string }[] };
}

export class GatewayHost implements Host {
  readonly directory: GatewayDirectory;
  readonly unguarded = whyUnguarded;
  readonly now = Date.now;
  readonly newId = (): string => newId();
  readonly #api: OpenClawPluginApi;
  readonly #connection: Connection;
  readonly #startedAt = performance.now();
  readonly #warned = new Map<string, number>();

  constructor(api: OpenClawPluginApi, directory: GatewayDirectory, connection: Connection) {
    this.#api = api;
    this.directory = directory;
    this.#connection = connection;
  }

  ready(): boolean {
    return !this.#connection.problem;
  }

  busy({ key, sessionId }: Peer): boolean {
    const active = sdk.resolveActiveEmbeddedRunSessionId(key);
    // Agents share the key `global`, so there the session's id must match too.
    return active !== undefined && (key !== "global" || active === sessionId);
  }

  async startTurn(session: Peer, { run, prompt, source }: TurnRequest): Promise<void> {
    await this.#connection.request("agent", {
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

  async resultOf(session: Peer, run: string): Promise<RunResult> {
    return { kind: "done", text: await this.#finalText(session, run) };
  }

  async hasDelegatedWork({ id }: Peer): Promise<boolean> {
    const isBelow = (session: Peer): boolean => ancestorsOf(session).some((ancestor) => ancestor.id === id);
    return (await this.directory.all()).some((session) => session.role && this.busy(session) && isBelow(session));
  }

  async #finalText(session: Peer, run: string): Promise<string | undefined> {
    type End = { endedAt?: number; terminalReply?: { text?: string } };
    const end = await this.#connection.request<End>("agent.wait", { runId: run, timeoutMs: 20_000 });
    const text = end.terminalReply?.text;
    // The gateway forgets its runs when it restarts.
    if (end.endedAt === undefined) return text ?? this.directory.transcripts.finalText(session, run);
    if (!text?.endsWith("…")) return text;
    // The gateway reports only the beginning of a long answer.
    const { rows } = await this.directory.transcripts.page(session, { limit: 50, includeTools: false });
    return rows.findLast((row) => row.role === "assistant" && row.text.includes(text.slice(0, 200)))?.text ?? text;
  }

  /** An input moves from the gateway's queue to the transcript, so the two are looked at in that order. */
  async trace(session: Peer, { run, marker }: Trace): Promise<DeliveryEvidence> {
    const query = { agentId: session.agent, sessionKey: session.key, limit: 20, maxChars: 1 };
    const { pendingInputs } = await this.#connection.request<History>("chat.history", query);
    const waiting = pendingInputs?.items.filter(({ state }) => state === "queued") ?? [];
    if (run && waiting.some(({ runId }) => runId === run)) return "pending";
    const fate = await this.directory.transcripts.fate(session, marker);
    if (fate === "given") return fate;
    const mayResume = performance.now() - this.#startedAt < RESUME_WAIT_MS;
    const willResume = mayResume && (await this.directory.transcripts.lastTurn(session)) !== "ended";
    return willResume || (!run && waiting.length > 0) ? "pending" : fate;
  }

  async lastWords(session: Peer): Promise<string | undefined> {
    const { rows } = await this.directory.transcripts.page(session, { limit: 10, includeTools: false });
    const last = rows.findLast(({ role }) => role === "assistant");
    return last && mask(sanitize(last.text));
  }

  warn(doing: string, error: unknown): void {
    const line = `peers: ${doing} failed: ${messageOf(error)}`;
    if (Math.abs(this.now() - (this.#warned.get(line) ?? 0)) < WARN_EVERY_MS) return;
    if (this.#warned.size > 100) this.#warned.clear();
    this.#warned.set(line, this.now());
    this.#api.logger.warn(line);
  }
}
