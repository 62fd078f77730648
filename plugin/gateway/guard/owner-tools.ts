import table from "../../../policies/powers.json" with { type: "json" };

/** The tools that the gateway gives only to an owner's turn. Its SDK does not export the list, so a test pins it. */
export const OWNER_ONLY_TOOLS: readonly string[] = table.ownerOnly;

/** Those that its plugins and later releases add. */
export const LATER_OWNER_ONLY_TOOLS: readonly string[] = [
  ...["intent", "sessions_create", "session_project", "codex_threads", "codex_plugins", "codex_endpoint_probe"],
  ...["codex_session_send", "codex_session_read", "codex_session_interrupt", "codex_sessions_list"],
];

export function isOwnerOnly(tool: string): boolean {
  return OWNER_ONLY_TOOLS.includes(tool) || LATER_OWNER_ONLY_TOOLS.includes(tool);
}
