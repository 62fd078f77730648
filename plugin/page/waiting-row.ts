/** A row of the Waiting view: how it stands in words, and how the keyboard moves among rows. */
import { powersInWords } from "../operator/always-allow.ts";
import { count, grounds, oneLine } from "../operator/layout.ts";
import type { Approved } from "../operator/operations/decide.ts";
import type { Ending } from "../operator/queries/outcomes.ts";
import type { Hold } from "./hold.ts";

export interface Row {
  hold: Hold;
  /** What this page learnt when it decided the hold. */
  result?: string;
  gone?: boolean;
  ending?: Ending;
  /** The whole message that led to a call. */
  cause?: string;
}

const OUTCOMES = { ran: "ran", failed: "failed", unknown: "may have run", "not-run": "did not run" };

/** In a word or two. It gives nothing while the hold waits. */
export function endOf({ result, gone, ending }: Row): string | undefined {
  if (!ending) return result ?? (gone ? "no longer waiting" : undefined);
  const { status, by, outcome } = ending;
  if (outcome) return OUTCOMES[outcome];
  return ["queued", "delivered", "handed-off"].includes(status) ? (by ? "approved" : "let through") : status;
}

/** The same, with who decided. */
export function storyOfEnd(row: Row): string | undefined {
  const { by, outcome } = row.ending ?? {};
  const decider = by ? ` by ${oneLine(by)}` : "";
  return outcome ? `approved${decider}, and it ${endOf(row)}` : endOf(row) && endOf(row) + decider;
}

/** Each word of the filter can be in any part of the hold. */
export function matches({ hold }: Row, filter: string): boolean {
  const parts = [
    hold.id,
    hold.fromName,
    hold.toName,
    hold.from,
    hold.to,
    hold.tool,
    grounds(hold),
    hold.text,
    hold.request?.text,
  ];
  const all = parts.join("\n").toLowerCase();
  return filter
    .toLowerCase()
    .split(/\s+/)
    .every((word) => all.includes(word));
}

export function subjectOf({ id, tool, fromName, toName }: Hold): string {
  return `the ${tool ? `${oneLine(tool)} call` : "message"} ${id} from ${oneLine(fromName)} to ${oneLine(toName)}`;
}

export function sentenceOf(row: Row, { decided, always, released, powers, remembered }: Approved): string {
  if (!decided) return `Nothing changed: ${subjectOf(row.hold)} was already ${storyOfEnd(row)}.`;
  return [
    `You ${row.result} ${subjectOf(row.hold)}.`,
    always && `Always allowed, which released ${count(released.length, "other message")}.`,
    powers && `Its task may now use ${powersInWords(powers)} unasked.`,
    remembered && "It is remembered for 30 days.",
  ]
    .filter(Boolean)
    .join(" ");
}

/** The list is one stop for the Tab key. Up and down move among rows, and left and right between a row's controls. */
export function moveAmongRows(event: KeyboardEvent): void {
  const [list, control] = [event.currentTarget as HTMLElement, event.target as HTMLElement];
  const alike = [...list.querySelectorAll<HTMLElement>(`.peers-row > ${control.localName}`)];
  const place = alike.indexOf(control);
  const next = {
    ArrowUp: alike[place - 1],
    ArrowDown: alike[place + 1],
    Home: alike[0],
    End: alike.at(-1),
    ArrowLeft: control.parentElement!.querySelector("input"),
    ArrowRight: control.parentElement!.querySelector("button"),
  }[event.key];
  if (!next || place < 0) return;
  event.preventDefault();
  next.focus();
  if (next.localName === "button" && control.localName === "button") next.click();
}
