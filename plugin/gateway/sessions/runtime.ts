/** What the plugin asks of `api.runtime`, in a form that is the same on every release. */
import { join } from "node:path";
import type { OpenClawConfig } from "openclaw/plugin-sdk/config-contracts";
import type { OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";
import type { Task } from "../../tools/records.ts";
import { databaseOpener } from "../sdk/database-opener.ts";
import { REQUIRED_RUNTIME, TESTED_RELEASES } from "../sdk/needs.ts";
import { sdk } from "../sdk/sdk.ts";
import type { Entry } from "./facts.ts";
import type { Address } from "./keys.ts";
import type { SessionSource } from "./source.ts";

type Runtime = OpenClawPluginApi["runtime"];

/** Names the required members that this gateway's runtime lacks. */
export function missingFrom(runtime: Runtime): string[] {
  const memberAt = (path: string): unknown =>
    path.split(".").reduce<unknown>((holder, key) => (holder as Record<string, unknown> | undefined)?.[key], runtime);
  return REQUIRED_RUNTIME.filter((path) => !memberAt(path)).map((path) => `api.runtime.${path}`);
}

/** Where a release stands to those that the tests run. One whose version cannot be read is taken to be newer. */
export function ageOf(version: string | undefined): "older" | "tested" | "newer" {
  const release = /^\d+\.\d+\.\d+/.exec(version ?? "")?.[0];
  const compare = (other: string): number => release?.localeCompare(other, "en", { numeric: true }) ?? 1;
  if (compare(TESTED_RELEASES.oldest) < 0) return "older";
  return compare(TESTED_RELEASES.newest) > 0 ? "newer" : "tested";
}

export function configPath(stateDir: string): string {
  return sdk.resolveConfigPath?.() ?? (process.env.OPENCLAW_CONFIG_PATH || join(stateDir, "openclaw.json"));
}

export function storeOf(config: OpenClawConfig, agentId: string): { agentId: string; storePath: string } {
  // eslint-disable-next-line no-restricted-properties -- This is the gateway's store of sessions.
  return { agentId, storePath: sdk.resolveStorePath(config.session?.store, { agentId }) };
}

export function sessionSource(runtime: Runtime): SessionSource {
  const config = (): OpenClawConfig => runtime.config.current() as OpenClawConfig;
  const open = databaseOpener();
  const whenOpen = ({ agent, key }: Address): Promise<void> => open({ ...storeOf(config(), agent), sessionKey: key });
  return {
    config,
    entry: async ({ agent, key }) => sdk.readEntry({ ...storeOf(config(), agent), sessionKey: key }),
    entries: async (agent) => sdk.listEntries({ ...storeOf(config(), agent), readOnly: true }),
    whenOpen,
    async transcript({ agent, key }, sessionId) {
      await whenOpen({ agent, key });
      return sdk.readTranscript({ ...storeOf(config(), agent), sessionKey: key, sessionId });
    },
    places() {
      const stateDir = runtime.state.resolveStateDir();
      return { stateDir, configFile: configPath(stateDir) };
    },
    approvals: async () => (await sdk.readApprovals()).file,
    workspace: (agent) => runtime.agent.resolveAgentWorkspaceDir(config(), agent),
    isSandboxed({ agent: agentId, key: sessionKey }) {
      const { sandboxed } = runtime.sandbox.resolveWorkspaceAuthority({ config: config(), agentId, sessionKey });
      if (typeof sandboxed !== "boolean") throw new Error("the gateway does not say whether a session is sandboxed");
      return sandboxed;
    },
  };
}

/** A session's background work, newest first. It gives nothing on a release that keeps no list of tasks. */
export async function tasksOf(runtime: Partial<Runtime>, { agent, key }: Address): Promise<Task[] | undefined> {
  const tasks = await runtime.tasks?.async?.runs.bindSession({ sessionKey: key, agentId: agent }).list();
  // The gateway also keeps a task for each turn that the session itself runs.
  return tasks
    ?.filter(({ runtime, childSessionKey }) => runtime !== "cli" || childSessionKey !== key)
    .toSorted((a, b) => b.createdAt - a.createdAt)
    .map(({ id, status, label, title }) => ({ id, status, title: label ?? title }));
}

type Communication = { communication?: Partial<Record<"send" | "receive", string>> };

/** Later releases let a person limit a session's messages, with `always`, `ask` or `never`. */
export function communicationOf(config: OpenClawConfig, entry: Entry, direction: "send" | "receive"): string {
  const [own, shared] = [entry, config.session] as (Communication | undefined)[];
  return own?.communication?.[direction] ?? shared?.communication?.[direction] ?? "always";
}
