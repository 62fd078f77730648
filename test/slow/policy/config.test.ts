/** What policy/config and the offline tools take a config to mean, against the gateway's own functions. */
import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { execPolicy, toolPolicy } from "openclaw/plugin-sdk/agent-harness-runtime";
import { resolveAgentConfig, listAgentIds } from "openclaw/plugin-sdk/agent-scope-runtime";
import { isSubagentSessionKey } from "openclaw/plugin-sdk/routing";
import table from "../../../policies/powers.json" with { type: "json" };
import { configuredOf } from "../../../plugin/policy/config/configured.ts";
import { agentOf, agentsOf } from "../../../plugin/policy/config/config.ts";
import { execModeOf } from "../../../plugin/policy/config/exec.ts";
import { allows, hasUnreadGroupPolicy } from "../../../plugin/policy/config/tools.ts";
import { isSubagentKey } from "../../../plugin/policy/session-keys.ts";
import { GOVERNED_TOOLS } from "../../../plugin/policy/tool-names.ts";
import { Gate } from "../../harness/gate.ts";

test("a tool list lets pass what the gateway's matcher does", () => {
  const withPower = Object.values(table.tools).flat();
  const tools = [...withPower, ...GOVERNED_TOOLS.filter((tool) => !tool.startsWith("peers_"))];
  const groups = [...Object.keys(table.gatewayGroups), "group:automation", "group:nodes", "group:none"];
  const name = fc.oneof(
    fc.constantFrom(...tools),
    fc.constantFrom(...groups.filter((group) => !["peers", "group:plugins"].includes(group))),
    fc.constantFrom("*", "web_*", "*_send", " EXEC ", "Group:FS", "", "s*s_*"),
  );
  const list = fc.array(name, { maxLength: 3 });
  const agrees = (allow, deny) => {
    const passes = toolPolicy.createToolPolicyMatcher({ allow, deny });
    for (const tool of tools) {
      assert.equal(allows([{ allow, deny }], tool, toolPolicy.expandToolGroups), passes(tool), tool);
      // The table of groups leaves out an owner's tools, which give a session no power.
      if (!table.ownerOnly.includes(tool)) assert.equal(allows([{ allow, deny }], tool), passes(tool), tool);
    }
  };
  fc.assert(fc.property(list, list, agrees), { seed: 1, numRuns: 300 });
});

test("every exec setting, over every other and under any approvals, gives the gateway's exec mode", () => {
  const pairs = (securities, asks) => securities.flatMap((security) => asks.map((ask) => ({ security, ask })));
  const [securities, asks] = [
    ["deny", "allowlist", "full"],
    ["off", "on-miss", "always"],
  ];
  const modes = ["deny", "allowlist", "ask", "auto", "full"].map((mode) => ({ mode }));
  const settings = [...modes, ...pairs([...securities, undefined], [...asks, undefined])];
  const overlay = (base, { mode, security, ask }) =>
    mode || security || ask
      ? execPolicy.resolveExecModePolicy({ mode, security: security ?? base.security, ask: ask ?? base.ask })
      : base;
  for (const floor of pairs(securities, asks)) {
    for (const [shared, own] of settings.flatMap((shared) => settings.map((own) => [shared, own]))) {
      const set = [shared, own].reduce(overlay, floor);
      const security = execPolicy.minSecurity(set.security, floor.security);
      const ask = execPolicy.maxAsk(set.ask, floor.ask);
      const { mode } = execPolicy.resolveExecModePolicy(
        security === set.security && ask === set.ask ? set : { security, ask },
      );
      const config = { tools: { exec: shared }, agents: { entries: { a: { tools: { exec: own } } } } };
      assert.equal(execModeOf({ config, agent: "a" }, floor).mode, mode, JSON.stringify([floor, shared, own]));
    }
  }
});

test("agents and sub-agents' keys are read as the gateway reads them", () => {
  const entries = Object.fromEntries(["Web", "my agent!", "_a-", "b-"].map((id) => [id, { workspace: `/${id}` }]));
  const list = Object.entries(entries).map(([id, entry]) => ({ id, ...entry }));
  for (const config of [
    { agents: { entries } },
    { agents: { list } },
    { agents: { entries, list: [{ id: "old" }] } },
  ]) {
    assert.equal(agentsOf(config).length, listAgentIds(config).length);
    for (const id of listAgentIds(config))
      assert.equal(agentOf(config, id).workspace, resolveAgentConfig(config, id).workspace);
  }
  for (const key of ["subagent:1", "agent:a:Subagent:1", "agent:a:x:subagent:1", "agent:subagent:main", "global"])
    assert.equal(isSubagentKey(key), isSubagentSessionKey(key), key);
});

test("with no gateway, an agent's models and their runtimes are those that the gateway finds", () => {
  const runs = (id) => ({ agentRuntime: { id } });
  const openai = (settings) => ({
    providers: { openai: { baseUrl: "https://api.openai.com/v1", models: [], ...settings } },
  });
  const gpt = { model: "openai/gpt-5.5" };
  for (const [entry, defaults = {}, models] of [
    [gpt],
    [{ model: "gpt-5.5" }],
    [{ ...gpt, params: { temperature: 0 } }],
    [gpt, { models: { "openai/*": runs("pi") } }],
    [{ ...gpt, models: { "openai/gpt-5.5": runs("auto") } }, { models: { "openai/gpt-5.5": runs("openclaw") } }],
    [gpt, {}, openai({ baseUrl: "https://proxy.example/v1" })],
    [gpt, {}, openai({ api: "openai-completions" })],
    [gpt, {}, openai({ api: "openai-chatgpt-responses", baseUrl: "https://chatgpt.com/backend-api/codex" })],
    [gpt, {}, openai(runs("openclaw"))],
    [gpt, { models: { "openai/*": runs("openclaw") } }, openai({ models: [{ id: "gpt-5.5", ...runs("codex") }] })],
    [{ model: "Quick" }, { models: { "claude-cli/haiku": { alias: "quick" } } }],
    [{}, { model: { primary: "OpenRouter/a/b", fallbacks: ["claude-cli/opus"] } }],
    [{ model: "anthropic/a" }, { model: { primary: "anthropic/b", fallbacks: ["claude-cli/opus"] } }],
    [{ model: { fallbacks: ["openai/gpt-5.5"] } }, { model: "anthropic/b" }],
    [{}, {}, { providers: { local: { models: [{ id: "m" }] } } }],
    [{ model: "n" }, {}, { providers: { local: { models: [{ id: "m" }, { id: "n" }] } } }],
  ]) {
    const config = { agents: { defaults, entries: { main: entry } }, models };
    using gate = new Gate({ config });
    const session = gate.directory.sessionFromKey({ agent: "main", key: "work" });
    const { agent, key, kind } = session;
    assert.deepEqual(
      configuredOf(config, { agent, key, kind }).models,
      session.configured.models,
      JSON.stringify(config),
    );
  }
});

test("a group's tool policy is unread only where the config has such a list", () => {
  const isUnread = (slack) =>
    hasUnreadGroupPolicy({ config: { channels: { slack } }, key: "agent:a:slack:channel:c", entry: {} });
  assert.equal(isUnread({ groups: { c: { tools: { deny: ["exec"] } } }, actions: { tools: true } }), false);
  assert.equal(isUnread({ channels: { c: { tools: { deny: ["exec"] } } } }), true);
  assert.equal(isUnread({ accounts: { a: { groups: { c: { toolsBySender: { "*": {} } } } } } }), true);
});
