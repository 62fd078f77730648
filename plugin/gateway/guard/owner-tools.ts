import table from "../../../policies/powers.json" with { type: "json" };

/** The tools that the gateway gives only to an owner's turn. Its SDK does not export the list, so a test pins it. */
export const OWNER_ONLY_TOOLS: readonly string[] = table.ownerOnly;

/** Those that later releases add. */
export const LATER_OWNER_ONLY_TOOLS: readonly string[] = ["intent", "sessions_create"];

export function isOwnerOnly(tool: string): boolean {
  return OWNER_ONLY_TOOLS.includes(tool) || LATER_OWNER_ONLY_TOOLS.includes(tool);
}
