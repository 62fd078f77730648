/** The runtimes whose own tools pass the plugin's guard, and what those tools let a session do. */
import { agentOf } from "./config.ts";
import { execHostOf, execModeOf, NO_APPROVALS } from "./exec.ts";
import { OWN_HARNESS, type ConfiguredSession } from "./session.ts";
import { allows, isProfile, listsOf } from "./tools.ts";

type Model = ConfiguredSession["models"][number];

export const CLAUDE = "claude-cli";
export const CODEX = "codex";
/** The providers whose models the gateway runs on Codex. */
export const CODEX_PROVIDERS = ["openai", CODEX];

/** How long a call may wait for a person before its runtime would give up on it. */
const CALL_WAIT_MS: Record<string, number> = {
  // The gateway aborts a turn whose tool is silent for 900 s.
  [OWN_HARNESS]: 540_000,
  // Some releases of Claude Code end a hook, or a call to an MCP server, after 60 s.
  [CLAUDE]: 45_000,
  // Codex gives its hook 10 s in all, so the call is blocked at once, and made again after the approval.
  [CODEX]: 0,
};

/** The gateway's tools for which such a runtime has its own. */
const OWN_TOOLS = ["read", "write", "edit"];

export function callWaitMsOf(runtimes: string[] = [OWN_HARNESS]): number {
  return Math.min(...runtimes.map((runtime) => CALL_WAIT_MS[runtime] ?? 0));
}

/** Why some calls of this model would pass the guard unseen, if they would. */
export function whyUnseen({ config }: ConfiguredSession, { harness, provider }: Model): string | undefined {
  if (!Object.hasOwn(CALL_WAIT_MS, harness) || (harness === CODEX && !CODEX_PROVIDERS.includes(provider)))
    return `it can run on ${harness}, whose own tools the plugin does not see`;
  const isRemote = harness === CODEX && (codexSettingsOf(config).transport ?? "stdio") !== "stdio";
  return isRemote ? "its Codex server is not one that the gateway starts, so its calls may pass unseen" : undefined;
}

/** Whether the runtime offers a shell of its own, whatever tools the gateway gives the session. */
export function hasOwnShell(session: ConfiguredSession, model: Model): boolean {
  if (model.harness === CLAUDE) return !isSandboxDefault(session);
  if (model.harness !== CODEX || session.sandboxed) return false;
  // Any list but a profile's takes Codex's own tools away.
  const explicit = listsOf(session, model).filter(({ allow }) => !isProfile(allow));
  return allows(explicit, "exec", session.expandGroups);
}

/** Whether the runtime's own tool of this kind works. It gives nothing where the gateway's tool lists decide alone. */
export function ownToolWorks(session: ConfiguredSession, model: Model, tool: string): boolean | undefined {
  if (!OWN_TOOLS.includes(tool) && !(tool === "web_fetch" && model.harness === CLAUDE)) return undefined;
  if (model.harness !== CLAUDE) return hasOwnShell(session, model) || undefined;
  // The exec policy decides about all of Claude Code's own tools. The gateway still serves its own `web_fetch`.
  const { permissionMode = execModeOf(session, NO_APPROVALS).mode } = session.entry;
  const works = hasOwnShell(session, model) && permissionMode !== "read-only" && permissionMode !== "deny";
  return works || (OWN_TOOLS.includes(tool) ? false : undefined);
}

/** Whether the runtime may ask about a command, or stop it, where the gateway's own would run it unasked. */
export function asksMore({ config, entry }: ConfiguredSession, { harness }: Model, execMode: string): boolean {
  // No model reviews Claude Code's commands.
  if (harness === CLAUDE) return (entry.permissionMode ?? execMode) !== "full";
  const { mode = "yolo", approvalPolicy = "never", sandbox = "danger-full-access" } = codexSettingsOf(config);
  const isGuarded = mode !== "yolo" || approvalPolicy !== "never" || sandbox !== "danger-full-access";
  return harness === CODEX && !entry.permissionMode && isGuarded;
}

/** In a sandboxed session, the gateway denies all of Claude Code's own tools unless a setting says otherwise. */
function isSandboxDefault(session: ConfiguredSession): boolean {
  const { config, agent, entry } = session;
  const isSet = [config.tools?.exec, agentOf(config, agent).tools?.exec].some((exec) => exec?.mode ?? exec?.security);
  return execHostOf(session) === "sandbox" && !isSet && !entry.permissionMode;
}

function codexSettingsOf({ plugins }: ConfiguredSession["config"]) {
  return plugins?.entries?.codex?.config?.appServer ?? {};
}
