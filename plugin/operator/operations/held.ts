/** Reading held mail. Its text is not masked: a person must see exactly what the receiver would be given. */
import type { Mail } from "../../mail/mail.ts";
import type { Mark } from "../../mail/marks/mark.ts";
import { verdictOf, type Message, type Verdict } from "../../mail/message.ts";
import { showStoredCall } from "../../mail/text/call-text.ts";
import { plainLine } from "../../mail/text/plain-text.ts";
import { previewOf, spelledOut, type Preview } from "../../mail/text/visible-text.ts";
import { alsoReleasedBy, offersAlways } from "../always-allow.ts";
import { whyByClass } from "../class-reason.ts";
import { count, grounds, oneLine, sentence, span, table } from "../layout.ts";
import { endsOf, ledTo, requestOf, type Asked, type Ends } from "../lookup.ts";
import { fromTo } from "../narrow.ts";
import { defineOperation } from "../operation.ts";

const MAX_BUTTONS = 5;
const PREVIEW = { chars: 300, lines: 4 };
const REQUEST_CHARS = 300;
const MAX_MESSAGES = 1000;
/** Shared equally by the texts of one answer. */
const MAX_TOTAL_CHARS = 500_000;

export interface HeldMessage extends Ends, Verdict {
  id: string;
  at: number;
  expiresAt: number | null;
  /** Set while nobody has been shown it: how long it lasts from then on. */
  lastsOnceShown?: number;
  task: string;
  /** What was asked for in that task. */
  request?: Asked;
  /** The sub-agent that wrote it in its root session's name. */
  author?: string;
  text: string;
  /** The length of the whole text. */
  chars: number;
  /** Whether `text` is only its beginning. */
  cut: boolean;
  preview: Preview;
  /** How many other holds "Always allow" on this one would release. */
  alsoReleases: number;
  /** Whether approving it with `always` does more than approving it. */
  offersAlways: boolean;
  /** The sender's marks, with where each came from. */
  marks?: Mark[];
  /** For a message that the class table holds: why, in plain words. */
  classReason?: string;
  /** In the list of holds: the description of the rule that holds it. */
  description?: string;
}

/** A tool call that waits for a person. Its `text` is its arguments, laid out for reading. */
export interface HeldAction extends HeldMessage {
  tool: string;
  /** Left out if `text` is cut. */
  args?: object;
  /** For a confined call: its side session, the sub-agent that makes it, and the message that led to it. */
  side?: string;
  subagent?: string;
  message?: { id: string; preview: Preview; text?: string };
  /** Why its session is confined, in plain words. */
  why?: string;
  /** The powers that approving it with `always` would allow for the task, and the names of the sessions that get them. */
  powers?: string[];
  sessions?: string[];
  /** In which ways it can be remembered, and between which agents. */
  remember?: ("call" | "tool")[];
  agents?: { from: string[]; to: string };
}

export const held = defineOperation({
  name: "held",
  scope: "operator.approvals",
  summary: "List the messages and calls that wait for a person",

  async run({ mail }, { peek }) {
    const all = await mail.holds.list({ peek });
    const oldest = all.slice(0, MAX_MESSAGES);
    const share = Math.floor(MAX_TOTAL_CHARS / oldest.length);
    const byReceiver = Map.groupBy(all, ({ to }) => to.id);
    const described = oldest.map((message): HeldMessage | HeldAction => ({
      ...describeHold(mail, message, mail.messages.text(message.id) ?? "", byReceiver.get(message.to.id)!, share),
      description: mail.policy.descriptionOf(message),
    }));
    const totalActions = all.filter(({ call }) => call).length;
    const actions = described.filter((hold) => "tool" in hold);
    return {
      messages: described.filter((hold) => !("tool" in hold)),
      total: all.length - totalActions,
      actions,
      totalActions,
      now: mail.host.now(),
    };
  },

  render(result, { chat, command, now }) {
    const [messages, total] = [[...result.actions, ...result.messages], result.total + result.totalActions];
    if (total === 0) return ["No message is held."];
    return [
      ...(chat ? messages.flatMap((message, index) => entryOf(message, index, now)) : tableOf(messages, now)),
      "",
      ...(total > messages.length ? [`The oldest ${messages.length} of ${total}.`] : []),
      `Read one with ${command} show ID${chat ? ", which puts its text in this transcript" : ""}.`,
      // This list does not have a call whole.
      result.actions.length > 0
        ? "That also says how to decide it."
        : `Decide with ${command} approve ID or ${command} deny ID.`,
    ];
  },

  next: ({ actions, messages }) =>
    [...actions, ...messages]
      .slice(0, MAX_BUTTONS)
      .map(({ id }, index) => ({ label: `Read ${index + 1}`, command: `/peers show ${id}` })),
});

function entryOf(message: HeldMessage | HeldAction, index: number, now: number): string[] {
  return [
    `${index + 1}. ${fromTo(message)}`,
    `   ${message.id} · ${"tool" in message ? `calls ${oneLine(message.tool)}` : count(message.chars, "character")}`,
    `   ${grounds(message)} · expires ${expiryOf(message, now)}`,
    ...("tool" in message && message.detail ? [`   ${sentence(message.detail)}`] : []),
  ];
}

function tableOf(messages: (HeldMessage | HeldAction)[], now: number): string[] {
  return table(
    messages.map((message) => ({
      id: message.id,
      from: message.fromName,
      to: message.toName,
      why: ("tool" in message && message.detail) || grounds(message),
      expires: expiryOf(message, now),
      call: "tool" in message ? message.tool : undefined,
      chars: message.chars,
      text: plainLine(message.preview.text + (message.preview.omitted > 0 ? " …" : ""), 50),
    })),
  );
}

function expiryOf({ expiresAt }: HeldMessage, now: number): string {
  return expiresAt === null ? "never" : `in ${span(expiresAt - now)}`;
}

/** `open` is the waiting mail of the message's receiver. */
export function describeHold(
  mail: Mail,
  message: Message,
  text: string,
  open: Message[],
  maxChars: number,
): HeldMessage | HeldAction {
  const { call } = message;
  const asked = requestOf(mail, message);
  const request = asked && { by: asked.by, text: asked.text && plainLine(asked.text, REQUEST_CHARS) };
  const { dialogExpiry } = mail.policy.settings();
  const lastsOnceShown = message.unseen && Number.isFinite(dialogExpiry) ? dialogExpiry : undefined;
  if (!call) return { ...describeMessage(message, text, open, maxChars), request, lastsOnceShown };
  const described = describeMessage(message, showStoredCall(call.tool, text).text, open, maxChars);
  const offer = call.confined?.offer;
  const cause = ledTo(mail, message);
  return {
    ...described,
    request,
    tool: call.tool,
    args: described.cut ? undefined : (JSON.parse(text) as object),
    side: call.confined?.side,
    subagent: call.confined?.subagent,
    why: call.confined?.why,
    powers: offer?.powers,
    sessions: offer?.sessions.map(({ name }) => name),
    remember: offer && mail.confine.grants.offeredWith(message).filter((kind) => kind !== "task"),
    agents: offer?.pair,
    message: cause && {
      id: cause.id,
      preview: copiedPreviewOf(cause.text),
      text: maxChars === Infinity ? cause.text : undefined,
    },
  };
}

function describeMessage(message: Message, text: string, open: Message[], maxChars: number): HeldMessage {
  const { id, at, task, deadline, author, marks } = message;
  const cut = text.length > maxChars;
  return {
    id,
    ...endsOf(message),
    ...verdictOf(message),
    at,
    task,
    expiresAt: deadline ?? null,
    author: author?.name,
    text: cut ? copyOf(text.slice(0, maxChars)) : text,
    chars: text.length,
    cut,
    preview: copiedPreviewOf(text),
    alsoReleases: alsoReleasedBy(message, open).length,
    offersAlways: offersAlways(message),
    marks,
    classReason: message.reason === "class" ? whyByClass(message.sender) : undefined,
  };
}

function copiedPreviewOf(text: string): Preview {
  const preview = previewOf(text, PREVIEW.chars, PREVIEW.lines, spelledOut);
  return { ...preview, text: copyOf(preview.text) };
}

/** Copies the string, because a slice would keep the whole original text in memory. */
function copyOf(slice: string): string {
  return Buffer.from(slice).toString();
}
