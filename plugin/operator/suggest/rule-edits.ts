/** Changes a draft for one sending and one receiving agent, and for nobody else. */
import JSON5 from "json5";
import { isMap, isSeq, parseDocument, stringify, visit, type Document } from "yaml";
import type { RuleDocument, SelectorDocument } from "../../../schemas/policy.generated.d.ts";
import { listOf } from "../../policy/pattern.ts";

export interface RuleEdit {
  /** The ids of the rules that go. */
  replaced: string[];
  added: RuleDocument[];
}

/**
 * Of all rules that match a message the strictest counts, so no added rule could loosen this one. It is split into the
 * part for other senders, for this sender's other receivers, for strangers' tasks, and the part that changes.
 */
export function splitOff(rule: RuleDocument, from: string, to: string, changes: Partial<RuleDocument>): RuleDocument[] {
  const only = (selector: SelectorDocument | undefined, agent: string): SelectorDocument => ({ ...selector, agent });
  const allBut = (selector: SelectorDocument | undefined, agent: string): SelectorDocument => ({
    ...selector,
    not: [...listOf(selector?.not), { agent }] as SelectorDocument["not"],
  });
  const [isFrom, isTo] = [rule.from?.agent === from, rule.to?.agent === to];
  const own = { ...rule, from: only(rule.from, from) };
  const pair = { ...own, to: only(rule.to, to) };
  const askers = listOf(rule.task?.by ?? ["owner", "job", "stranger"]);
  const by = askers.filter((asker) => asker !== "stranger") as ["owner"];
  const parts = [
    ...(isFrom ? [] : [{ ...rule, from: allBut(rule.from, from) }]),
    ...(isTo ? [] : [{ ...own, id: `${rule.id}-from-${from}`, to: allBut(rule.to, to) }]),
    ...(by.length < askers.length
      ? [{ ...pair, id: `${rule.id}-${from}-to-${to}-strangers`, task: { ...rule.task, by: "stranger" as const } }]
      : []),
    { ...pair, id: `${rule.id}-${from}-to-${to}`, task: { ...rule.task, by }, ...changes },
  ];
  return parts.with(0, { ...parts[0]!, id: rule.id });
}

/** A YAML draft without aliases keeps its comments. A rule that the draft does not have itself came by `extends`, and is omitted. */
export function applied(name: string, text: string, { replaced, added }: RuleEdit): string {
  const isJson = /\.json5?$/i.test(name);
  let draft: Document = parseDocument(isJson ? stringify(JSON5.parse(text)) : text);
  // The rule that goes could hold an anchor.
  let hasAlias = false;
  visit(draft, { Alias: () => void (hasAlias = true) });
  if (hasAlias) draft = parseDocument(stringify(draft.toJS(), { aliasDuplicateObjects: false }));
  if (!isMap(draft.contents)) draft.contents = draft.createNode({});
  const append = (key: string, value: unknown): void => {
    if (!isSeq(draft.get(key))) draft.set(key, draft.createNode([]));
    draft.addIn([key], draft.createNode(value, { aliasDuplicateObjects: false }));
  };
  for (const id of replaced) {
    const place = (draft.toJS() as { rules?: RuleDocument[] }).rules?.findIndex((rule) => rule.id === id) ?? -1;
    if (place < 0) append("omit", id);
    else draft.deleteIn(["rules", place]);
  }
  for (const rule of added) append("rules", rule);
  return isJson ? `${JSON.stringify(draft.toJS(), undefined, 2)}\n` : draft.toString({ lineWidth: 0 });
}
