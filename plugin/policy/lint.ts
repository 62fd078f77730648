/** Warnings about what is valid but has no effect. */
import type { RuleDocument, ToolsDocument } from "../../schemas/policy.generated.d.ts";
import definition from "../../schemas/policy.schema.json" with { type: "json" };
import { show, suggest, type Diagnostic, type Path } from "./document/diagnostic.ts";
import type { Part } from "./gather.ts";
import { listOf, matcher } from "./pattern.ts";
import { GOVERNED_TOOLS, TOOL_SHORTHANDS, toolsNamed } from "./tool-names.ts";

type Finding = [Path, string];

const TOOL_NAMES = [...GOVERNED_TOOLS, ...Object.keys(TOOL_SHORTHANDS)];
const CHOICES = definition.definitions.sample.properties;

export function lint({ value, at }: Part): Diagnostic[] {
  const agents = Object.entries(value.agents ?? {});
  const findings = [
    ...(["tools", "permissions", "subagents"] as const).flatMap((key) => unknownTools(value[key], [key])),
    ...agents.flatMap(([id, { tools }]) => unknownTools(tools, ["agents", id, "tools"])),
    ...(value.rules ?? []).flatMap((rule, index) => idleParts(rule, ["rules", index])),
  ];
  const patterns = agents
    .filter(([id]) => id.includes("*"))
    .map(([id]) => at(["agents", id], `${show(id)} is not an agent's id; patterns work only in rules`, "key"));
  return [...findings.map(([path, message]) => at(path, message)), ...patterns];
}

function unknownTools(tools: ToolsDocument | undefined, path: Path): Finding[] {
  return (["alsoAllow", "allow", "deny"] as const).flatMap((list) =>
    (tools?.[list] ?? []).flatMap((name, index): Finding[] => {
      if (toolsNamed([name]).length > 0) return [];
      return [
        [[...path, list, index], `${show(name)} names no tool that policy governs; ${suggest(name, TOOL_NAMES)}`],
      ];
    }),
  );
}

function idleParts(rule: RuleDocument, path: Path): Finding[] {
  const findings: Finding[] = [];
  if (rule.expires && rule.inbound !== "hold")
    findings.push([[...path, "expires"], "expires has no effect unless inbound is hold"]);
  for (const [key, needs] of [
    ["allow", "confine"],
    ["context", "confine"],
    ["yields", "accept"],
  ] as const) {
    if (rule[key] !== undefined && rule.inbound !== needs)
      findings.push([[...path, key], `${key} has no effect unless inbound is ${needs}`]);
  }
  for (const side of ["from", "to", "via"] as const) {
    for (const field of ["kind", "class"] as const) {
      const choices = CHOICES[field].enum;
      listOf(rule[side]?.[field]).forEach((pattern, index) => {
        if (choices.some(matcher([pattern]))) return;
        findings.push([
          [...path, side, field, index],
          `${show(pattern)} matches no ${field}; ${suggest(pattern, choices)}`,
        ]);
      });
    }
  }
  return findings;
}
