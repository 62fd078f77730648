/** Something that a person can ask or do. Chat, RPC, the terminal and the page are fronts for the same operations. */
import type { OperationParams } from "../../schemas/operations.generated.d.ts";
import schemas from "../../schemas/operations.schema.json" with { type: "json" };
import type { Mail } from "../mail/mail.ts";
import { formatPath } from "../policy/document/diagnostic.ts";
import { Schema } from "../policy/document/schema.ts";
import type { PolicyStack } from "../policy/stack.ts";
import type { Finding } from "./finding.ts";

export type OperatorScope = "operator.read" | "operator.approvals" | "operator.admin";

/** What a person may want to do next. It is a button where the chat has buttons. */
export interface NextStep {
  label: string;
  command: string;
  /** It lets something through, so it is offered only beside an exact text. */
  approves?: boolean;
}

/** What an operation works with, for one call. */
export interface OperationContext {
  mail: Mail<PolicyStack>;
  /** Who asks, for the audit log. */
  by: string;
  /** Whether they may read any message, and not only the held ones. */
  admin: boolean;
  /** In chat: the id of the session that the person is in. */
  here?: string;
  /** In chat: the channel may give what is posted there to the chat's agent. */
  isOverheard?: () => boolean;
  /** Hides credentials. Of a text much longer than `maxChars`, it gives only that many and an ellipsis. */
  mask: (text: string, maxChars?: number) => string;
  /** What the parts of the plugin have to say in `status`. */
  checks: (() => Finding[] | Promise<Finding[]>)[];
}

/** Where a result is shown. Agents can read a chat's transcript, so no message's text goes there unasked. */
export interface Screen {
  chat: boolean;
  /** How a command begins there. */
  command: string;
  now: number;
  timeZone: string;
}

interface Definition<Name extends keyof OperationParams, Result> {
  name: Name;
  scope: OperatorScope;
  summary: string;
  /** The parameters that are typed as bare words, in their order. The others are options. */
  words?: (keyof OperationParams[Name] & string)[];
  /** In chat, the second of two words is the rest of the line, exactly as it was typed. */
  endsInText?: boolean;
  /** The values of its `action` that have an RPC method of their own, such as `peers.marks.clear`. */
  actionMethods?: string[];
  /** What differs from the usual defaults on a small screen. */
  chatDefaults?: Partial<OperationParams[Name]>;
  run(context: OperationContext, params: OperationParams[Name]): Result | Promise<Result>;
  /** Whether a command that gets this result exits with 1. */
  failed?(result: Result): boolean;
  /** Lines of plain text, which the front makes safe to show. An operation that only the page uses has no `render`. */
  render?(result: Result, screen: Screen): string[];
  /** A peer's text, which follows those lines and is not laid out. */
  quote?(result: Result): string;
  /** For a quoted call: the part that must be shown unaltered. */
  essentials?(result: Result): string | undefined;
  next?(result: Result): NextStep[];
}

export interface Parameter {
  type?: string;
  description: string;
}

export interface Operation<Result = unknown> {
  name: keyof OperationParams;
  scope: OperatorScope;
  summary: string;
  words: string[];
  parameters: { properties: Record<string, Parameter>; required?: string[] };
  endsInText?: boolean;
  /** The values of its `action` that have an RPC method of their own, such as `peers.marks.clear`. */
  actionMethods?: string[];
  chatDefaults?: object;
  /** Takes parameters as they were given. */
  run(context: OperationContext, params: object): Promise<Result>;
  failed?(result: Result): boolean;
  render(result: Result, screen: Screen): string[];
  quote?(result: Result): string;
  essentials?(result: Result): string | undefined;
  next?(result: Result): NextStep[];
}

/** The request was wrong, as opposed to a fault in the plugin. */
export class BadRequest extends Error {}

/** The same request would succeed with the admin scope. */
export class NeedsAdmin extends BadRequest {}

export function defineOperation<Name extends keyof OperationParams, Result>(
  definition: Definition<Name, Result>,
): Operation<Result> {
  const parameters = schemas.properties[definition.name];
  const schema = new Schema(parameters);
  return {
    words: [],
    render: () => [],
    ...definition,
    parameters,
    async run(context, params) {
      const problems = schema.check(params).map(({ path, message }) => `${formatPath(path) || "params"}: ${message}`);
      if (problems.length > 0) throw new BadRequest(problems.join("; "));
      // With a broken store, the operations that need none still answer.
      context.mail.background.attempt("reading the policy", () => context.mail.refreshPolicy());
      return definition.run(context, params as OperationParams[Name]);
    },
  };
}
