/** Suggests rules from what people keep approving. It writes nothing. */
import type { RuleDocument } from "../../../schemas/policy.generated.d.ts";
import { showCall } from "../../mail/text/call-text.ts";
import { plainLine } from "../../mail/text/plain-text.ts";
import { canonical } from "../../policy/confinement.ts";
import { compileLayer, type Layer } from "../../policy/layer.ts";
import { listOf } from "../../policy/pattern.ts";
import { checkDraft, howToApply, writtenPolicy } from "../gateway-draft.ts";
import { count, oneLine } from "../layout.ts";
import { timeOf } from "../lookup.ts";
import { BadRequest, defineOperation } from "../operation.ts";
import { decidedSince, rulesAgainst, type Decided } from "../suggest/decisions.ts";
import { applied, splitOff, type RuleEdit } from "../suggest/rule-edits.ts";

const MIN_APPROVALS = 3;
const MAX_SUGGESTIONS = 10;
const CALL_CHARS = 300;

export interface Suggestion {
  /** In words, such as: You allowed this call 9 times. */
  why: string;
  count: number;
  /** The agents. */
  from: string;
  to: string;
  tool?: string;
  args?: object;
  /** The rules that it adds, in place of those that it names. */
  edit: RuleEdit;
  /** The whole policy with this change. */
  draft: string;
}

export const suggest = defineOperation({
  name: "suggest",
  scope: "operator.admin",
  summary: "Suggest rules from what people keep approving",

  async run({ mail }, { text: given, since = "30d" }) {
    const written = writtenPolicy(mail);
    const text = given ?? written.text;
    const { document, errors } = checkDraft(mail, written.name, text);
    if (!document) throw new BadRequest(`the policy has an error: ${errors[0]?.message}`);
    const layer = compileLayer("gateway", document);

    const decided = (await decidedSince(mail, timeOf(since, mail.host.now()))).filter(isBetweenAgents);
    const groups = [...Map.groupBy(decided, sameOf).values()]
      .filter((group) => group.every(({ isApproved }) => isApproved))
      .map((group) => group.filter(({ query }) => query.task?.by !== "stranger"))
      .filter((group) => group.length >= MIN_APPROVALS)
      .sort((a, b) => b.length - a.length);
    const suggestions = groups.values().flatMap((group): Suggestion[] => {
      const edit = editFor(layer, group);
      const draft = edit && applied(written.name, text, edit);
      // The policy's own tests may forbid it.
      return edit && checkDraft(mail, written.name, draft!).document
        ? [{ ...describe(group), edit, draft: draft! }]
        : [];
    });
    return { suggestions: suggestions.take(MAX_SUGGESTIONS).toArray(), steps: howToApply(mail) };
  },

  render({ suggestions, steps }, { chat }) {
    if (suggestions.length === 0) return [`Nothing was approved ${MIN_APPROVALS} times that a rule could allow.`];
    if (chat) return [...suggestions.map(({ why }) => why), "", "For the rules, see the Peers page or a terminal."];
    return [
      ...suggestions.flatMap(({ why, draft }) => [
        why,
        "This policy would allow that:",
        "",
        ...draft.split("\n").map((line) => `  ${line}`),
      ]),
      "To see what else a policy would change, save it and run openclaw peers replay FILE.",
      ...steps.flatMap(({ text, command }) => (command ? [text, `  ${command}`] : text)),
    ];
  },
});

/** A rule can name only this gateway's agents for sure. */
function isBetweenAgents({ query: { from, to } }: Decided): boolean {
  return from.agent !== undefined && !from.gateway && !to.gateway;
}

function sameOf({ query: { from, to }, message, args }: Decided): string {
  return canonical([from.agent, to.agent, message.call?.tool, args]);
}

/** It gives nothing if the draft lets them through already. */
function editFor(layer: Layer, group: Decided[]): RuleEdit | undefined {
  const [{ query, message, args }] = group as [Decided];
  const [from, to, tool] = [query.from.agent!, query.to.agent, message.call?.tool];
  const rules = [...new Set(group.flatMap((decided) => rulesAgainst(layer, decided)))].map(({ document }) => document);
  const changesTo = (rule: RuleDocument): Partial<RuleDocument> =>
    tool
      ? { allow: [...listOf(rule.allow), { tool, args }] as RuleDocument["allow"] }
      : { inbound: "accept", expires: undefined };
  if (rules.length > 0 && (!tool || rules.every(({ inbound }) => inbound === "confine")))
    return {
      replaced: rules.map(({ id }) => id),
      added: rules.flatMap((rule) => splitOff(rule, from, to, changesTo(rule))),
    };

  const id = `accept-${from}-to-${to}`;
  const isByClass = !tool && group.every((decided) => decided.heldFor === "class");
  if (!isByClass || layer.document.rules?.some((rule) => rule.id === id)) return undefined;
  return {
    replaced: [],
    added: [
      { id, from: { agent: from }, to: { agent: to }, task: { by: ["owner", "job"] }, inbound: "accept", yields: true },
    ],
  };
}

function describe(group: Decided[]): Omit<Suggestion, "edit" | "draft"> {
  const [{ query, message, args }] = group as [Decided];
  const [from, to, tool] = [query.from.agent!, query.to.agent, message.call?.tool];
  const pair = `from ${oneLine(from)} to ${oneLine(to)}`;
  const why = tool
    ? `You allowed this call ${count(group.length, "time")} for mail ${pair}: ${oneLine(tool)}, ${plainLine(showCall(tool, args!).text, CALL_CHARS)}`
    : `You approved ${count(group.length, "message")} ${pair}, and denied none.`;
  return { why, count: group.length, from, to, tool, args };
}
