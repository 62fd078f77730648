/** Warnings about what is valid but has no effect. */
import type { RuleDocument, ToolsDocument } from "../../schemas/policy.generated.d.ts";
import definition from "../../schemas/policy.schema.json" with { type: "json" };
import { show, suggest, type Diagnostic, type Path } from "./document/diagnostic.ts";
import type { Part } from "./gather.ts";
import { fold, listOf, matcher } from "./pattern.ts";
import { isListed, LISTED_TOOLS, POWERS } from "./powers.ts";
import { GOVERNED_TOOLS, TOOL_SHORTHANDS, toolsNamed } from "./tool-names.ts";

type Finding = [Path, string];

const TOOL_NAMES = [...GOVERNED_TOOLS, ...Object.keys(TOOL_SHORTHANDS)];
const ALLOWABLE = [...POWERS, ...LISTED_TOOLS];
const CHOICES = definition.definitions.sample.properties;

export function lint({ value, at }: Part): Diagnostic[] {
  const agents = Object.entries(value.agents ?? {});
  const findings = [
    ...(["tools", "permissions", "subagents"] as const).flatMap((key) => unknownTools(value[key], [key])),
    ...agents.flatMap(([id, { tools }]) => unknownTools(tools, ["agents", id, "tools"])),
    ...(value.rules ?? []).flatMap((rule, index) => idleParts(rule, ["rules", index], Object.keys(value.powers ?? {}))),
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

/** `declared` are the tools whose powers the document gives. */
function idleParts(rule: RuleDocument, path: Path, declared: string[]): Finding[] {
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
  listOf(rule.allow).forEach((entry, index) => {
    const name = fold(typeof entry === "string" ? entry : entry.tool);
    // An MCP server's tool has its server's name in front, and no table lists it.
    const isKnown =
      isListed(name) || name.includes("__") || (typeof entry === "string" && ALLOWABLE.some(matcher([name])));
    if (!isKnown && !declared.some((pattern) => matcher([pattern])(name)))
      findings.push([
        [...path, "allow", index],
        `${show(name)} names no power and no tool that the plugin knows; ${suggest(name, ALLOWABLE)}`,
      ]);
  });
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

/** Names of agents that a gateway with these agents does not have. */
export function unknownAgents({ value, at }: Part, agents: string[]): Diagnostic[] {
  const advice = (name: string): string => `the config has no agent ${show(name)}; ${suggest(name, agents)}`;
  const isUnknown = (pattern: string): boolean => !agents.some(matcher([pattern]));
  const inRules = (value.rules ?? []).flatMap((rule, index) =>
    (["from", "to", "via"] as const).flatMap((side) =>
      [rule[side] ?? {}, ...listOf(rule[side]?.not)]
        .flatMap(({ agent, gateway = rule[side]?.gateway }) => (gateway ? [] : listOf(agent).filter(isUnknown)))
        .map((name) => at(["rules", index, side], advice(name))),
    ),
  );
  const ids = Object.keys(value.agents ?? {}).filter(isUnknown);
  return [...ids.map((id) => at(["agents", id], advice(id), "key")), ...inRules];
}
