/** What a receiver's person is shown of confined mail that asked for no answer or was a stranger's, and of the side session's response. */
import type { Report } from "../../mail/outbox/announcer.ts";
import { nameOf } from "../../mail/sessions/names.ts";
import { previewOf, visibleCode } from "../../mail/text/visible-text.ts";
import { count } from "../../operator/layout.ts";
import type { Content } from "../channels/content.ts";
import type { Reader } from "./notice-text.ts";
import { quote } from "./wording.ts";

const MAX_MESSAGES = 3;

/** The mail and the final text each get `chars` characters. With none, no agent's text is shown. */
export function reportContent({ side, receiver, messages, finalText }: Report, reader: Reader, chars: number): Content {
  const mail = messages.filter(({ call }) => !call);
  const shown = mail.slice(0, MAX_MESSAGES);
  const excerpt = (whole: string, room: number, rest: string): string[] => {
    const { text, omitted } = previewOf(reader.mask(whole), room);
    return [
      ...(text ? [visibleCode(text)] : []),
      ...(omitted > 0 ? [`Left out: ${count(omitted, "character")}. ${rest}`] : []),
    ];
  };
  const lines = [
    `**Mail for ${quote(reader.mask(nameOf(receiver)))}, read in a side session**`,
    ...shown.flatMap((message) => [
      `From ${quote(reader.mask(message.from.name))}:`,
      ...excerpt(reader.textOf(message), Math.floor(chars / shown.length), `See \`/peers show ${message.id}\`.`),
    ]),
    ...(mail.length > shown.length
      ? [`And ${count(mail.length - shown.length, "more message")}. See \`/peers log\`.`]
      : []),
    ...(finalText
      ? ["The side session said:", ...excerpt(finalText, chars, "Open the side session.")]
      : ["The side session said nothing."]),
    ...(mail.length > 0
      ? [`The session itself has not seen it. To pass it on, use \`/peers pass ${mail[0]!.id}\`.`]
      : []),
    `The side session's key is ${quote(side.key, 200)}.`,
  ];
  const buttons = shown
    .filter(({ confined }) => confined)
    .map(({ id }, index, { length }) => ({
      label: length > 1 ? `Pass on ${index + 1}` : "Pass on",
      command: `/peers pass ${id}`,
    }));
  return { markdown: lines.join("\n"), buttons };
}
