/** The plugin's lines in the system prompt. They depend on a session's tools alone, so that prompt caches still hit. */

const RULES = [
  "- A plain send brings no reply. To get one, set timeoutSeconds. A late reply comes as a message: do not poll or resend.",
  "- `held` means that a person must approve first. If they do, a reply that you asked for still comes, later.",
  "- Tell your user when their message is held, refused or failed, and pass on a reply that they wait for.",
];

/** The other tools need no more than their descriptions. */
export function guidanceFor(tools: string[]): string | undefined {
  if (!tools.includes("peers_send")) return undefined;
  const names = tools.includes("peers_list") ? " peers_list gives the names." : "";
  return ["## Other sessions", `- Message another session with peers_send, not sessions_send.${names}`, ...RULES].join(
    "\n",
  );
}
