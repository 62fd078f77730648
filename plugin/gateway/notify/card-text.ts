/** What a card says. The gateway refuses a title of more than 80 characters, and a description of more than 512. */
import { isOwnCall, type Message } from "../../mail/message.ts";
import { excerptOf, hidesOnlyWords, isFairlyMasked, showStoredCall, type Mask } from "../../mail/text/call-text.ts";
import { previewOf, type Preview } from "../../mail/text/visible-text.ts";
import { offersAlways } from "../../operator/always-allow.ts";
import type { Asked } from "../../operator/lookup.ts";
import { storyOf } from "../../operator/mark-story.ts";
import { describeCall, DESCRIPTION_CHARS } from "./call-card.ts";
import { alwaysAllowDoes, askedFor, quote, whyHeld } from "./wording.ts";

const PREVIEW_CHARS = 160;
const REQUEST_CHARS = 60;
const DETAIL = { chars: 1500, lines: 100 };
const BACKGROUND_CHARS = 600;

const READ_FIRST = "This card cannot show it exactly. To approve it, read it whole with";

export type Choice = "allow-once" | "allow-always" | "deny";

export interface CardText {
  title: string;
  description: string;
  /** Shown by the gateway's own apps as plain text, and not sent to chat channels. */
  detail?: string;
  allowedDecisions: Choice[];
}

/** What else an answer to the card decides. */
export interface Reach {
  /** The other held copies of the same send. */
  copies: number;
  /** The other holds that "Always allow" would deliver. */
  others: number;
}

/** The lines before the text. */
interface Head {
  asked?: string;
  who: string;
  why?: string;
  marks?: string;
  always?: string;
}

type Draft = Omit<CardText, "detail"> & { details: string[] };

/** `mask` hides credentials, since a card can be forwarded to a chat channel. `ledBy` is the message that led to a call. */
export function cardFor(
  message: Message,
  reach: Reach,
  stored: string,
  mask: Mask,
  ledBy = "",
  request?: Asked,
): CardText {
  const { from, to, call, marks = [] } = message;
  const [sender, receiver] = [quote(mask(from.name)), quote(mask(to.name))];
  const head: Head = {
    asked: askedFor(request, mask, REQUEST_CHARS)[0],
    who: isOwnCall(message)
      ? `In ${sender}.`
      : `From ${sender} to ${receiver}${reach.copies > 0 ? ` and ${reach.copies} more` : ""}.`,
    why: `Held because ${whyHeld(message)}.`,
    marks: marks.length > 0 ? `The sender is marked ${quote(marks.map(({ name }) => name).join(", "))}.` : undefined,
    // Always-allow is for one receiver.
    always: offersAlways(message) && reach.copies === 0 ? alwaysAllowDoes(message, reach.others) : undefined,
  };
  const { details, ...card } = call ? callCard(message, head, stored, mask) : messageCard(message, head, stored, mask);
  const detail = [
    ...details,
    ...marks.map((mark) => cut(previewOf(mask(`Marked ${storyOf(mark)}`), BACKGROUND_CHARS))),
    ...(ledBy ? [`The message that led to it:\n${cut(previewOf(mask(ledBy), BACKGROUND_CHARS))}`] : []),
  ].join("\n\n");
  return { ...card, ...(detail && { detail }) };
}

/** A card with no text from an agent, so that nothing an agent writes can keep a hold from getting a card. */
export function bareCardFor({ id, call }: Message, { copies }: Reach): CardText {
  const kind = call ? "call" : "message";
  return {
    title: `A ${kind} is held`,
    description: `A ${kind}${copies > 0 ? ` to ${copies + 1} sessions` : ""} is held. ${READ_FIRST} /peers show ${id}`,
    allowedDecisions: ["deny"],
  };
}

function messageCard({ id, from, to, chars, reason }: Message, head: Head, text: string, mask: Mask): Draft {
  const foot = `This is a preview. Read all ${chars} characters with /peers show ${id}`;
  const room = DESCRIPTION_CHARS - [...linesOf(head), "`` ``", foot].join("\n").length;
  const preview = quote(mask(text.trim()), Math.min(room, PREVIEW_CHARS));
  const mayApprove = isFairlyMasked(text, mask);
  return {
    title:
      reason === "leaves-machine"
        ? `Let a message leave for ${quote(mask(to.name))}?`
        : `Deliver a message from ${quote(mask(from.name))}?`,
    description: [
      ...linesOf(mayApprove ? head : { ...head, always: undefined }),
      preview,
      ...(preview === `\`${text}\`` ? [] : [foot]),
    ].join("\n"),
    details: [],
    allowedDecisions: choicesOf(mayApprove, head),
  };
}

/** The call gets the room of the lines that matter less, until its essentials fit. */
function callCard({ id, call }: Message, full: Head, stored: string, mask: Mask): Draft {
  const shown = showStoredCall(call!.tool, stored);
  const { asked, who, why, always } = full;
  const heads: Head[] = [full, { asked, who, why, always }, { who, why, always }, { who, why }, { who }];
  const describe = (head: Head, lead: string) => ({
    head,
    ...describeCall(
      shown,
      linesOf({ asked: head.asked, who }),
      [...linesOf({ ...head, asked: undefined, who: undefined }), `${lead} /peers show ${id}`],
      mask,
    ),
  });
  const fitting = heads
    .values()
    .map((head) => describe(head, "See"))
    .find(({ mayApprove }) => mayApprove);
  const { head, description, isWhole } = fitting ?? describe({ who, why }, READ_FIRST);
  const longer = excerptOf(shown, DETAIL, mask);
  return {
    title: `Allow this ${call!.tool.slice(0, 60)} call?`,
    description,
    details: [
      ...(head.asked || !asked ? [] : [asked]),
      ...(head.why ? [] : [why!]),
      ...(isWhole ? [] : [cut(longer)]),
      ...maskedWordsOf(longer.text, mask),
    ],
    allowedDecisions: choicesOf(fitting !== undefined, head),
  };
}

/** The gateway masks a card even where that hides a command. Without the name before them, it leaves the words alone. */
function maskedWordsOf(text: string, mask: Mask): string[] {
  const masked = mask(text);
  if (hidesOnlyWords(text, masked)) return [];
  const words = text.split(/[\s"'=]+/).filter((word) => !masked.includes(word));
  return [`The gateway masks a part of the call, which has these words:\n${words.join(" ")}`];
}

function choicesOf(mayApprove: boolean, { always }: Head): Choice[] {
  if (!mayApprove) return ["deny"];
  return always ? ["allow-once", "allow-always", "deny"] : ["allow-once", "deny"];
}

function linesOf({ asked, who, why, marks, always }: Partial<Head>): string[] {
  return [asked, who, why, marks, always].filter((line) => line !== undefined);
}

function cut({ text, omitted }: Preview): string {
  return text + (omitted > 0 ? "… (cut)" : "");
}
