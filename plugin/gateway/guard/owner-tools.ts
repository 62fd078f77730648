/** The tools that the gateway gives only to an owner's turn. Its SDK does not export the list, so a test pins it. */
export const OWNER_ONLY_TOOLS: readonly string[] = [
  "automations",
  "gateway",
  "plugins",
  "sessions",
  "screen",
  "terminal",
  "portal",
  "conversations_list",
  "conversations_send",
  "conversations_turn",
  "nodes",
  "computer",
  "mobile_ui",
  "openclaw",
];
