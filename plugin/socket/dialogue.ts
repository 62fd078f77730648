/** What the lines of one connection mean, and the answer to each. */
import type { MessageLine, SocketLine } from "../../schemas/socket.generated.d.ts";
import schema from "../../schemas/socket.schema.json" with { type: "json" };
import type { Mail } from "../mail/mail.ts";
import { barrierFor } from "../mail/send/recipients.ts";
import type { Peer } from "../mail/sessions/directory.ts";
import { findSession } from "../mail/sessions/lookup.ts";
import type { Receipt } from "../mail/text/receipt.ts";
import { formatPath, messageOf } from "../policy/document/diagnostic.ts";
import { Schema } from "../policy/document/schema.ts";
import { decodeText } from "../policy/document/text-file.ts";
import { failure, type Answer, type ErrorAnswer } from "./answer.ts";
import type { Tokens } from "./tokens.ts";

const SCHEMAS = new Map<unknown, Schema<SocketLine>>(
  Object.entries(schema.definitions).map(([type, definition]) => [type, new Schema(definition)]),
);

/** Enough for a few typing mistakes. Wording an error for each of a million fields would stall the gateway. */
const MAX_FIELDS = 8;

const DEAD_TOKEN = failure("bad-token", "the token is wrong, or its session has been reset or has ended");

export interface Inbox {
  mail: Mail;
  tokens: Tokens;
  /** For a named pipe, which no file mode keeps to one user. */
  requireToken?: boolean;
}

export class Dialogue {
  readonly #inbox: Inbox;
  #token?: string;
  #lines = 0;

  constructor(inbox: Inbox) {
    this.#inbox = inbox;
  }

  /** A good `auth` line is the only one that gets no answer. */
  async answer(bytes: Buffer): Promise<Answer | undefined> {
    const isFirst = this.#lines++ === 0;
    const line = parse(bytes);
    if (line.type === "auth" && isFirst) {
      this.#token = line.token;
      return (await this.#inbox.tokens.holder(line.token)) ? undefined : DEAD_TOKEN;
    }
    if (line.type === "auth" || (this.#inbox.requireToken && !this.#token)) {
      return failure("bad-token", 'the first line, and no other, must be {"type":"auth","token":"…"}');
    }
    return line.type === "message" ? this.#take(line) : line;
  }

  /** The token is checked for each message, since it can die while the connection is open. */
  async #take({ to, text }: MessageLine): Promise<Answer> {
    const { mail, tokens } = this.#inbox;
    if (this.#token) {
      const holder = await tokens.holder(this.#token);
      return holder ? { type: "receipt", ...(await sendAs(mail, holder, to, text)) } : DEAD_TOKEN;
    }
    if (to === undefined) return failure("bad-line", 'a message without a token needs "to"');
    return { type: "receipt", ...(await mail.sender.send({ to, text })) };
  }
}

async function sendAs(mail: Mail, holder: Peer, to: string | undefined, text: string): Promise<Receipt> {
  if (to === undefined || (await namesItself(mail, holder, to)))
    return mail.sender.send({ to: holder, text, ownChild: true });
  return mail.sender.send({ from: holder, to, text, origin: { by: "job" } });
}

async function namesItself(mail: Mail, holder: Peer, to: string): Promise<boolean> {
  const found = await findSession(mail, to, barrierFor(mail, { from: holder }), holder);
  return "session" in found && found.session.id === holder.id;
}

function parse(bytes: Buffer): SocketLine | ErrorAnswer {
  let value: { type?: unknown } | null;
  try {
    value = JSON.parse(decodeText(bytes, "the line").trim()) as typeof value;
  } catch (error) {
    return failure("bad-json", `each line must be one JSON object: ${messageOf(error)}`);
  }
  const lineSchema = SCHEMAS.get(value?.type);
  if (!value || !lineSchema) return failure("bad-line", '"type" must be "auth" or "message"');
  const fields = Object.values(value);
  if (fields.length > MAX_FIELDS || fields.some((field) => typeof field !== "string")) {
    return wrongLine(value.type, "it takes only type, and token or to and text, each a string");
  }
  const [problem] = lineSchema.check(value);
  return problem
    ? wrongLine(value.type, `${formatPath(problem.path) || "line"}: ${problem.message}`)
    : (value as SocketLine);
}

/** A failed `auth` ends the connection. Otherwise the messages after it would be sent as a stranger's. */
function wrongLine(type: unknown, why: string): ErrorAnswer {
  return failure(type === "auth" ? "bad-token" : "bad-line", why.slice(0, 300));
}
