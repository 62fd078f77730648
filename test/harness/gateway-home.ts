/** A throwaway HOME for a gateway: its config, its policy file, and an environment with nothing of the user's. */
import { randomUUID } from "node:crypto";
import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import path from "node:path";
import { checkout, packedPlugin } from "./packed-plugin.ts";
import { freePort, throwawayFolder } from "./throwaway.ts";
import type { Json } from "./tool-surface.ts";

export interface GatewayOptions {
  /** The plugin's config, laid over `{policy: <the policy file>}`; or false for a bare gateway. */
  plugin?: object | false;
  /** What the policy file holds at the start. */
  policy?: object | string;
  /** Agents beside `main`, by id, each with its entry in the gateway's config. */
  agents?: Record<string, object>;
  /** A merge patch for the gateway's whole config. */
  config?: object;
  auth?: "token" | "password";
  env?: Record<string, string>;
  /** The folder of the `openclaw` package to run, if not the pinned one. */
  release?: string;
  /** Leaves out the gateway's bundled plugins and skills, which saves about a quarter of its work. */
  lean?: boolean;
}

export interface Home {
  dir: string;
  stateDir: string;
  configFile: string;
  policyFile: string;
  logFile: string;
  port: number;
  /** `{token}` or `{password}`. */
  auth: Record<string, string>;
  env: Record<string, string>;
  /** The gateway's entry script. */
  program: string;
}

export async function createHome(options: GatewayOptions, modelUrl: string): Promise<Home> {
  const dir = throwawayFolder();
  const stateDir = path.join(dir, ".openclaw");
  const home = {
    dir,
    stateDir,
    configFile: path.join(stateDir, "openclaw.json"),
    policyFile: path.join(dir, "policy.yaml"),
    logFile: path.join(dir, "gateway.log"),
    port: await freePort(),
    auth: { [options.auth ?? "token"]: randomUUID() },
    env: {
      ...environment(dir, stateDir),
      ...(options.lean && { OPENCLAW_DISABLE_BUNDLED_PLUGINS: "1" }),
      ...options.env,
    },
    program: path.join(options.release ?? path.join(checkout, "node_modules/openclaw"), "openclaw.mjs"),
  };
  mkdirSync(stateDir, { mode: 0o700 });
  replaceFile(home.policyFile, options.policy ?? "");
  replaceFile(home.configFile, mergePatch(config(home, options, modelUrl), options.config ?? {}));
  return home;
}

/** Writes a file in one step, so that a reader never sees half of it. An object goes in as JSON, which is YAML too. */
export function replaceFile(file: string, content: object | string): void {
  writeFileSync(`${file}.new`, typeof content === "string" ? content : JSON.stringify(content, null, 2));
  renameSync(`${file}.new`, file);
}

function environment(dir: string, stateDir: string): Record<string, string> {
  return {
    PATH: [path.dirname(process.execPath), "/usr/bin", "/bin"].join(path.delimiter),
    HOME: dir,
    TMPDIR: dir,
    DO_NOT_TRACK: "1",
    OPENCLAW_STATE_DIR: stateDir,
    OPENCLAW_DISABLE_BONJOUR: "1",
    OPENCLAW_NO_AUTO_UPDATE: "1",
    // A gateway looks up the plugin of a runtime that its config names, and must not ask a registry for it.
    npm_config_offline: "true",
    npm_config_update_notifier: "false",
    OPENCLAW_SKIP_CHANNELS: "1",
    // With these two the process that is started is the gateway itself, and no launcher in front of it.
    OPENCLAW_NO_RESPAWN: "1",
    OPENCLAW_PACKAGED_COMPILE_CACHE_RESPAWNED: "1",
    NODE_COMPILE_CACHE: path.join(checkout, "node_modules/.cache/gateway"),
  };
}

function config(
  home: Home,
  { plugin = {}, agents = {}, auth = "token", lean }: GatewayOptions,
  baseUrl: string,
): object {
  const model = { id: "m", name: "m", reasoning: false, input: ["text"], contextWindow: 1_000_000, maxTokens: 8192 };
  return {
    gateway: { mode: "local", bind: "loopback", port: home.port, auth: { mode: auth, ...home.auth } },
    update: { checkOnStart: false },
    discovery: { mdns: { mode: "off" } },
    logging: { file: path.join(home.dir, "gateway.jsonl") },
    models: {
      mode: "replace",
      catalogRefresh: { enabled: false },
      providers: { script: { baseUrl, apiKey: "none", api: "openai-completions", models: [model] } },
    },
    agents: {
      defaults: {
        model: { primary: "script/m" },
        skipBootstrap: true,
        skills: lean ? [] : undefined,
        heartbeat: { every: "0m" },
        maxConcurrent: 32,
        systemAgent: { agentId: "main" },
      },
      ownership: "explicit",
      entries: { main: {}, ...agents },
    },
    // The gateway's pruning worker can lock up with an agent's first turn, after which every turn fails.
    session: { maintenance: { mode: "warn" } },
    skills: lean ? { load: { watch: false } } : undefined,
    tools: { toolSearch: false },
    plugins: { slots: { memory: "none" }, ...(plugin ? withPlugin(home, plugin) : { allow: ["none"] }) },
  };
}

function withPlugin({ policyFile }: Home, plugin: object): object {
  const config = mergePatch({ policy: policyFile }, plugin);
  return {
    allow: ["peers"],
    load: { paths: [packedPlugin().folder] },
    entries: { peers: { enabled: true, hooks: { allowConversationAccess: true }, config } },
  };
}

/** RFC 7386: objects merge, null deletes, and all else replaces. */
export function mergePatch(base: Json, patch: Json): Json {
  if (patch?.constructor !== Object) return patch;
  const merged = base?.constructor === Object ? { ...base } : {};
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete merged[key];
    else merged[key] = mergePatch(merged[key], value);
  }
  return merged;
}
