/** Finds the rules that never decide: they match nothing, or a stricter one matches whatever they match. */
import type { RuleDocument, SelectorDocument } from "../../schemas/policy.generated.d.ts";
import { show, type Diagnostic } from "./document/diagnostic.ts";
import type { Part } from "./gather.ts";
import { omittedRules } from "./omit.ts";
import { fold, listOf, matcher } from "./pattern.ts";
import type { Rule, RuleInput, RuleSet } from "./rules.ts";
import { FIELDS, isLocalOnly, type Facts } from "./selector.ts";

export function overriddenRules(parts: Part[], rules: RuleSet): Diagnostic[] {
  const omitted = omittedRules(parts);
  return parts.flatMap(({ value, at }) =>
    (value.rules ?? []).flatMap((rule, index) => {
      const empty = (["from", "to", "via"] as const).find((side) => leavesOutAll(rule[side]));
      if (empty)
        return at(
          ["rules", index, empty, "not"],
          `the rule ${show(rule.id)} never decides, because this leaves out all that ${empty} selects`,
        );
      const stricter = overriderOf(rule, rules);
      if (!stricter || omitted.includes(rule)) return [];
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

function exampleOf({ from, to, via, task, gains, answer = false, sameProject = false }: RuleDocument): RuleInput {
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
    task: { by: listOf(task?.by)[0] ?? "owner", marks: listOf(task?.mark).map(fold) },
    sameProject: () => sameProject,
  };
}

function leavesOutAll(selector: SelectorDocument = {}): boolean {
  return listOf(selector.not).some((leftOut) => selectsAll(leftOut, selector));
}

function covers(wide: RuleDocument, narrow: RuleDocument): boolean {
  return (
    (wide.answer === undefined || wide.answer === narrow.answer) &&
    (wide.sameProject === undefined || wide.sameProject === narrow.sameProject) &&
    includesAll(wide.gains, narrow.gains) &&
    includesAll(wide.task?.by, narrow.task?.by) &&
    includesAll(wide.task?.mark, narrow.task?.mark) &&
    selectsAll(wide.from, narrow.from) &&
    selectsAll(wide.to, narrow.to) &&
    (selectsAll(wide.via, narrow.via) || selectsAll(wide.via, narrow.from))
  );
}

function selectsAll(wide: SelectorDocument = {}, narrow: SelectorDocument = {}): boolean {
  if (isLocalOnly(wide) && !isLocalOnly(narrow)) return false;
  const isLeftOut = (some: SelectorDocument): boolean => listOf(narrow.not).some((other) => selectsAll(other, some));
  if (!listOf(wide.not).every(isLeftOut)) return false;
  return [...FIELDS, "power" as const, "mark" as const].every((field) => includesAll(wide[field], narrow[field]));
}

/** A pattern that matches another pattern's text, stars and all, matches all that the other does. */
function includesAll(wide?: string | string[], narrow?: string | string[]): boolean {
  if (wide === undefined) return true;
  const matches = matcher(listOf(wide));
  return narrow !== undefined && listOf(narrow).map(fold).every(matches);
}
