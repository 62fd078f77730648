/** Finds the rules that never decide, because a stricter one matches whatever they match. */
import type { RuleDocument, SelectorDocument } from "../../schemas/policy.generated.d.ts";
import { show, type Diagnostic } from "./document/diagnostic.ts";
import type { Part } from "./gather.ts";
import { fold, listOf, matcher } from "./pattern.ts";
import type { RuleInput, Rule, RuleSet } from "./rules.ts";
import { FIELDS, isLocalOnly, type Facts } from "./selector.ts";

export function overriddenRules(parts: Part[], rules: RuleSet): Diagnostic[] {
  return parts.flatMap(({ value, at }) =>
    (value.rules ?? []).flatMap((rule, index) => {
      const stricter = overriderOf(rule, rules);
      if (!stricter) return [];
      const cause = `${show(stricter.id)} matches the same messages and says ${stricter.inbound}`;
      return at(
        ["rules", index, "id"],
        `the rule ${show(rule.id)} never decides, because ${cause}; narrow that rule or remove this one`,
      );
    }),
  );
}

/**
 * Any rule that covers this rule also matches a sample message for it, so the index leaves only a few rules to compare.
 */
function overriderOf(rule: RuleDocument, rules: RuleSet): RuleDocument | undefined {
  const route = exampleOf(rule);
  const passes = (other: Rule) => other.matches(route) && covers(other.document, rule);
  return rules.findStricter(rule.inbound, route, passes)?.document;
}

function exampleOf({ from, to, via, gains, answer = false, sameProject = false }: RuleDocument): RuleInput {
  const facts = (selector: SelectorDocument = {}, gained?: RuleDocument["gains"]): Facts => ({
    ...Object.fromEntries(FIELDS.map((field) => [field, listOf(selector[field]).map(fold)[0]])),
    powers: [...listOf(selector.power), ...listOf(gained)],
    marks: listOf(selector.mark).map(fold),
  });
  return {
    from: facts(from),
    to: facts(to, gains),
    via: [facts(from), facts(via)],
    answer,
    sameProject: () => sameProject,
  };
}

function covers(wide: RuleDocument, narrow: RuleDocument): boolean {
  return (
    (wide.answer === undefined || wide.answer === narrow.answer) &&
    (wide.sameProject === undefined || wide.sameProject === narrow.sameProject) &&
    includesAll(wide.gains, narrow.gains) &&
    selectsAll(wide.from, narrow.from) &&
    selectsAll(wide.to, narrow.to) &&
    (selectsAll(wide.via, narrow.via) || selectsAll(wide.via, narrow.from))
  );
}

function selectsAll(wide: SelectorDocument = {}, narrow: SelectorDocument = {}): boolean {
  if (isLocalOnly(wide) && !isLocalOnly(narrow)) return false;
  return [...FIELDS, "power" as const, "mark" as const].every((field) => includesAll(wide[field], narrow[field]));
}

/** A pattern that matches another pattern's text, stars and all, matches all that the other does. */
function includesAll(wide?: string | string[], narrow?: string | string[]): boolean {
  if (wide === undefined) return true;
  const matches = matcher(listOf(wide));
  return narrow !== undefined && listOf(narrow).map(fold).every(matches);
}
