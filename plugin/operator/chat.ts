/** `/peers …` in a chat. Every answer is code, so that no name or text in it acts as a link, a mention or markup. */
import { visibleCode, visibleText } from "../mail/text/visible-text.ts";
import { messageOf, show, suggest } from "../policy/document/diagnostic.ts";
import { parseWords, splitWords, usageOf } from "./command-line.ts";
import { BadRequest, type Desk, type OperatorScope } from "./operation.ts";
import { OPERATIONS } from "./operations.ts";

/** The gateway's clients cut a longer reply short. */
const PAGE_CHARS = 6000;
const PAGE_OPTION = /\s(?:--|[—–])page[\s=]+(\d+)/;

export interface Speaker {
  owner: boolean;
  /** Set for a client of the gateway, such as the Control UI, and not for a sender on a chat channel. */
  scopes?: string[];
}

export async function answerChat(desk: Desk, speaker: Speaker, line: string): Promise<string> {
  if (!speaker.scopes && !speaker.owner) return "Only an owner can use /peers.";
  const request = line.replace(PAGE_OPTION, "").trim();
  try {
    const answer = visibleText((await linesFor(desk, speaker, request)).join("\n"));
    return pageOf(answer, Number(PAGE_OPTION.exec(line)?.[1] ?? 1), request);
  } catch (error) {
    return visibleCode(`peers: ${messageOf(error)}`);
  }
}

async function linesFor(desk: Desk, { scopes }: Speaker, request: string): Promise<string[]> {
  const [typed = "help", ...words] = splitWords(request);
  if (typed.toLowerCase() === "help")
    return OPERATIONS.flatMap((each) => [`/peers ${usageOf(each)}`, `  ${each.summary}`]);
  const operation = OPERATIONS.find(({ name }) => name === typed.toLowerCase());
  const names = OPERATIONS.map(({ name }) => name);
  if (!operation) throw new BadRequest(`${show(typed)} is not a command; ${suggest(typed, names)}`);
  if (scopes && !grants(scopes, operation.scope)) {
    throw new BadRequest(`${operation.name} requires the gateway scope ${operation.scope}`);
  }
  const result = await operation.run(desk, parseWords(operation, words));
  return operation.render(result, { chat: true, command: "/peers", now: desk.mail.host.now() });
}

/** As the gateway has it for RPC methods: admin includes every scope, and write includes read. */
function grants(scopes: string[], needed: OperatorScope): boolean {
  const enough = [needed, "operator.admin", ...(needed === "operator.read" ? ["operator.write"] : [])];
  return enough.some((scope) => scopes.includes(scope));
}

function pageOf(answer: string, page: number, request: string): string {
  const pages = pagesOf(answer);
  const text = pages[page - 1];
  if (text === undefined) throw new BadRequest(`there is no page ${page}; the last is ${pages.length}`);
  if (pages.length === 1) return visibleCode(text);
  const onward = page < pages.length ? ` Read on with ${visibleCode(`/peers ${request} --page ${page + 1}`)}` : "";
  return `${visibleCode(text)}\n\nPage ${page} of ${pages.length}.${onward}`;
}

/** A page ends with a line if it can, and never inside a character or an escape. */
function pagesOf(answer: string): string[] {
  const pages: string[] = [];
  let rest = answer;
  while (rest.length > PAGE_CHARS) {
    const most = rest.slice(0, PAGE_CHARS);
    const lineEnd = most.lastIndexOf("\n") + 1;
    const end = lineEnd > PAGE_CHARS / 2 ? lineEnd : most.search(/(?:[\uD800-\uDBFF]|\\(?:u\{?[\da-f]{0,6})?)?$/);
    pages.push(rest.slice(0, end));
    rest = rest.slice(end);
  }
  return [...pages, rest];
}
