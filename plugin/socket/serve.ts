/** Serves connections within bounds of time and memory, whatever their clients do. */
import { createServer, type Server, type Socket } from "node:net";
import { scheduler } from "node:timers/promises";
import { messageOf } from "../policy/document/diagnostic.ts";
import { ERRORS, failure, type Answer } from "./answer.ts";
import { Dialogue, type Inbox } from "./dialogue.ts";
import { linesOf, TOO_LONG } from "./lines.ts";

export const MAX_CONNECTIONS = 32;
export const LINE_WAIT_MS = 30_000;

/** How long a client that is still writing gets to read the error before it is cut off. */
const FAREWELL_MS = 1000;

/** The line limit is generous, so that a text which is somewhat too large, or full of escapes, still gets a receipt. */
export function maxLineChars(maxMessageChars: number): number {
  return 2 * maxMessageChars + 65_536;
}

/** Aborting the signal ends every connection. */
export function createInboxServer(inbox: Inbox, signal: AbortSignal, lineWaitMs = LINE_WAIT_MS): Server {
  const served = new Set<Socket>();
  signal.addEventListener("abort", () => served.forEach((socket) => socket.destroy()));
  const server = createServer({ allowHalfOpen: true }, (socket) => {
    socket.on("error", () => socket.destroy());
    if (served.size >= MAX_CONNECTIONS) {
      return hangUp(socket, failure("busy", `${MAX_CONNECTIONS} scripts are connected already; try again`));
    }
    served.add(socket.on("close", () => served.delete(socket)));
    const timer = setTimeout(
      () => hangUp(socket, failure("timeout", `no whole line came in ${lineWaitMs / 1000} s`)),
      lineWaitMs,
    );
    void converse(inbox, socket, () => timer.refresh())
      .catch((error: unknown) => failure("fault", messageOf(error)))
      .then((last) => hangUp(socket, last))
      .finally(() => clearTimeout(timer));
  });
  // Beyond this many connections, a client is dropped without an error line.
  server.maxConnections = 4 * MAX_CONNECTIONS;
  return server;
}

/** Resolves when the client has no more to say, or with the answer that ends the connection. */
async function converse(inbox: Inbox, socket: Socket, onLine: () => void): Promise<Answer | undefined> {
  const dialogue = new Dialogue(inbox);
  const limit = maxLineChars(inbox.mail.policy.settings().maxMessageChars);
  const chunks = socket.setEncoding("latin1").iterator({ destroyOnReturn: false }) as AsyncIterable<string>;
  for await (const line of linesOf(chunks, limit)) {
    // Yield after each line, so that a flood does not block the gateway.
    await scheduler.yield();
    if (!socket.writable) return undefined;
    if (line === TOO_LONG) return failure("line-too-long", `a line may have ${limit} characters; shorten the text`);
    if (line.toString().trim() === "") continue;
    onLine();
    const answer = await dialogue.answer(line);
    if (answer?.type === "error" && ERRORS[answer.code] === "closes") return answer;
    // Nothing more is read from a client that does not read its answers.
    if (answer) await new Promise((written) => socket.write(lineOf(answer), written));
  }
}

function hangUp(socket: Socket, last?: Answer): void {
  if (socket.writable) socket.end(last ? lineOf(last) : "");
  socket.resume();
  setTimeout(() => socket.destroy(), FAREWELL_MS).unref();
}

function lineOf(answer: Answer): string {
  return `${JSON.stringify(answer)}\n`;
}
