import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { test } from "node:test";
import { applyEdit, offersFor, presetOf, PRESETS } from "../../plugin/gateway/fronts/setup-plan.ts";

function setUp(config) {
  for (const { edits } of offersFor(config, "/bin/peers")) edits.forEach((edit) => applyEdit(config, edit));
  assert.deepEqual(offersFor(config, "/bin/peers"), []);
  return config;
}

test("setup gives an empty config all that it needs, and starts no allow list", () => {
  const { plugins, approvals, gateway, tools } = setUp({});
  assert.deepEqual(plugins, { entries: { peers: { enabled: true, hooks: { allowConversationAccess: true } } } });
  assert.equal(gateway.controlUi.experimental.customPlugins, true);
  assert.deepEqual(tools.exec.pathPrepend, ["/bin/peers"]);
  const keys = ["agent:a:main", "agent:a:telegram:direct:1", "agent:a:telegram:group:1", "agent:a:slack:channel:c"];
  assert.deepEqual(
    keys.filter((key) => new RegExp(approvals.plugin.sessionFilter[0]).test(key)),
    keys.slice(0, 2),
  );
});

test("setup adds to lists, and keeps what was chosen", () => {
  const chosen = () => ({
    approvals: { plugin: { enabled: false } },
    gateway: { controlUi: { experimental: { customPlugins: false } } },
  });
  const { plugins, tools, agents, ...rest } = setUp({
    ...chosen(),
    plugins: { allow: ["other"], entries: { peers: { config: { policy: "mine.yaml" } } } },
    tools: { exec: { pathPrepend: ["/shared"] } },
    agents: { entries: { main: {}, ops: { tools: { exec: { pathPrepend: ["/own"] } } } } },
  });
  assert.deepEqual(rest, chosen());
  assert.deepEqual([plugins.allow, plugins.entries.peers.config.policy], [["other", "peers"], "mine.yaml"]);
  assert.deepEqual(tools.exec.pathPrepend, ["/shared", "/bin/peers"]);
  assert.deepEqual(agents.entries, { main: {}, ops: { tools: { exec: { pathPrepend: ["/own", "/bin/peers"] } } } });
});

test("only a policy with nothing of its own counts as a preset", () => {
  for (const policy of ["preset:team", { extends: "preset:team" }, { extends: ["preset:team"] }]) {
    assert.equal(presetOf(policy), "team");
  }
  const own = [
    undefined,
    "team.yaml",
    { extends: ["preset:team"], reach: "self" },
    { extends: ["preset:team", "a.yaml"] },
  ];
  for (const policy of own) assert.equal(presetOf(policy), undefined);
});

test("setup offers every preset", () => {
  const files = readdirSync(new URL("../../policies", import.meta.url)).filter((file) => file.endsWith(".yaml"));
  assert.deepEqual(
    Object.keys(PRESETS)
      .map((name) => `${name}.yaml`)
      .sort(),
    files.sort(),
  );
});
