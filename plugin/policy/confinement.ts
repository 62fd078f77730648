/** The terms on which a message is confined: in a side session, or in its receiver itself. */
import table from "../../policies/powers.json" with { type: "json" };
import type { RuleDocument } from "../../schemas/policy.generated.d.ts";
import { fold, listOf, matcher } from "./pattern.ts";
import type { Power, Terms } from "./session.ts";

export const NOTHING_ALLOWED: Terms = { allow: [[]], copy: false };

const POWER_NAMES = Object.keys(table.tools);

/** The powers through which private text could leave. */
const LEAKING: Power[] = ["web", "send"];

/** These arguments of a command change nothing that runs. */
const NEUTRAL_ARGUMENTS = ["title", "yieldMs", "timeoutSeconds"];

export function termsOf({ allow, context }: RuleDocument): Terms {
  const entries = listOf(allow).map((entry) =>
    typeof entry === "string" ? fold(entry) : exactly(entry.tool, entry.args),
  );
  return { allow: [[...new Set(entries)].sort()], copy: context === "copy", ...(context === "own" && { own: true }) };
}

/** A call must be allowed by all of the terms. A new side session is stricter than a copy, and a copy than the receiver. */
export function allOf(...terms: Terms[]): Terms {
  const isOwn = terms.length > 0 && terms.every((each) => each.own);
  const copy = !isOwn && terms.every((each) => each.copy || each.own);
  const lists = new Map<string, string[]>();
  for (const { allow } of terms) for (const list of allow) lists.set(list.join(), list);
  const allow = lists.has("") ? [[]] : [...lists.keys()].sort().map((key) => lists.get(key)!);
  return { allow, copy, ...(isOwn && { own: true }) };
}

export function inPlace({ allow }: Terms): Terms {
  return { allow, copy: false, own: true };
}

export function contextOf({ own, copy }: Terms): NonNullable<RuleDocument["context"]> {
  return own ? "own" : copy ? "copy" : "none";
}

/** JSON that is the same for equal values. */
export function canonical(value: unknown): string {
  return JSON.stringify(value, (_key, part: unknown) =>
    part && typeof part === "object" && !Array.isArray(part)
      ? Object.fromEntries(Object.entries(part).sort(([a], [b]) => (a < b ? -1 : 1)))
      : part,
  );
}

function exactly(tool: string, args: object): string {
  const isNeutral = (name: string): boolean => fold(tool) === "exec" && NEUTRAL_ARGUMENTS.includes(name);
  return canonical({
    tool: fold(tool),
    with: Object.fromEntries(Object.entries(args).filter(([name]) => !isNeutral(name))),
  });
}

function isExact(entry: string): boolean {
  return entry.startsWith("{");
}

/** Whether `terms` allow all that `other` allow. Where the names alone do not show it, the answer is no. */
export function isAsLoose(terms: Terms, other: Terms): boolean {
  return terms.allow.every((list) => other.allow.some((narrow) => narrow.every((name) => list.includes(name))));
}

/**
 * Whether a call may run with no person asked. `exposed` says that the session has read the receiver's private text,
 * which only an exact call cannot carry away.
 */
export function allowsCall({ allow }: Terms, tool: string, powers: Power[], exposed: boolean, args?: object): boolean {
  const couldLeak = exposed && powers.some((power) => LEAKING.includes(power));
  return allow.every((list) => {
    if (args && list.some(isExact) && list.includes(exactly(tool, args))) return true;
    const isNamed = matcher(list.filter((name) => !POWER_NAMES.includes(name) && !isExact(name)))(fold(tool));
    return !couldLeak && (isNamed || powers.every((power) => list.includes(power)));
  });
}

/** Whether some call that could carry text away may run with no person asked. A tool's name is taken to be such a call. */
export function mayLeak({ allow }: Terms): boolean {
  return allow.every((list) =>
    list.some((name) => LEAKING.includes(name as Power) || !(POWER_NAMES.includes(name) || isExact(name))),
  );
}
