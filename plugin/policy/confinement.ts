/** The terms on which a message is delivered to a side session. */
import table from "../../policies/powers.json" with { type: "json" };
import type { RuleDocument } from "../../schemas/policy.generated.d.ts";
import { fold, listOf, matcher } from "./pattern.ts";
import type { Power, Terms } from "./session.ts";

export const NOTHING_ALLOWED: Terms = { allow: [[]], copy: false };

const POWER_NAMES = Object.keys(table.tools);

/** The powers through which private text could leave. */
const LEAKING: Power[] = ["web", "send"];

export function termsOf({ allow, context }: RuleDocument): Terms {
  return { allow: [[...new Set(listOf(allow).map(fold))].sort()], copy: context === "copy" };
}

/**
 * Combines terms. A call must be allowed by all of them, and the receiver is copied only if all of them ask for that.
 */
export function allOf(...terms: Terms[]): Terms {
  const copy = terms.every((each) => each.copy);
  if (terms.some(({ allow }) => allow.some((list) => list.length === 0)))
    return copy ? { allow: [[]], copy } : NOTHING_ALLOWED;
  const lists = new Map<string, string[]>();
  for (const { allow } of terms) for (const list of allow) lists.set(list.join(), list);
  return { allow: [...lists.keys()].sort().map((key) => lists.get(key)!), copy };
}

/** Whether `terms` allow all that `other` allow. Where the names alone do not show it, the answer is no. */
export function isAsLoose(terms: Terms, other: Terms): boolean {
  return terms.allow.every((list) => other.allow.some((narrow) => narrow.every((name) => list.includes(name))));
}

/** Whether a call may run with no person asked. `exposed` says that the session has read the receiver's private text. */
export function allowsCall({ allow }: Terms, tool: string, powers: Power[], exposed: boolean): boolean {
  if (exposed && powers.some((power) => LEAKING.includes(power))) return false;
  return allow.every((list) => {
    const isNamed = matcher(list.filter((name) => !POWER_NAMES.includes(name)))(fold(tool));
    return isNamed || powers.every((power) => list.includes(power));
  });
}

/** Whether some call that could carry text away may run with no person asked. A tool's name is taken to be such a call. */
export function mayLeak({ allow }: Terms): boolean {
  return allow.every((list) => list.some((name) => LEAKING.includes(name as Power) || !POWER_NAMES.includes(name)));
}
