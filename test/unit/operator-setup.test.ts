import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { test } from "node:test";
import { toolPolicy } from "openclaw/plugin-sdk/agent-harness-runtime";
import { offerNativeSendDenial } from "../../plugin/gateway/fronts/setup-native-send.ts";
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

const denial = (config) => offerNativeSendDenial(config, toolPolicy.createToolPolicyMatcher);
const withAgents = (tools, agents) => ({
  tools,
  agents: { entries: Object.fromEntries(Object.entries(agents).map(([id, tools]) => [id, { tools }])) },
});

function denyNativeSend(config) {
  denial(config)!.edits.forEach((edit) => applyEdit(config, edit));
  assert.equal(denial(config), undefined);
  return config;
}

test("denying sessions_send names peers_send for all, and says what it costs and leaves open", () => {
  assert.match(denial({})!.notes!.join("\n"), /It costs: .*\nIt leaves open: .*sessions_spawn and automations/);
  assert.deepEqual(denyNativeSend({}), { tools: { deny: ["sessions_send"], alsoAllow: ["peers_send"] } });
  for (const deny of [["group:sessions"], ["sessions_*"]]) assert.equal(denial({ tools: { deny } }), undefined);
});

test("the name goes into the list that is there, and into an agent's own", () => {
  const deny = ["browser", "sessions_send"];
  assert.deepEqual(denyNativeSend({ tools: { allow: ["group:sessions"], deny: ["browser"] } }).tools, {
    allow: ["group:sessions", "peers_send"],
    deny,
  });
  assert.deepEqual(denyNativeSend({ tools: { allow: [], deny: ["browser"] } }).tools, {
    alsoAllow: ["peers_send"],
    deny,
  });
  const agents = {
    main: {},
    a: { alsoAllow: ["pdf"] },
    b: { allow: ["sessions_send"] },
    c: { alsoAllow: ["peers_*"] },
  };
  assert.deepEqual(
    denyNativeSend(withAgents({ alsoAllow: ["tts"] }, agents)),
    withAgents(
      { alsoAllow: ["tts", "peers_send"], deny: ["sessions_send"] },
      {
        main: {},
        a: { alsoAllow: ["pdf", "peers_send"] },
        b: { allow: ["sessions_send", "peers_send"] },
        c: { alsoAllow: ["peers_*"] },
      },
    ),
  );
});

test("an agent that lacked sessions_send is not given peers_send, and the others keep what they inherited", () => {
  const lacking = [
    { deny: ["sessions_send"] },
    { deny: ["group:sessions"] },
    { allow: ["read"] },
    { profile: "minimal" },
  ];
  for (const mute of lacking) {
    assert.deepEqual(
      denyNativeSend(withAgents({ alsoAllow: ["tts"] }, { main: {}, mute: structuredClone(mute) })),
      withAgents({ alsoAllow: ["tts"], deny: ["sessions_send"] }, { main: { alsoAllow: ["tts", "peers_send"] }, mute }),
    );
  }
  assert.deepEqual(
    denyNativeSend(withAgents({ profile: "minimal" }, { main: { profile: "coding" } })),
    withAgents(
      { profile: "minimal", deny: ["sessions_send"] },
      { main: { profile: "coding", alsoAllow: ["peers_send"] } },
    ),
  );
  const list = () => [{ id: "main" }, { id: "mute", tools: { deny: ["sessions_send"] } }];
  assert.deepEqual(denyNativeSend({ agents: { list: list() } }), {
    tools: { deny: ["sessions_send"] },
    agents: { list: [{ id: "main", tools: { alsoAllow: ["peers_send"] } }, list()[1]] },
  });
});

test("a shared allow list is not widened for an agent that lacked sessions_send, and setup says so", () => {
  const config = withAgents({ allow: ["group:sessions"] }, { main: {}, mute: { deny: ["sessions_send"] } });
  assert.match(denial(config)!.notes!.at(-1)!, /tools.allow does not name peers_send/);
  assert.deepEqual(denyNativeSend(config).tools.allow, ["group:sessions"]);
});

test("a provider, a sandbox or a group chat that lacked sessions_send is denied peers_send", () => {
  const { tools, agents, channels } = denyNativeSend({
    ...withAgents(
      {
        byProvider: { a: { profile: "minimal" }, b: { deny: ["exec"] } },
        sandbox: { tools: { deny: ["sessions_*"] } },
      },
      { open: { sandbox: { tools: { allow: ["group:plugins"] } } }, shut: { sandbox: { tools: { allow: ["exec"] } } } },
    ),
    channels: { telegram: { groups: { 1: { tools: { deny: ["sessions_send"] } }, 2: { tools: { deny: ["exec"] } } } } },
  });
  assert.deepEqual(tools.byProvider, { a: { profile: "minimal", deny: ["peers_send"] }, b: { deny: ["exec"] } });
  assert.deepEqual(tools.sandbox.tools.deny, ["sessions_*", "peers_send"]);
  assert.deepEqual(agents.entries.open.tools.sandbox.tools.deny, ["sessions_*", "peers_send"]);
  assert.deepEqual(agents.entries.shut.tools.sandbox.tools, { allow: ["exec"] });
  assert.deepEqual(channels.telegram.groups, {
    1: { tools: { deny: ["sessions_send", "peers_send"] } },
    2: { tools: { deny: ["exec"] } },
  });
});
