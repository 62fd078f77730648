/** A real inbox socket in a throwaway folder, on a simulated gateway. */
import { connect } from "node:net";
import path from "node:path";
import { createInterface } from "node:readline";
import type { TestContext } from "node:test";
import { listen } from "../../../plugin/socket/listen.ts";
import { createInboxServer } from "../../../plugin/socket/serve.ts";
import { Tokens } from "../../../plugin/socket/tokens.ts";
import { throwawayFolder } from "../../harness/throwaway.ts";
import type { Json } from "../../harness/tool-surface.ts";
import { simulate } from "../tools/setup.ts";

interface Options {
  policy?: object;
  places?: string[];
  requireToken?: boolean;
  lineWaitMs?: number;
}

export async function openInbox(t: TestContext, { policy, places, requireToken, lineWaitMs }: Options = {}) {
  const world = simulate(t, policy);
  const tokens = new Tokens(world.mail);
  const stop = new AbortController();
  t.after(() => stop.abort());
  const server = createInboxServer({ mail: world.mail, tokens, requireToken }, stop.signal, lineWaitMs);
  const listening = await listen(server, places ?? [path.join(throwawayFolder(), "inbox.sock")], stop.signal);
  const socket = listening.path!;

  /** Writes these pieces, an object as a line of JSON, and gives every answer until the inbox hangs up. */
  const exchange = (...pieces: (object | string)[]): Promise<Json[]> => {
    const client = dial(socket);
    for (const piece of pieces) client.write(piece);
    client.socket.end();
    return Array.fromAsync(client.answers);
  };
  return { ...world, tokens, socket, problems: listening.problems, exchange, stop: () => stop.abort() };
}

export function dial(path: string) {
  const socket = connect(path);
  const lines = createInterface(socket)[Symbol.asyncIterator]();
  async function* answers(): AsyncGenerator<Json> {
    for await (const line of lines) yield JSON.parse(line);
  }
  const write = (piece: object | string) =>
    socket.write(typeof piece === "string" || piece instanceof Uint8Array ? piece : `${JSON.stringify(piece)}\n`);
  return { socket, write, answers: answers() };
}

/** An error's code, or a receipt's status and reason. */
export const outcomeOf = ({ code, status, reason }: Json): string => code ?? `${status} ${reason}`;
