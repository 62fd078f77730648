/** The tools that policy governs, and the ways to name them. */
import table from "../../policies/tools.json" with { type: "json" };
import type { ToolsDocument } from "../../schemas/policy.generated.d.ts";
import { fold, matcher } from "./pattern.ts";

export const GOVERNED_TOOLS: readonly string[] = Object.values(table.groups).flat();
export const TOOL_SHORTHANDS: Record<string, string[]> = { ...table.groups, ...table.spellings };

const shorthands = new Map(Object.entries(TOOL_SHORTHANDS).map(([name, tools]) => [fold(name), tools]));

/** The governed tools that a list of names, patterns, groups and other spellings stands for. */
export function toolsNamed(names: readonly string[] = []): string[] {
  return GOVERNED_TOOLS.filter(matcher(names.flatMap((name) => shorthands.get(fold(name)) ?? name)));
}

/** The same settings with short lists, so that long ones are not gone through again for each agent. */
export function withToolsNamed({ profile, alsoAllow, allow, deny }: ToolsDocument): ToolsDocument {
  return { profile, alsoAllow: toolsNamed(alsoAllow), allow: allow && toolsNamed(allow), deny: toolsNamed(deny) };
}

/** For each tool that these settings take away, the reason. */
export function toolsWithheld({ profile = "full", alsoAllow = [], allow = ["*"], deny }: ToolsDocument = {}): Map<
  string,
  string
> {
  const offered = toolsNamed([...table.profiles[profile], ...alsoAllow]);
  const allowed = toolsNamed(allow);
  const denied = toolsNamed(deny);
  const reasons = new Map<string, string>();
  for (const tool of GOVERNED_TOOLS) {
    if (denied.includes(tool)) reasons.set(tool, `denies ${tool}`);
    else if (!allowed.includes(tool)) reasons.set(tool, `leaves ${tool} out of its allow list`);
    else if (!offered.includes(tool)) reasons.set(tool, `sets the ${profile} profile, which lacks ${tool}`);
  }
  return reasons;
}
