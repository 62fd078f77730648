/** One message or call, whole. Its text is not masked: a person must see exactly what the receiver would be given. */
import { isHeld } from "../../mail/message.ts";
import { fold } from "../../mail/sessions/names.ts";
import { count, grounds, oneLine } from "../layout.ts";
import { messageWithId } from "../lookup.ts";
import { BadRequest, defineOperation, type AskedCall } from "../operation.ts";
import { describeMessage, type HeldMessage } from "./held.ts";

type Shown = (HeldMessage & { decidable: boolean }) | (AskedCall & { chars: number; cut: false; decidable: false });

export const show = defineOperation({
  name: "show",
  scope: "operator.approvals",
  summary: "Show one message whole, or the call that a card asks about",
  words: ["id"],

  async run({ mail, admin, askedCall }, { id }): Promise<Shown> {
    const call = askedCall(fold(id));
    if (call) return { ...call, chars: call.text.length, cut: false, decidable: false };

    const message = await messageWithId(mail, id);
    const decidable = isHeld(message);
    if (!decidable && !admin) {
      const state = `${message.id} is not held here; it is ${message.status}`;
      throw new BadRequest(`${state}. To show it requires the gateway scope operator.admin`);
    }
    const text = mail.messages.text(message.id);
    if (text === undefined) throw new BadRequest(`${message.id} is ${message.status}, and its text is not kept`);
    return { ...describeMessage(message, text, mail.messages.open(message.to.id), Infinity), decidable };
  },

  render: (shown, { chat }) => [
    ...("tool" in shown ? [`${shown.id} is a call of ${oneLine(shown.tool)}. Answer on its card.`] : headOf(shown)),
    ...(chat ? ["This puts its text in the transcript, where agents can read it."] : []),
    `All below this line is its text, ${count(shown.chars, "character")}:`,
    "",
  ],

  quote: ({ text }) => text,

  next(shown) {
    if (!shown.decidable) return [];
    const { id, reason, alsoReleases } = shown;
    const label = alsoReleases > 0 ? `Always allow, and release ${alsoReleases} more` : "Always allow";
    return [
      { label: "Approve", command: `/peers approve ${id}` },
      { label: "Deny", command: `/peers deny ${id}` },
      ...(reason === "class" ? [{ label, command: `/peers approve ${id} always` }] : []),
    ];
  },
});

function headOf(message: HeldMessage): string[] {
  const { id, status, from, fromName, to, toName, author, alsoReleases } = message;
  const others = `Always allow would also release ${count(alsoReleases, "other message")} from this sender.`;
  return [
    `${id} is ${status} (${grounds(message)}).`,
    `From: ${endOf(fromName, from)}${author ? `, written by its sub-agent ${oneLine(author)}` : ""}`,
    `To:   ${endOf(toName, to)}`,
    ...(alsoReleases > 0 ? [others] : []),
  ];
}

function endOf(name: string, key: string): string {
  return name === key ? oneLine(name) : `${oneLine(name)} (${oneLine(key)})`;
}
