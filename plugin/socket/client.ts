/** Posts one message to the inbox. It loads nothing of mail or policy, so that it starts fast. */
import { connect } from "node:net";
import { dirname } from "node:path";
import { createInterface } from "node:readline";
import type { SocketLine } from "../../schemas/socket.generated.d.ts";
import type { Answer } from "./answer.ts";
import { checkFolder, checkLength, checkSocket, usesPipe } from "./place.ts";

const ANSWER_WAIT_MS = 30_000;

export interface Post {
  token?: string;
  to?: string;
  text: string;
}

/** Throws, with nothing sent, if the socket could be another user's. */
export async function postTo(path: string, { token, to, text }: Post): Promise<Answer> {
  if (!usesPipe) {
    checkLength(path);
    checkSocket(path);
    checkFolder(dirname(path));
  }
  const lines: SocketLine[] = [{ type: "message", to, text }];
  if (token) lines.unshift({ type: "auth", token });
  const socket = connect(path).setTimeout(ANSWER_WAIT_MS, () => socket.destroy(unanswered()));
  try {
    socket.write(lines.map((line) => `${JSON.stringify(line)}\n`).join(""));
    for await (const line of createInterface(socket)) return JSON.parse(line) as Answer;
    throw unanswered();
  } finally {
    socket.on("error", () => undefined).destroy();
  }
}

function unanswered(): Error {
  return new Error("the gateway gave no receipt, so the message may or may not have been taken");
}
