/** The gateway's SDK modules. Each is imported only when it is asked for, so that a missing one cannot stop the plugin from loading. */
import type { OpenClawConfig } from "openclaw/plugin-sdk/config-contracts";

/** The host's exec approvals, as the gateway stores them. */
export type ApprovalsFile = object;

type ExecSecurity = NonNullable<NonNullable<NonNullable<OpenClawConfig["tools"]>["exec"]>["security"]>;

/** The host's exec approvals for one agent. They tighten what the config sets. */
export interface Approvals {
  security: ExecSecurity;
  ask: "off" | "on-miss" | "always";
  askFallback: ExecSecurity;
  /** Its allowlist has an entry. */
  allowlisted?: boolean;
}

/** The gateway ships no types for this module. */
interface ExecApprovalsRuntime {
  readExecApprovalsSnapshot: () => { file: ApprovalsFile };
  readExecApprovalsSnapshotAsync: () => Promise<{ file: ApprovalsFile }>;
  resolveExecApprovalsFromFile: (params: { file: ApprovalsFile; agentId: string; overrides: Partial<Approvals> }) => {
    agent: Approvals;
    allowlist?: unknown[];
  };
}

const LOADERS = {
  "account-resolution": () => import("openclaw/plugin-sdk/account-resolution"),
  "agent-harness-runtime": () => import("openclaw/plugin-sdk/agent-harness-runtime"),
  "agent-scope-runtime": () => import("openclaw/plugin-sdk/agent-scope-runtime"),
  "channel-outbound": () => import("openclaw/plugin-sdk/channel-outbound"),
  "channel-policy": () => import("openclaw/plugin-sdk/channel-policy"),
  "command-auth-native": () => import("openclaw/plugin-sdk/command-auth-native"),
  "command-primitives-runtime": () => import("openclaw/plugin-sdk/command-primitives-runtime"),
  "config-mutation": () => import("openclaw/plugin-sdk/config-mutation"),
  "exec-approvals-runtime": () =>
    // @ts-expect-error -- see ExecApprovalsRuntime
    import("openclaw/plugin-sdk/exec-approvals-runtime") as Promise<ExecApprovalsRuntime>,
  "gateway-runtime": () => import("openclaw/plugin-sdk/gateway-runtime"),
  "logging-core": () => import("openclaw/plugin-sdk/logging-core"),
  "model-session-runtime": () => import("openclaw/plugin-sdk/model-session-runtime"),
  "param-readers": () => import("openclaw/plugin-sdk/param-readers"),
  routing: () => import("openclaw/plugin-sdk/routing"),
  "session-store-runtime": () => import("openclaw/plugin-sdk/session-store-runtime"),
  "setup-runtime": () => import("openclaw/plugin-sdk/setup-runtime"),
  "state-paths": () => import("openclaw/plugin-sdk/state-paths"),
};

export type ModuleName = keyof typeof LOADERS;
export type Module<Name extends ModuleName> = Awaited<ReturnType<(typeof LOADERS)[Name]>>;

/** A module that this gateway lacks, or cannot load, has no exports. */
export function loadModule(name: ModuleName): Promise<Record<string, unknown>> {
  return (LOADERS[name]() as Promise<Record<string, unknown>>).catch(() => ({}));
}

export function describeExport(module: string, name: string): string {
  return `${name} in openclaw/plugin-sdk/${module}`;
}

/**
 * For a command, which needs a few exports once. It throws an error that names any that this gateway lacks.
 *
 * @example const { resolveStateDir } = await importSdk("state-paths", ["resolveStateDir"]);
 */
export async function importSdk<Name extends ModuleName, Export extends keyof Module<Name> & string>(
  module: Name,
  names: Export[],
): Promise<Pick<Module<Name>, Export>> {
  const loaded = await loadModule(module);
  const missing = names.find((name) => loaded[name] === undefined);
  if (missing) throw new Error(`this release of OpenClaw lacks ${describeExport(module, missing)}`);
  return loaded as Pick<Module<Name>, Export>;
}
