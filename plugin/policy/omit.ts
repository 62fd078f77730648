/** `omit` leaves out rules that earlier documents of the layer brought. */
import type { PolicyDocument, RuleDocument, TestDocument } from "../../schemas/policy.generated.d.ts";
import { show, suggest, type Diagnostic } from "./document/diagnostic.ts";
import type { Part } from "./gather.ts";
import { compileLayer, type Layer } from "./layer.ts";
import { mergeDocuments } from "./merge.ts";
import { failureOf } from "./own-tests.ts";
import { fold } from "./pattern.ts";

type Documents = readonly { value: PolicyDocument }[];

export function omittedRules(parts: Documents): RuleDocument[] {
  const omitted: RuleDocument[] = [];
  const later = new Set<string>();
  for (const { value } of parts.toReversed()) {
    if (later.size > 0) omitted.push(...(value.rules ?? []).filter(({ id }) => later.has(fold(id))));
    for (const id of value.omit ?? []) later.add(fold(id));
  }
  return omitted;
}

/** The layer's one document. */
export function withoutOmitted(parts: Documents): PolicyDocument {
  const [document, omitted] = [mergeDocuments(parts.map(({ value }) => value)), new Set(omittedRules(parts))];
  return omitted.size === 0 ? document : { ...document, rules: document.rules?.filter((rule) => !omitted.has(rule)) };
}

/** Whether a test that fails is left out with the rules: it was brought with them, and passes if they are put back. */
export function isOmittedTest(test: TestDocument, { name, parts }: Layer): boolean {
  const place = parts.findIndex(({ value }) => value.tests?.includes(test));
  if (!parts.slice(place + 1).some(({ value }) => value.omit)) return false;
  return !failureOf(test, compileLayer(name, mergeDocuments(parts.map(({ value }) => value))));
}

export function unknownOmissions(parts: Part[]): Diagnostic[] {
  return parts.flatMap(({ value: { omit = [] }, at }, place) => {
    const ids =
      omit.length > 0 ? parts.slice(0, place).flatMap(({ value }) => value.rules?.map(({ id }) => id) ?? []) : [];
    return omit.flatMap((id, index) =>
      ids.some((each) => fold(each) === fold(id))
        ? []
        : at(
            ["omit", index],
            `${show(id)} is no rule that extends brought; ${ids.length > 0 ? suggest(id, ids) : "remove it"}`,
          ),
    );
  });
}
