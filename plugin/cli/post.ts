/** `openclaw-peers post`: one message to a gateway's inbox for scripts. */
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { StringDecoder } from "node:string_decoder";
import { decodeText } from "../policy/document/text-file.ts";
import type { Answer } from "../socket/answer.ts";
import { postTo } from "../socket/client.ts";
import { defaultSocket, placesFor, usesPipe } from "../socket/place.ts";
import { EXIT, print, printError, printJson, WrongUse } from "./output.ts";

const POST_EXIT = { ...EXIT, held: 3, noInbox: 4 } as const;

/** Far above any message that a gateway takes, so that an endless pipe ends in an error. */
const MAX_INPUT_CHARS = 16 * 1024 * 1024;

const ASK_STATUS = '"openclaw peers status" names the socket, or says why there is none';

export interface PostOptions {
  to?: string;
  socket?: string;
  json?: boolean;
}

export async function post(words: string[], { to, socket, json }: PostOptions): Promise<void> {
  const { OPENCLAW_PEERS_SOCKET: ownSocket, OPENCLAW_PEERS_TOKEN: ownToken } = process.env;
  // The default socket may belong to another gateway.
  if (!socket && ownSocket === "") return cannotPost(`this session's gateway has no socket; ${ASK_STATUS}`);
  const path = socket ? pathOf(socket) : ownSocket || usualSocket();
  // A token is sent only to the gateway that issued it.
  const token = !ownSocket || ownSocket === path ? ownToken : undefined;
  if (!token && !to) throw new WrongUse("outside a session's shell there is no session to post to; name one with --to");
  const text = words.length > 0 ? words.join(" ") : await readInput();
  // Node has already put U+FFFD in place of an argument's bytes that were not UTF-8.
  if (words.join().includes("\uFFFD")) throw new Error("the text is not UTF-8, or holds U+FFFD; pipe it in as UTF-8");

  try {
    const answer = await postTo(path, { token, to, text });
    report(answer, json);
    process.exitCode = exitCodeOf(answer);
  } catch (error) {
    cannotPost(`cannot post to ${path}: ${causeOf(error as NodeJS.ErrnoException)}`);
  }
}

function cannotPost(why: string): void {
  printError(why);
  process.exitCode = POST_EXIT.noInbox;
}

function pathOf(socket: string): string {
  return usesPipe ? socket : resolve(socket);
}

function usualSocket(): string {
  const stateDir = process.env.OPENCLAW_STATE_DIR || join(homedir(), ".openclaw");
  const places = placesFor(defaultSocket(resolve(stateDir, "peers")));
  return places.find((place) => existsSync(place)) ?? places[0]!;
}

/** Reads all the input before connecting, because the inbox does not wait for a slow command. */
async function readInput(): Promise<string> {
  if (process.stdin.isTTY) throw new WrongUse("give the text as an argument, or on standard input");
  const chunks: Buffer[] = [];
  const counter = new StringDecoder();
  let chars = 0;
  for await (const chunk of process.stdin as AsyncIterable<Buffer>) {
    chunks.push(chunk);
    chars += counter.write(chunk).length;
    if (chars > MAX_INPUT_CHARS) throw new Error(`the input is over ${MAX_INPUT_CHARS} characters; post less`);
  }
  return decodeText(Buffer.concat(chunks), "the input").trimEnd();
}

function report(answer: Answer, json = false): void {
  if (json) printJson(answer);
  else if (answer.type === "error") printError(answer.error);
  else print(`${answer.status} (${answer.reason}) ${answer.id}: ${answer.next}`);
}

function exitCodeOf(answer: Answer): number {
  if (answer.type === "error") {
    return ["busy", "timeout", "fault"].includes(answer.code) ? POST_EXIT.noInbox : POST_EXIT.problem;
  }
  if (answer.status === "held") return POST_EXIT.held;
  return answer.status === "queued" || answer.status === "delivered" ? POST_EXIT.ok : POST_EXIT.problem;
}

function causeOf({ code, message }: NodeJS.ErrnoException): string {
  const isAbsent = code === "ENOENT" || code === "ECONNREFUSED";
  return isAbsent ? `no gateway listens there; ${ASK_STATUS}` : message;
}
