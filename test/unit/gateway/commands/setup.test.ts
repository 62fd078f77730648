import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { test } from "node:test";
import { offerNativeSendDenial as denial } from "../../../../plugin/gateway/commands/setup-native-send.ts";
import {
  applyEdit,
  describeOwners,
  offersFor,
  presetOf,
  PRESETS,
} from "../../../../plugin/gateway/commands/setup-plan.ts";

function setUp(config) {
  for (const { edits } of offersFor(config, "/bin/peers")) edits.forEach((edit) => applyEdit(config, edit));
  assert.deepEqual(offersFor(config, "/bin/peers"), []);
  return config;
}

test("setup gives an empty config all that it needs, and starts no allow list", () => {
  const { plugins, gateway, tools } = setUp({});
  assert.deepEqual(plugins, { entries: { peers: { enabled: true, hooks: { allowConversationAccess: true } } } });
  assert.equal(gateway.controlUi.experimental.customPlugins, true);
  assert.deepEqual(tools.exec.pathPrepend, ["/bin/peers"]);
});

const withOwner = (entry, telegram = {}, rest = {}) => ({
  channels: { telegram: { dmPolicy: "allowlist", allowFrom: ["tg:7"], ...telegram } },
  ...rest,
  commands: { ownerAllowFrom: [entry], ...rest.commands },
});

test("setup keeps the owner's chat history from its agent, in the account that applies", () => {
  assert.deepEqual(setUp(withOwner("telegram:7")).channels.telegram.dms, { 7: { historyLimit: 0 } });
  const { accounts } = setUp(withOwner(7, { accounts: { work: { dms: { 7: { historyLimit: 5 } } } } })).channels
    .telegram;
  assert.deepEqual(accounts.work.dms, { 7: { historyLimit: 0 } });
  assert.equal(setUp(withOwner("telegram:7", { dmHistoryLimit: 0 })).channels.telegram.dms, undefined);
});

test("setup says where holds are posted, or what to set", () => {
  const pluginOff = { plugins: { entries: { telegram: { enabled: false } } } };
  for (const [config, expected] of [
    [withOwner("telegram:7"), /^Held messages are posted to telegram:7\.\n {2}Write to the bot once[^\n]*$/],
    [{}, /^No owner.*names no owner.*Set commands\.ownerAllowFrom/s],
    [withOwner("discord:7"), /^No owner.*Set up channels\.discord/s],
    [withOwner("telegram:-1001"), /^No owner.*not a person's id/s],
    [withOwner("telegram:@team"), /^No owner.*not a person's id/s],
    [withOwner("*"), /^No owner.*not a person's id/s],
    [withOwner("7", {}, { channels: { telegram: {}, slack: {} } }), /^No owner.*no channel before the id/s],
    [withOwner("telegram:7", { enabled: false }), /^No owner.*Set channels\.telegram\.enabled to true/s],
    [withOwner("telegram:7", {}, pluginOff), /^No owner.*plugins enable telegram/s],
    [withOwner("telegram:7", { dmPolicy: "disabled" }), /Set channels\.telegram\.dmPolicy/],
    [withOwner("telegram:7", { allowFrom: ["77"] }), /Add "7" to channels\.telegram\.allowFrom/],
    [withOwner("telegram:7", {}, { commands: { allowFrom: { "*": ["8"] } } }), /commands\.allowFrom\.telegram/],
  ]) {
    assert.match(describeOwners(config).join("\n"), expected);
  }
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
  const files = readdirSync(new URL("../../../../policies", import.meta.url)).filter((file) => file.endsWith(".yaml"));
  assert.deepEqual(
    Object.keys(PRESETS)
      .map((name) => `${name}.yaml`)
      .sort(),
    files.sort(),
  );
});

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
