import type { ToolArguments } from "../../schemas/tools.generated.d.ts";
import schemas from "../../schemas/tools.schema.json" with { type: "json" };
import type { Mail } from "../mail/mail.ts";
import type { Reason } from "../mail/message.ts";
import type { Sources } from "../mail/provenance/sources.ts";
import type { ChatAddress } from "../mail/sessions/chat-address.ts";
import type { Peer } from "../mail/sessions/directory.ts";
import { formatPath } from "../policy/document/diagnostic.ts";
import { Schema } from "../policy/document/schema.ts";

export interface ToolCall {
  mail: Mail;
  caller: Peer;
  /** What the caller has read, if the call does not come from its current turn. */
  sources?: Sources;
  /** The chat in which a person is talking to the caller's turn, if one is. */
  chat?: ChatAddress;
  /** Aborts when the caller's turn does. */
  signal?: AbortSignal;
  /** The chat that the caller's turn is answering. */
  activeRoute?: object;
  /** The host cuts a longer result. */
  maxResultChars?: number;
}

/** A call that did nothing. */
export interface Failure {
  error: string;
  reason?: Reason;
  next: string;
}

export interface Tool {
  name: keyof ToolArguments;
  description: string;
  parameters: object;
  /** Takes arguments as the model gave them. */
  run(call: ToolCall, args: object): Promise<object>;
}

export function defineTool<Name extends keyof ToolArguments>(
  name: Name,
  description: string,
  run: (call: ToolCall, args: ToolArguments[Name]) => object | Promise<object>,
): Tool {
  const parameters = schemas.properties[name];
  const schema = new Schema(parameters);
  return {
    name,
    description,
    parameters,
    async run(call, given) {
      // Some models fill every optional argument with null.
      const args = Object.fromEntries(Object.entries(given).filter(([, value]) => value !== null));
      const problems = schema.check(args).map(({ path, message }) => `${formatPath(path) || "arguments"}: ${message}`);
      if (problems.length > 0) return { error: problems.join("; "), next: "Correct the arguments and call again." };
      return run(call, args as unknown as ToolArguments[Name]);
    },
  };
}
