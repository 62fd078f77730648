/** `/peers …` in a chat. Every answer is code, so that no name or text in it acts as a link, a mention or markup. */
import { visibleCode, visibleText } from "../mail/text/visible-text.ts";
import { messageOf, show, suggest } from "../policy/document/diagnostic.ts";
import { parseWithNote, parseWordAndText, parseWords, splitWords, usageOf } from "./command-line.ts";
import { wrap } from "./narrow.ts";
import { BadRequest, type NextStep, type Operation, type OperationContext, type OperatorScope } from "./operation.ts";
import { OPERATIONS } from "./operations.ts";
import { held } from "./operations/held.ts";
import { maskedChars, PAGE_CHARS, pageAsCode, pagesOf } from "./pages.ts";

const PAGE_OPTION = /\s(?:--|[—–])page[\s=]+(\d+)/;

export const OWNERS_ONLY = "Only an owner can use /peers.";

export interface Speaker {
  owner: boolean;
  /** Set for a client of the gateway, such as the Control UI, and not for a sender on a chat channel. */
  scopes?: string[];
  timeZone: string;
  /** What they type for `/peers`, if it is something else. */
  command?: string;
}

export interface ChatAnswer {
  markdown: string;
  next: NextStep[];
  /** It shows a call. */
  isExact?: boolean;
}

interface Output {
  isDecided?: boolean;
  lines: string[];
  quoted?: string;
  essentials?: string;
  next: NextStep[];
}

export async function answerChat(context: OperationContext, speaker: Speaker, line: string): Promise<ChatAnswer> {
  if (!speaker.scopes && !speaker.owner) return { markdown: OWNERS_ONLY, next: [] };
  const name = splitWords(line)[0]?.toLowerCase();
  const isText = OPERATIONS.some((operation) => operation.name === name && operation.endsInText);
  const [option = "", page = 1] = (!isText && PAGE_OPTION.exec(line)) || [];
  const request = line.replace(option, "").trim();
  try {
    const output = await outputFor(context, speaker, request);
    return pageOf(context, speaker, output, Number(page), request);
  } catch (error) {
    return { markdown: visibleCode(`peers: ${messageOf(error)}`), next: [] };
  }
}

/** An owner's press on a hold's button. It gives nothing if that decided the hold, and else why it did not. */
export async function decideByPress(context: OperationContext, request: string): Promise<string | undefined> {
  if (!/^(approve|deny) \S/.test(request)) throw new BadRequest("this button decides nothing");
  const { isDecided, lines } = await outputFor(context, { owner: true, timeZone: "UTC" }, request);
  return isDecided ? undefined : visibleText(lines.join("\n"));
}

async function outputFor(context: OperationContext, speaker: Speaker, request: string): Promise<Output> {
  const { scopes, timeZone, command = "/peers" } = speaker;
  const [typed = "help", ...words] = splitWords(request);
  if (typed.toLowerCase() === "help") {
    const lines = OPERATIONS.flatMap((each) => [`${command} ${usageOf(each)}`, `    ${each.summary}`]);
    return { lines, next: [{ label: "Held messages", command: "/peers held" }] };
  }
  const named = operationNamed(typed);
  const given = named.endsInText
    ? parseWordAndText(named, request)
    : named.words.includes("note")
      ? parseWithNote(named, request)
      : parseWords(named, words);
  const lacksId =
    named.scope === held.scope &&
    named.name !== "pass" &&
    named.parameters.required?.includes("id") &&
    !("id" in given);
  const [operation, params] = lacksId ? [held as Operation, {}] : [named, { ...named.chatDefaults, ...given }];
  if (scopes && !grants(scopes, operation.scope)) {
    throw new BadRequest(`${operation.name} requires the gateway scope ${operation.scope}`);
  }
  const result = await operation.run(context, params);
  const lines = operation.render(result, { chat: true, command, now: context.mail.host.now(), timeZone });
  return {
    isDecided: operation.failed?.(result) === false,
    lines,
    quoted: operation.quote?.(result),
    essentials: operation.essentials?.(result),
    next: operation.next?.(result) ?? [],
  };
}

function operationNamed(typed: string): Operation {
  const operation = OPERATIONS.find(({ name }) => name === typed.toLowerCase());
  if (operation) return operation;
  const names = OPERATIONS.map(({ name }) => name);
  throw new BadRequest(`${show(typed)} is not a command; ${suggest(typed, names)}`);
}

/** As the gateway has it for RPC methods: admin includes every scope, and write includes read. */
function grants(scopes: string[], needed: OperatorScope): boolean {
  const enough = [needed, "operator.admin", ...(needed === "operator.read" ? ["operator.write"] : [])];
  return enough.some((scope) => scopes.includes(scope));
}

/** Buttons come only with the last page, so that nobody can approve a text before its end is shown. */
function pageOf(
  { mask }: OperationContext,
  { scopes }: Speaker,
  output: Output,
  page: number,
  request: string,
): ChatAnswer {
  const lines = scopes ? output.lines : output.lines.flatMap(wrap);
  const pages = pagesOf(visibleText([...lines, ...(output.quoted ? [output.quoted] : [])].join("\n")));
  const text = pages[page - 1];
  if (text === undefined) throw new BadRequest(`there is no page ${page}; the last is ${pages.length}`);

  // A call's lines all run from left to right, as a shell reads them.
  const { essentials } = output;
  const exact = essentials !== undefined && { isExact: true };
  const parts = [essentials === undefined ? pageAsCode(text) : visibleCode(text)];
  // The gateway masks what it stores in a transcript, and its own clients show the transcript.
  const hidden = scopes && output.quoted ? maskedChars(text, mask(text, PAGE_CHARS)) : 0;
  if (hidden > 0) {
    parts.push(
      `This chat may hide up to ${hidden} of these characters, because they look like credentials. ` +
        "The Peers page and the terminal show them.",
    );
  }
  if (pages.length > 1) parts.push(`Page ${page} of ${pages.length}.`);
  const onward = { label: "Read on", command: `/peers ${request} --page ${page + 1}` };
  if (page < pages.length) return { markdown: parts.join("\n\n"), next: [onward], ...exact };

  const isMasked = (each: string): boolean => scopes !== undefined && mask(each, PAGE_CHARS) !== each;
  const isAltered = essentials !== undefined && (visibleText(essentials) !== essentials || pages.some(isMasked));
  if (isAltered) parts.push("This chat cannot show the call exactly. Read it on the Peers page or in the terminal.");
  return {
    markdown: parts.join("\n\n"),
    next: output.next.filter(({ approves }) => !(approves && isAltered)),
    ...exact,
  };
}
