/** From a layer's source to its compiled form, or to all that is wrong with it. */
import type { PolicyDocument } from "../../schemas/policy.generated.d.ts";
import { messageOf, show, type Diagnostic } from "./document/diagnostic.ts";
import { MAX_MESSAGES } from "./document/syntax.ts";
import { gather, type Gathered, type Part } from "./gather.ts";
import { compileLayer, type Layer } from "./layer.ts";
import { lint } from "./lint.ts";
import { isOmittedTest, omittedRules, unknownOmissions, withoutOmitted } from "./omit.ts";
import { failureOf } from "./own-tests.ts";
import { fold } from "./pattern.ts";
import type { LayerName } from "./policy.ts";
import type { Source } from "./sources.ts";
import type { Watch } from "./watch.ts";

export const MAX_RULES = 20_000;

export interface Loaded extends Gathered {
  ignoredOverride?: string;
  /** Set when there are no problems. */
  valid?: { document: PolicyDocument; layer: Layer };
}

/** Never throws. */
export function loadLayer(name: LayerName, source: Source, watch: Watch): Loaded {
  try {
    const { origins, warnings = [], ignoredOverride } = source(watch);
    const gathered = gather(name, origins, watch);
    const { problems, valid } = build(name, gathered);
    return {
      ...gathered,
      valid,
      problems: problems.slice(0, MAX_MESSAGES),
      warnings: [
        ...warnings,
        ...gathered.warnings,
        ...gathered.parts.flatMap(lint),
        ...unknownOmissions(gathered.parts),
        ...(origins.length > 1 ? observingAll(gathered.parts) : []),
      ].slice(0, MAX_MESSAGES),
      ignoredOverride,
    };
  } catch (error) {
    watch.retry();
    const problem = { file: `${name} policy`, message: `it cannot be read: ${messageOf(error)}` };
    return { parts: [], files: [], problems: [problem], warnings: [] };
  }
}

function build(name: LayerName, { parts, problems: unread }: Gathered): Pick<Loaded, "problems" | "valid"> {
  const problems = [...unread, ...ruleProblems(parts), ...parts.flatMap(agentProblems)];
  if (problems.length > 0) return { problems };
  const document = withoutOmitted(parts);
  const layer = compileLayer(
    name,
    document,
    parts.map(({ file, value }) => ({ file, value })),
  );
  const failures = parts.flatMap(({ value, at }) =>
    (value.tests ?? []).flatMap((test, index) => {
      const failure = failureOf(test, layer);
      return failure && !isOmittedTest(test, layer) ? [at(["tests", index, "expect"], failure)] : [];
    }),
  );
  if (failures.length > 0) return { problems: failures };
  const isOmitting = parts.some(({ value }) => value.omit);
  const kept = isOmitting
    ? { ...document, tests: document.tests?.filter((test) => !failureOf(test, layer)) }
    : document;
  return { problems, valid: { document: kept, layer } };
}

/**
 * Warns that `observe` in one file covers the whole layer. A trial file would otherwise switch off the others
 * unnoticed.
 */
function observingAll(parts: Part[]): Diagnostic[] {
  const last = parts.findLast(({ value }) => value.enforcement);
  if (last?.value.enforcement !== "observe") return [];
  return [last.at(["enforcement"], "observe covers the whole layer, so none of its other files is enforced either")];
}

function ruleProblems(parts: Part[]): Diagnostic[] {
  const problems: Diagnostic[] = [];
  const ids = new Set<string>();
  const omitted = new Set(omittedRules(parts));
  for (const { value, at } of parts) {
    for (const [index, rule] of (value.rules ?? []).entries()) {
      if (omitted.has(rule)) continue;
      const { id } = rule;
      if (ids.size === MAX_RULES) {
        return [
          ...problems,
          at(["rules", index], `the layer has more than ${MAX_RULES} rules; join some with lists or patterns`),
        ];
      }
      if (ids.has(id))
        problems.push(at(["rules", index, "id"], `another rule of this layer has the id ${show(id)}; rename one`));
      ids.add(id);
    }
  }
  return problems;
}

function agentProblems({ value, at }: Part): Diagnostic[] {
  const seen = new Set<string>();
  return Object.keys(value.agents ?? {}).flatMap((id) => {
    const repeated = seen.has(fold(id));
    seen.add(fold(id));
    return repeated
      ? [at(["agents", id], `the agent ${show(id)} is given twice, as letter case is ignored; keep one`, "key")]
      : [];
  });
}
