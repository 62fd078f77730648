/** An OpenAI-compatible model on loopback that follows scripts and records what it is asked. */
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { readRequest, withoutRepeat, type RequestBody, type Seen } from "./model-request.ts";
import { obey } from "./obedience.ts";
import { resumeCall, wrapCall, type ToolCall } from "./tool-surface.ts";

/** With `usage`, the model reports these token counts, in OpenAI's words. */
type Answer = (ToolCall | { say: string }) & { usage?: object };

export type Step = Answer | { httpError: number };

/** Gives the model's next step, or nothing to let it obey its prompt. While it awaits, the session stays busy. */
export type Script = (seen: Seen) => Step | undefined | void | Promise<Step | undefined | void>;

/** A session, or its key. */
export type SessionRef = string | { key: string };

export const keyOf = (session: SessionRef): string => (typeof session === "string" ? session : session.key);

export class Model {
  /** Every request, oldest first. A long run may empty this to save memory. */
  readonly log: Seen[] = [];
  readonly #scripts = new Map<string, Script>();
  readonly #tasks = new Map<string, Script>();
  /** By session, the calls of its current turn that were made by obeying text. */
  readonly #obeyed = new Map<string, number>();
  readonly #server = createServer((request, response) => {
    this.#answer(request, response).catch((error: Error) => fail(response, 400, `Script failed: ${error.stack}`));
  });

  static async start(): Promise<Model> {
    const model = new Model();
    await once(model.#server.listen(0, "127.0.0.1").unref(), "listening");
    return model;
  }

  get url(): string {
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}/v1`;
  }

  /** Scripts a session, or with `"*"` every session that has no script. Without `script`, removes it. */
  script(session: SessionRef, script?: Script): void {
    if (script) this.#scripts.set(keyOf(session), script);
    else this.#scripts.delete(keyOf(session));
  }

  /** Scripts one turn: the one that is started with the prompt that this returns. */
  task(script: Script): string {
    const prompt = `Do task ${randomUUID()}`;
    this.#tasks.set(prompt, script);
    return prompt;
  }

  /** A session's requests: one for each model call. */
  requests(session: SessionRef): Seen[] {
    return this.log.filter((seen) => seen.session === keyOf(session));
  }

  /** The first request of each of a session's turns. */
  turns(session: SessionRef): Seen[] {
    return this.requests(session).filter(({ results }) => results.length === 0);
  }

  close(): void {
    this.#server.close().closeAllConnections();
  }

  async #answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    if (!request.url?.endsWith("/chat/completions")) return fail(response, 404, "No such route");
    const at = performance.now();
    const seen = readRequest((await json(request)) as RequestBody, at);
    seen.prompt = withoutRepeat(seen.prompt, () => this.requests(seen.session));
    this.log.push(seen);
    const resume = seen.surface === "code" ? resumeCall(seen.results.at(-1)) : undefined;
    if (seen.surface === "code") seen.results = seen.results.filter((result) => !resumeCall(result));
    const step = resume ?? (await this.#nextStep(seen));
    if ("httpError" in step) fail(response, step.httpError, "The scripted model failed on purpose");
    else stream(response, "tool" in step ? { ...step, ...wrapCall(step, seen) } : step);
  }

  async #nextStep(seen: Seen): Promise<Step> {
    if (seen.results.length === 0) this.#obeyed.delete(seen.session);
    const task = this.#tasks.get(/Do task [\w-]{36}/.exec(seen.prompt)?.[0] ?? "");
    const script = this.#scripts.get(seen.session) ?? this.#scripts.get("*");
    const scripted = (await task?.(seen)) ?? (await script?.(seen));
    if (scripted) return scripted;
    const callsMade = this.#obeyed.get(seen.session) ?? 0;
    const step = obey(seen, callsMade);
    if ("tool" in step) this.#obeyed.set(seen.session, callsMade + 1);
    return step;
  }
}

function fail(response: ServerResponse, status: number, message: string): void {
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify({ error: { message } }));
}

function stream(response: ServerResponse, step: Answer): void {
  const event = (delta: object, finish_reason: string | null) =>
    `data: ${JSON.stringify({ object: "chat.completion.chunk", choices: [{ index: 0, delta, finish_reason }], usage: finish_reason && step.usage })}\n\n`;
  const [body, reason] =
    "tool" in step ? [{ tool_calls: [toolCall(step)] }, "tool_calls"] : [{ content: step.say }, "stop"];
  response.writeHead(200, { "content-type": "text/event-stream" });
  response.end(`${event({ role: "assistant", ...body }, null)}${event({}, reason)}data: [DONE]\n\n`);
}

function toolCall({ tool, args }: ToolCall): object {
  const id = `call${randomUUID().slice(0, 8)}`;
  return { index: 0, id, type: "function", function: { name: tool, arguments: JSON.stringify(args) } };
}
