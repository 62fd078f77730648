/** What an owner's chat shows of a hold. It stays under 2,000 characters, so that no channel splits it. */
import { isHeld, isOpen, isOwnCall, type Address, type Message } from "../../mail/message.ts";
import { excerptOf, isFairlyMasked, showStoredCall, type Excerpt, type Mask } from "../../mail/text/call-text.ts";
import { endingOf } from "../../mail/text/ending.ts";
import { previewOf, visibleCode } from "../../mail/text/visible-text.ts";
import {
  alwaysCommand,
  offersAlways,
  REMEMBER_LABELS,
  rememberDoes,
  taskGrantLabel,
} from "../../operator/always-allow.ts";
import { count } from "../../operator/layout.ts";
import type { Asked } from "../../operator/lookup.ts";
import type { Button, Content } from "../channels/content.ts";
import { alwaysAllowDoes, askedFor, quote, whyHeld } from "./wording.ts";

const TEXT = { chars: 800, lines: 20 };
const CALL = { chars: 1200, lines: 30 };
/** What a post may have beside the notes on its call. */
const ROOM_CHARS = 1800;
const BACKGROUND = { chars: 250, lines: 6 };
const REQUEST_CHARS = 150;
const MAX_GROUPS = 3;
const MAX_NAMES_CHARS = 360;

export interface HoldFacts {
  /** The one message, or the copies of one send that were held. */
  copies: Message[];
  /** Who approved or denied each, by its id. */
  deciders: Record<string, string>;
  /** How many other holds "Always allow" would deliver. */
  others: number;
  /** When the first of them expires, in the owner's words for it. */
  expires?: string;
  /** Whether the text may appear in this chat. */
  showsText: boolean;
  /** For each of the sender's marks, where it came from. */
  marks?: string[];
  request?: Asked;
  /** The sessions that a call's task has reached since the call was held. */
  later?: Address[];
  /** In which ways a call can be remembered. */
  remember?: ("call" | "tool")[];
}

interface Body {
  lines: string[];
  isWhole: boolean;
  mayApprove: boolean;
}

/** `ledBy` is the message that led to a call. */
export function holdPost(facts: HoldFacts, text: string, mask: Mask, ledBy?: { id: string; text: string }): Content {
  const { copies, others, expires, later = [] } = facts;
  const { from, author, call } = copies[0]!;
  const held = copies.filter(isHeld);
  const [first] = held;
  const kind = call ? `call of ${quote(call.tool)}` : "message";
  const offer = call?.confined?.offer;
  // A call comes before the reason for asking about it.
  const why = call && first ? [`You are asked because ${whyHeld(first)}.`] : [];
  const head = [
    ...(facts.showsText || facts.request?.by === "owner" ? askedFor(facts.request, mask, REQUEST_CHARS) : []),
    `**${first ? `A ${kind} waits for you` : `A held ${kind}`}**`,
    `From ${quote(mask(from.name))}${author ? `, by its sub-agent ${quote(mask(author.name))}` : ""}`,
    ...(call?.confined?.subagent ? [`Made by the sub-agent ${quote(mask(call.confined.subagent))}`] : []),
    ...standings(facts, mask),
    "",
  ];
  const background = [...why, ...backgroundOf(facts, mask, ledBy), ""];
  const label = offer ? taskGrantLabel(offer.powers) : "Always allow";
  const remember = (offer && facts.remember) || [];
  const always = [
    ...(held.length === 1 && offersAlways(first!) ? [alwaysAllowDoes(first!, others, label, later)] : []),
    ...(remember.length > 0
      ? [
          `Remember ${rememberDoes(
            remember,
            offer!.pair.from.map((agent) => quote(agent)),
            quote(offer!.pair.to),
          )}`,
        ]
      : []),
  ];
  const foot = [
    ...(held.length === 1 ? [`To deny it with a note, type \`/peers deny ${first!.id} NOTE\`.`] : []),
    ...(first && expires ? [`It expires ${expires}.`] : []),
    `Id ${quote((first ?? copies[0]!).id, 100)}`,
  ];
  const room = ROOM_CHARS - [...head, ...background, ...always, ...foot].join("\n").length;
  const { lines: body, isWhole, mayApprove } = bodyOf(facts, text, room, mask);
  const choice = !first ? [] : mayApprove ? always : ["To approve it, read it whole."];
  const markdown = [...head, ...body, ...background, ...choice, ...foot].join("\n");
  const isExact = call !== undefined;
  if (!first) return { markdown, isExact };

  const [all, flag] = held.length > 1 ? [` all ${held.length}`, " --all"] : ["", ""];
  const buttons: Button[] = [
    ...(mayApprove ? [{ label: `Approve${all}`, command: `/peers approve ${first.id}${flag}`, decides: true }] : []),
    { label: `Deny${all}`, command: `/peers deny ${first.id}${flag}`, decides: true },
    ...(mayApprove && always.length > 0
      ? [{ label, command: alwaysCommand(first.id, call ? later.length : others), decides: true }]
      : []),
    ...(mayApprove ? remember : []).map((kind) => ({
      label: REMEMBER_LABELS[kind],
      command: `/peers approve ${first.id} --remember ${kind}`,
      decides: true,
    })),
    ...(call?.confined?.side && ledBy && facts.showsText
      ? [{ label: "Pass the message on", command: `/peers pass ${ledBy.id}` }]
      : []),
    ...(isWhole && mayApprove ? [] : [{ label: "Read it whole", command: `/peers show ${first.id}` }]),
  ];
  return { markdown, buttons, isExact };
}

/** For a channel that cannot edit a post: how the hold ended, without its text. */
export function endingPost(facts: HoldFacts, mask: Mask): Content {
  const { id, from, call } = facts.copies[0]!;
  const lines = [
    `The held ${call ? "call" : "message"} ${quote(id, 100)} from ${quote(mask(from.name))}`,
    ...standings(facts, mask),
  ];
  return { markdown: lines.join("\n"), silent: true };
}

/** For a hold whose own post may not have arrived. */
export function pointerPost({ id, call }: Message): Content {
  const markdown = `**A ${call ? "call" : "message"} is held**, and its post may not have reached you. Id ${quote(id, 100)}`;
  return { markdown, buttons: [{ label: "Read it whole", command: `/peers show ${id}` }] };
}

export function backlogPost(waiting: number): Content {
  if (waiting === 0) return { markdown: "No more held messages are waiting to be shown here." };
  return {
    markdown: `**Held, and not shown yet: ${count(waiting, "more message")}**\nEach time that you decide one, the next comes here.`,
    buttons: [{ label: "List all", command: "/peers held" }],
    silent: true,
  };
}

/** The receivers, grouped by how their copies stand. Those that still wait come first. */
function standings({ copies, deciders }: HoldFacts, mask: Mask): string[] {
  const ordered = copies.toSorted((a, b) => Number(isHeld(b)) - Number(isHeld(a)));
  const groups = [...Map.groupBy(ordered, (copy) => standingOf(copy, deciders[copy.id]))];
  const shown = groups.slice(0, MAX_GROUPS);
  const rest = groups.slice(MAX_GROUPS).flatMap(([, group]) => group).length;
  // A small group leaves the room that it does not need to the larger ones.
  const names = new Map<string, string>();
  for (const [standing, group] of shown.toSorted(([, a], [, b]) => a.length - b.length)) {
    const left = MAX_NAMES_CHARS - [...names.values()].join("").length;
    names.set(standing, namesOf(group, left / (shown.length - names.size), mask));
  }
  return [
    ...shown
      .flatMap(([standing]) => (isOwnCall(copies[0]!) ? standing : [`To ${names.get(standing)}`, standing]))
      .filter(Boolean),
    ...(rest > 0 ? [`For ${count(rest, "other receiver")}, see \`/peers held\` and \`/peers log\`.`] : []),
  ];
}

function namesOf(copies: Message[], room: number, mask: Mask): string {
  const names = copies.map(({ to }) => quote(mask(to.name)));
  const fitting = names.filter((_, index) => names.slice(0, index + 1).join(", ").length <= room);
  return fitting.join(", ") + (fitting.length < names.length ? ` and ${names.length - fitting.length} more` : "");
}

function standingOf(message: Message, decider?: string): string {
  const { status, reason, rule } = message;
  const by = decider && ` by ${quote(decider, 70)}`;
  if (isHeld(message)) return message.call ? "" : `Held because ${whyHeld(message)}.`;
  if (status === "denied") return `**Denied**${by ?? ""}.`;

  const passed = by
    ? `**Approved**${by}`
    : `**Let through** by ${reason === "trusted" ? "Always allow" : "the policy"}`;
  if (message.call && reason === "approved") return `${passed}.`;
  if (status === "delivered") return `${passed}, and delivered.`;
  if (status === "held") return `${passed}. The other gateway now holds it.`;
  if (isOpen(status)) return `${passed}. It is on its way.`;

  const cause = `it ${endingOf(message)}${rule && status === "refused" ? ` by rule ${quote(rule)}` : ""}`;
  if (message.call) return `**Not run**: ${cause}.`;
  return message.released ? `${passed}, but ${cause}.` : `**Not delivered**: ${cause}. Nobody decided.`;
}

function backgroundOf(
  { marks = [], showsText }: HoldFacts,
  mask: Mask,
  ledBy?: { id: string; text: string },
): string[] {
  const excerpt = (heading: string, whole: string, more: string): string[] => {
    const { text, omitted } = previewOf(mask(whole.trim(), BACKGROUND.chars), BACKGROUND.chars, BACKGROUND.lines);
    return ["", heading, visibleCode(text), ...(omitted > 0 ? [`For the rest, see \`${more}\`.`] : [])];
  };
  return [
    ...(ledBy && showsText ? excerpt("The message that led to it:", ledBy.text, `/peers show ${ledBy.id}`) : []),
    ...(marks.length > 0 ? excerpt("The sender is marked:", marks.join("\n"), "/peers marks") : []),
  ];
}

/** `room` is what the other lines leave for a call. */
function bodyOf({ copies, showsText }: HoldFacts, text: string, room: number, mask: Mask): Body {
  const { call, chars } = copies[0]!;
  if (!showsText) {
    const why = "because this chat's agent would read it";
    const lines = [`Its text (${count(chars, "character")}) is left out, ${why}. See \`/peers status\`.`];
    return { lines, isWhole: false, mayApprove: !call };
  }
  const callRoom = { ...CALL, chars: Math.max(0, Math.min(CALL.chars, room)) };
  const excerpt = call ? excerptOf(showStoredCall(call.tool, text), callRoom, mask) : excerptOfMessage(text, mask);
  const { omitted, isMasked, mayApprove } = excerpt;
  const lines = [
    visibleCode(excerpt.text),
    ...(omitted > 0 ? [`Left out: ${isMasked ? "about " : ""}${count(omitted, "more character")}.`] : []),
    ...(isMasked ? ["What looks like a credential is masked."] : []),
  ];
  return { lines, isWhole: lines.length === 1, mayApprove };
}

function excerptOfMessage(text: string, mask: Mask): Excerpt {
  const plain = previewOf(text, TEXT.chars, TEXT.lines);
  const masked = previewOf(mask(text.trim(), TEXT.chars), TEXT.chars, TEXT.lines);
  const isMasked = masked.text !== plain.text;
  return { text: masked.text, omitted: plain.omitted, isMasked, mayApprove: !isMasked || isFairlyMasked(text, mask) };
}
