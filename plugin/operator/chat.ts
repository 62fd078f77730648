/** `/peers …` in a chat. Every answer is code, so that no name or text in it acts as a link, a mention or markup. */
import { asCode, plainText } from "../mail/text/plain-text.ts";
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
    const answer = plainText((await linesFor(desk, speaker, request)).join("\n"));
    return pageOf(answer, Number(PAGE_OPTION.exec(line)?.[1] ?? 1), request);
  } catch (error) {
    return asCode(`peers: ${messageOf(error)}`);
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
  const pages = answer.match(new RegExp(`[^]{1,${PAGE_CHARS}}`, "gu")) ?? [];
  const text = pages[page - 1];
  if (text === undefined) throw new BadRequest(`there is no page ${page}; the last is ${pages.length}`);
  if (pages.length === 1) return asCode(text);
  const onward = page < pages.length ? ` Read on with ${asCode(`/peers ${request} --page ${page + 1}`)}` : "";
  return `${asCode(text)}\n\nPage ${page} of ${pages.length}.${onward}`;
}
