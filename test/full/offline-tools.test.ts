/** A sample of the configs of test/slow/cli/offline-tools.test.ts on a real gateway, where models call the tools. */
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import fc from "fast-check";
import { explained } from "../../plugin/cli/explain.ts";
import { AGENTS, gatewayConfigs } from "../harness/gateway-configs.ts";
import { mergePatch, replaceFile } from "../harness/gateway-home.ts";
import { startGateway } from "../harness/gateway.ts";

const gateway = await startGateway({ agents: { web: {}, ops: {} }, plugin: { policy: null }, lean: true });
after(() => gateway.stop());
const { configFile } = gateway.home;
const base = JSON.parse(readFileSync(configFile, "utf8"));

const ASKS = { tools: { exec: { mode: "ask" } } };
const ON_MISS = { tools: { exec: { security: "allowlist", ask: "on-miss" } } };
const CHOSEN = [
  { entries: { main: ASKS, web: { tools: { deny: ["exec"] } }, ops: ON_MISS } },
  { entries: { main: { tools: { deny: ["sessions_send"], alsoAllow: ["peers_list"] } }, web: ASKS, ops: {} } },
  { entries: { main: ASKS, web: { sandbox: { mode: "all" } }, ops: { model: "claude-cli/opus" } } },
  // Mail for a runtime that cannot be confined is held, so it starts no turn there.
  { entries: { main: {}, web: ASKS, ops: { runtime: { type: "acp" } } } },
];

/** No turn may go to a provider outside this machine, so the sample's agents keep the scripted model. */
const sample = fc.sample(gatewayConfigs({ later: false }), { seed: 1, numRuns: 10 }).map(({ entries, ...rest }) => ({
  ...rest,
  entries: Object.fromEntries(AGENTS.map((id) => [id, { tools: entries[id].tools, sandbox: entries[id].sandbox }])),
}));

const OUTCOMES = { accept: "delivered", confine: "confined", hold: "held", refuse: "refused" };
const outcomeOf = ({ stop, decision }) => stop?.reason ?? OUTCOMES[decision.inbound];
const seen = new Set();

async function configure({ entries, defaults = {}, tools = {} }, name) {
  const named = { ...entries, main: { ...entries.main, name } };
  replaceFile(
    configFile,
    mergePatch(base, JSON.parse(JSON.stringify({ agents: { entries: named, defaults }, tools }))),
  );
  // The name shows when the plugin has the new config.
  await gateway.until(() => gateway.rpc("peers.explain", { from: name, to: "agent:ops:main" }).catch(() => false));
}

async function send(from, to) {
  const result = await gateway.call(from, "peers_send", { to: to.key, message: `hello from ${from.key}` });
  if (/not found|is not defined/.test(JSON.stringify(result))) return "tool-denied";
  if (result.status === "refused" || result.status === "held") return result.status === "held" ? "held" : result.reason;
  return result.confined ? "confined" : "delivered";
}

for (const [index, setup] of [...CHOSEN, ...sample].entries()) {
  test(JSON.stringify(setup.entries), async () => {
    await configure(setup, `config-${index}`);
    const offline = (from, to) => explained(`key=${from}`, `key=${to}`, { config: configFile });
    const cannotRun = (agent) =>
      setup.entries[agent].model ??
      setup.entries[agent].runtime ??
      setup.entries[agent].sandbox ??
      setup.defaults?.sandbox?.mode;
    for (const [position, agent] of AGENTS.entries()) {
      const other = AGENTS[(position + 1) % AGENTS.length];
      const [from, to] = [agent, other].map((id) => `agent:${id}:main`);
      const [expected, live] = [offline(from, to), await gateway.rpc("peers.explain", { from, to })];
      assert.equal(outcomeOf(expected), live.inbound ? live.outcome : live.reason, `${agent} to ${other}`);
      if (live.inbound) assert.deepEqual(expected.receiver.powers, live.inbound.receiver.powers);

      // A turn in a sandbox or on another runtime needs a program that other suites install.
      const startsTurn = ["delivered", "confined"].includes(outcomeOf(expected));
      if (cannotRun(agent) || (cannotRun(other) && startsTurn)) continue;
      const [sender, receiver] = [await gateway.session({ agent }), await gateway.session({ agent: other })];
      const result = await send(sender, receiver);
      assert.equal(outcomeOf(offline(sender.key, receiver.key)), result, `${agent} sends to ${other}`);
      seen.add(result);
    }
  });
}

test("the sample meets each result", () => {
  assert.deepEqual([...seen].sort(), ["confined", "delivered", "held", "tool-denied", "unreachable"]);
});
