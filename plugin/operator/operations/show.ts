/** One message or call, whole. Its text is not masked: a person must see exactly what the receiver would be given. */
import { isHeld } from "../../mail/message.ts";
import { showCall } from "../../mail/text/call-text.ts";
import { alwaysAllowsCalls, alwaysCommand, REMEMBER_LABELS, rememberDoes, taskGrantLabel } from "../always-allow.ts";
import { alwaysLabelOf, ASKERS, count, grounds, oneLine, sentence } from "../layout.ts";
import { messageWithId, noteShown } from "../lookup.ts";
import { storyOf } from "../mark-story.ts";
import { localTime } from "../narrow.ts";
import { BadRequest, defineOperation, NeedsAdmin } from "../operation.ts";
import { describeHold, type HeldAction, type HeldMessage } from "./held.ts";

type Shown = (HeldMessage | HeldAction) & { decidable: boolean };

export const show = defineOperation({
  name: "show",
  scope: "operator.approvals",
  summary: "Show one message or call whole",
  words: ["id"],

  async run(context, { id }): Promise<Shown> {
    const { mail, admin } = context;
    const message = await messageWithId(mail, id);
    const decidable = isHeld(message);
    const ledToHold = mail.messages.open().some(({ call }) => call?.confined?.work.includes(message.id));
    if (!decidable && !admin && !ledToHold) {
      const state = `${message.id} is not held here; it is ${message.status}`;
      throw new NeedsAdmin(`${state}. To show it requires the gateway scope operator.admin`);
    }
    const text = mail.messages.text(message.id);
    if (text === undefined) throw new BadRequest(`${message.id} is ${message.status}, and its text is not kept`);
    await noteShown(context, [message]);
    return { ...describeHold(mail, message, text, mail.messages.open(message.to.id), Infinity), decidable };
  },

  render: (shown, { chat, command, timeZone }) => [
    ...headOf(shown, timeZone),
    ...(shown.decidable && "tool" in shown ? choicesOf(shown, chat) : []),
    ...(shown.decidable && !chat ? [`Decide with ${command} approve ID or ${command} deny ID.`] : []),
    ...(chat ? ["This puts its text in the transcript, where agents can read it."] : []),
    `All below this line is its text, ${count(shown.chars, "character")}:`,
    "",
  ],

  quote: ({ text }) => text,

  essentials: (shown) => ("tool" in shown ? showCall(shown.tool, shown.args!).essentials : undefined),

  next(shown) {
    const { id, offersAlways, confined } = shown;
    if (!shown.decidable) return confined ? [{ label: "Pass on", command: `/peers pass ${id}`, approves: true }] : [];
    const remember = ("tool" in shown && shown.remember) || [];
    const command = alwaysCommand(id, "tool" in shown ? undefined : shown.alsoReleases);
    return [
      { label: "Approve", command: `/peers approve ${id}`, approves: true },
      { label: "Deny", command: `/peers deny ${id}` },
      ...(offersAlways ? [{ label: alwaysLabelOf(shown), command, approves: true }] : []),
      ...remember.map((kind) => ({
        label: REMEMBER_LABELS[kind],
        command: `/peers approve ${id} --remember ${kind}`,
        approves: true,
      })),
    ];
  },
});

function choicesOf({ powers, sessions = [], remember = [], agents }: HeldAction, chat: boolean): string[] {
  if (!powers || !agents) return [];
  const always = `${chat ? taskGrantLabel(powers) : "With --always, approving"} ${alwaysAllowsCalls(powers, sessions.map(oneLine))}`;
  const lead = chat ? "Remember" : `With ${remember.map((kind) => `--remember ${kind}`).join(" or ")}, it`;
  return [
    always,
    ...(remember.length > 0 ? [`${lead} ${rememberDoes(remember, agents.from.map(oneLine), oneLine(agents.to))}`] : []),
  ];
}

function headOf(message: HeldMessage | HeldAction, timeZone: string): string[] {
  const { id, status, from, fromName, to, toName, author, alsoReleases, request, marks = [] } = message;
  const others = `Always allow would also release ${count(alsoReleases, "other message")} from this sender.`;
  return [
    `${id} is ${status} (${grounds(message)}).`,
    ...(request?.text ? [`${ASKERS[request.by]} asked: "${sentence(request.text)}"`] : []),
    `From: ${endOf(fromName, from)}${author ? `, written by its sub-agent ${oneLine(author)}` : ""}`,
    `To:   ${endOf(toName, to)}`,
    ...("tool" in message ? [`It is a call of ${oneLine(message.tool)}, and its text is the arguments.`] : []),
    ...("tool" in message && (message.detail ?? message.why)
      ? [`Why:  ${sentence(message.detail ?? message.why!)}`]
      : []),
    ...("tool" in message && message.subagent ? [`The sub-agent ${oneLine(message.subagent)} makes it.`] : []),
    ...("tool" in message && message.message ? [`The message ${message.message.id} led to it.`] : []),
    ...marks.map((mark) => `Marked ${storyOf(mark, (at) => localTime(at, timeZone))}`),
    ...(alsoReleases > 0 ? [others] : []),
  ];
}

function endOf(name: string, key: string): string {
  return name === key ? oneLine(name) : `${oneLine(name)} (${oneLine(key)})`;
}
