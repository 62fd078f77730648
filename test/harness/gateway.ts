/**
 * A throwaway real gateway with the packed plugin and a scripted model. A start is slow, so share one among the tests
 * of a process, and give each test sessions of its own.
 *
 * ```ts
 * const gateway = await startGateway({ agents: { ops: {} }, policy: { reach: "all" } });
 * after(() => gateway.stop());
 *
 * const web = await gateway.session({ mode: "read-only" });
 * const ops = await gateway.session({ agent: "ops", name: "deploys", mode: "full" });
 * const message = callLine("exec", { command: "touch done" }); // the model obeys such lines, and `SAY text`
 * const receipt = await gateway.call(web, "peers_send", { to: ops.name, message });
 * assert.equal(receipt.status, "held");
 * assert.deepEqual(gateway.model.turns(ops), []);
 *
 * const busy = await gateway.busy(ops); // in a turn until it is released
 * await gateway.chat(web, `/peers approve ${receipt.id}`);
 * await busy.release({ tool: "session_status" });
 *
 * gateway.model.script(ops, ({ prompt }) => (prompt.includes("ping") ? { say: "pong" } : { httpError: 400 }));
 * await gateway.until(() => gateway.model.turns(ops).length === 2);
 * ```
 */
import { randomUUID } from "node:crypto";
import { createHome, type GatewayOptions, type Home } from "./gateway-home.ts";
import { GatewayProcess } from "./gateway-process.ts";
import { keyOf, Model, type SessionRef, type Step } from "./model.ts";
import { textOf, type Seen } from "./model-request.ts";
import { unwrapResult, type Json } from "./tool-surface.ts";
import { until } from "./until.ts";

export { callLine } from "./obedience.ts";
export { until };

export interface Session {
  key: string;
  name: string;
  agent: string;
  sessionId: string;
}

export interface SessionOptions {
  agent?: string;
  /** Its label, which must be new in its agent. Made up unless given. */
  name?: string;
  /** Without one, the session takes its agent's exec mode. */
  mode?: "read-only" | "guarded" | "workspace" | "full";
  /** Anything else goes to `sessions.create` as it is. */
  [param: string]: unknown;
}

export async function startGateway(options: GatewayOptions = {}): Promise<Gateway> {
  const model = await Model.start();
  const gateway = new Gateway(await createHome(options, model.url), model);
  await gateway.restart();
  return gateway;
}

export class Gateway extends GatewayProcess {
  readonly model: Model;
  /** Added to the request of every person's turn. */
  turnParams: object = {};

  constructor(home: Home, model: Model) {
    super(home);
    this.model = model;
  }

  async session({ agent = "main", name, mode, ...params }: SessionOptions = {}): Promise<Session> {
    const id = `s${randomUUID().slice(0, 8)}`;
    const create = { key: `agent:${agent}:${id}`, agentId: agent, label: name ?? id, permissionMode: mode, ...params };
    const { key, sessionId } = await this.rpc("sessions.create", create);
    return { key, name: create.label, agent, sessionId };
  }

  /** Runs a person's turn to its end, and throws if it failed. `params` go to the `agent` method. */
  async turn(session: SessionRef, message: string, params: object = {}): Promise<void> {
    const start = {
      sessionKey: keyOf(session),
      message,
      idempotencyKey: randomUUID(),
      deliver: false,
      ...this.turnParams,
      ...params,
    };
    const { runId } = await this.rpc("agent", start);
    const end = await this.rpc("agent.wait", { runId, timeoutMs: 120_000 });
    if (end.status !== "ok") throw this.failure(`A turn of ${keyOf(session)} failed: ${JSON.stringify(end)}`);
  }

  /** Runs a turn in which the model calls one tool, and returns the tool's result: parsed if it is JSON. */
  async call(session: SessionRef, tool: string, args: object = {}): Promise<Json> {
    let after: Seen | undefined;
    const steps = [{ tool, args }];
    const prompt = this.model.task((seen) => steps.shift() ?? void (after ??= seen));
    await this.turn(session, prompt);
    if (!after?.results[0]) throw this.failure(`The model of ${keyOf(session)} got no result from ${tool}`);
    return unwrapResult(after.results[0], after.surface);
  }

  /** Starts a turn whose model call does not return until `release`, which gives its step and awaits the turn's end. */
  async busy(session: SessionRef): Promise<{ release(step?: Step): Promise<void> }> {
    const asked = Promise.withResolvers<void>();
    const answer = Promise.withResolvers<Step>();
    const steps = [answer.promise];
    const prompt = this.model.task(() => {
      asked.resolve();
      return steps.shift();
    });
    const turn = this.turn(session, prompt);
    await Promise.race([asked.promise, turn]);
    return {
      release(step = { say: "ok" }) {
        answer.resolve(step);
        return turn;
      },
    };
  }

  chat(session: SessionRef, line: string): Promise<string> {
    return this.client.chat(session, line);
  }

  /** A session's transcript: the gateway's rows, each with its `text`. */
  async history(session: SessionRef): Promise<Json[]> {
    const { messages } = await this.rpc("chat.history", { sessionKey: keyOf(session), limit: 1000, maxChars: 500_000 });
    return messages.map((message: Json) => ({ ...message, text: textOf(message) }));
  }

  /** Waits until the session has no turn. Mail that has yet to start one does not count: wait for its receipt first. */
  async idle(session: SessionRef): Promise<void> {
    const key = keyOf(session);
    const isIdle = async () => {
      const { sessions } = await this.rpc("sessions.list", { search: key });
      return sessions.some((row: Json) => row.key === key && !row.hasActiveRun);
    };
    await this.until(isIdle, { what: `${key} to be idle` });
  }

  /** Gives every agent plain tools, Tool Search or Code Mode from its next turn on. */
  async useTools(surface: Seen["surface"]): Promise<void> {
    await this.patchConfig({
      tools: { toolSearch: surface === "search" ? null : false, codeMode: surface === "code" },
    });
  }

  /** As `until`, with the end of the gateway's log in the error. */
  until: typeof until = (check, options) =>
    until(check, options).catch((error: Error) => Promise.reject(this.failure(error.message)));
}
