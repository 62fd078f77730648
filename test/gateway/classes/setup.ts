/** The gateway for tests of the directory, with a probe in place of the plugin, and their shorthands. */
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import path from "node:path";
import { after, test } from "node:test";
import { isDeepStrictEqual } from "node:util";
import { startGateway } from "../../harness/gateway.ts";
import { replaceFile } from "../../harness/gateway-home.ts";
import { buildProbe } from "../../harness/probe.ts";
import { throwawayFolder } from "../../harness/throwaway.ts";

const SESSION_TOOLS = ["sessions_list", "sessions_history", "sessions_send", "session_status"];
const sandbox = { mode: "all" };

/** Each agent that stores a session costs seconds, so these store none, and `main` is reconfigured instead. */
export const agents = {
  worker: {},
  unanswered: { tools: { exec: { security: "full", ask: "always" } } },
  minimal: { tools: { profile: "minimal", alsoAllow: ["peers_*"] } },
  narrow: { tools: { allow: ["read", "*"] } },
  fallback: {
    model: { primary: "script/m", fallbacks: ["other/m"] },
    tools: { byProvider: { other: { deny: ["exec"] } } },
  },
  boxed: { sandbox },
  leaky: { sandbox, tools: { exec: { host: "gateway" } } },
  harnessed: { models: { "script/m": { agentRuntime: { id: "codex" } } }, tools: { exec: { mode: "deny" } } },
};

export const gateway = await startGateway({
  plugin: false,
  // Skipping channels would drop their settings. The one below is disabled.
  env: { OPENCLAW_SKIP_CHANNELS: "0" },
  agents: { ...agents, main: { subagents: { allowAgents: ["*"] } } },
  config: {
    plugins: {
      allow: ["probe"],
      load: { paths: [buildProbe(path.join(import.meta.dirname, "directory-probe.ts"))] },
      entries: { probe: { enabled: true } },
    },
    channels: { telegram: { enabled: false, groups: { "-1": { tools: { deny: ["exec"] } } } } },
  },
});
after(() => gateway.stop());

export const probe = async (method, ...args) => (await gateway.rpc("probe", { method, args })).value;
export const bypasses = ({ mode, execMode, exec, sandboxed }) => exec && !sandboxed && (mode ?? execMode) === "full";
export const newFile = () => path.join(throwawayFolder(), "ran");

/** Replaces the tool and sandbox settings of `main`. */
export async function configure({ tools, sandbox }: { tools?: object; sandbox?: object } = {}) {
  const config = JSON.parse(readFileSync(gateway.home.configFile, "utf8"));
  const main = config.agents.entries.main;
  if (isDeepStrictEqual([main.tools, main.sandbox], [tools, sandbox])) return;
  Object.assign(main, { tools, sandbox });
  replaceFile(gateway.home.configFile, config);
  await gateway.until(async () =>
    isDeepStrictEqual(await probe("main"), JSON.parse(JSON.stringify({ tools, sandbox }))),
  );
}

export async function setApprovals(byAgent) {
  const { hash: baseHash } = await gateway.rpc("exec.approvals.get", {});
  await gateway.rpc("exec.approvals.set", { baseHash, file: { version: 1, agents: byAgent } });
}

export async function runsCommand(key) {
  const file = newFile();
  await gateway.call(key, "exec", { command: `touch ${file}` });
  return existsSync(file);
}

export async function assertToolsAsListed(sessionKey) {
  const { groups } = await gateway.rpc("tools.effective", { sessionKey });
  const listed = groups.flatMap((group) => group.tools.map((tool) => tool.id));
  const tools = ["exec", ...SESSION_TOOLS];
  const missing = tools.filter((tool) => !listed.includes(tool));
  assert.deepEqual(await probe("withheld", sessionKey, tools), missing);
}

export const exec = (settings) => ({ tools: { exec: settings } });

/** Each case says whether a command runs under these settings of `main`, in a session with these options. */
export function bypassCases(cases) {
  for (const [runs, settings, options] of cases) {
    test(JSON.stringify({ ...settings, ...options }), async () => {
      await configure(settings);
      const foreseen = await probe("prospect", { agent: "main", ...options });
      const { key } = await gateway.session(options);
      const { powers } = await probe("get", key);
      assert.deepEqual([bypasses(powers), powers.opaque, await runsCommand(key)], [runs, undefined, runs]);
      assert.deepEqual(foreseen.powers, powers);
      await assertToolsAsListed(key);
    });
  }
}
