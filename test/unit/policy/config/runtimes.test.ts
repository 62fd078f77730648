import assert from "node:assert/strict";
import { test } from "node:test";
import { offerNativeSendDenial } from "../../../../plugin/gateway/commands/setup-native-send.ts";
import { describeRuntimes } from "../../../../plugin/gateway/commands/setup-plan.ts";
import { classOf } from "../../../../plugin/policy/classes.ts";
import { factsOf } from "../../../../plugin/policy/config/configured.ts";
import { callWaitMsOf } from "../../../../plugin/policy/config/runtimes.ts";
import { powersOf } from "../../../../plugin/policy/powers.ts";

const [CLAUDE, CODEX] = ["claude-cli/sonnet", "openai/gpt-5.5"];
const codexWith = (appServer) => ({ plugins: { entries: { codex: { config: { appServer } } } } });

function sessionOf(agent, { mode, ...config } = {}) {
  const known = { agent: "a", key: "agent:a:main", kind: "main", powers: mode && { mode } };
  return { ...known, ...factsOf({ agents: { entries: { a: agent } }, ...config }, known) };
}

for (const [name, agent, more, expected] of [
  ["Claude Code", { model: CLAUDE }, {}, "bypassing bypassing"],
  ["Claude Code, guarded", { model: CLAUDE }, { mode: "guarded" }, "prompting prompting"],
  ["Claude Code without exec", { model: CLAUDE, tools: { deny: ["exec"] } }, {}, "unknown bypassing"],
  [
    "Claude Code denied",
    { model: CLAUDE, tools: { deny: ["exec"], exec: { mode: "deny" } } },
    {},
    "prompting prompting",
  ],
  ["Claude Code in a sandbox", { model: CLAUDE, sandbox: { mode: "all" } }, {}, "prompting prompting"],
  ["the same in mode full", { model: CLAUDE, sandbox: { mode: "all" } }, { mode: "full" }, "unknown bypassing"],
  ["Codex", { model: CODEX }, {}, "bypassing bypassing"],
  ["Codex without exec", { model: CODEX, tools: { deny: ["exec"] } }, {}, "prompting prompting"],
  ["Codex with a profile", { model: CODEX, tools: { profile: "messaging" } }, {}, "unknown bypassing"],
  ["Codex in a sandbox", { model: CODEX, sandbox: { mode: "all" } }, {}, "prompting prompting"],
  ["Codex with a guardian", { model: CODEX }, codexWith({ mode: "guardian" }), "prompting bypassing"],
  ["Codex elsewhere", { model: CODEX }, codexWith({ transport: "websocket" }), "unknown bypassing held"],
  ["a fallback on Claude Code", { model: { primary: "x/m", fallbacks: [CLAUDE] } }, {}, "bypassing bypassing"],
  ["a fallback on another CLI", { model: { primary: "x/m", fallbacks: ["gemini-cli/m"] } }, {}, "unknown bypassing"],
  ["another CLI", { model: "gemini-cli/m" }, {}, "unknown bypassing held"],
  ["ACP", { runtime: { type: "acp" } }, {}, "unknown bypassing held"],
]) {
  test(`${name} sends, receives and is confined as: ${expected}`, () => {
    const session = sessionOf(agent, more);
    const { sends, receives } = classOf(session, []);
    assert.equal([sends, receives, ...(session.powers.opaque ? ["held"] : [])].join(" "), expected);
  });
}

test("Claude Code's own tools follow the exec policy, and not the tool lists", () => {
  const listed = sessionOf({ model: CLAUDE, tools: { deny: ["group:fs"], exec: { mode: "ask" } } });
  assert.ok(powersOf(listed, []).receives.includes("write"));
  assert.ok(!powersOf(sessionOf({ model: CLAUDE, tools: { exec: { mode: "deny" } } }), []).sends.includes("write"));
  assert.ok(!powersOf(sessionOf({ model: CLAUDE }, { mode: "workspace" }), []).sends.includes("commands"));
});

test("a call waits for less time than its runtime allows", () => {
  assert.ok(callWaitMsOf(["codex"]) < 10_000 && callWaitMsOf(["claude-cli"]) < 60_000);
  assert.equal(callWaitMsOf(["claude-cli", "codex"]), callWaitMsOf(["codex"]));
});

test("setup names the agents that a runtime limits, and leaves a Codex agent its tools", () => {
  const config = {
    agents: { entries: { plain: { model: "x/m" }, coder: { model: CODEX }, cli: { model: "gemini-cli/m" } } },
  };
  const said = describeRuntimes(config).join("\n");
  assert.match(said, /For coder, .*searches the web.*\n.*openaiCodex\.enabled/);
  assert.match(said, /For cli, mail that policy would confine is held/);
  assert.doesNotMatch(said, /plain/);

  const { edits, notes } = offerNativeSendDenial(config);
  const denied = edits.filter(({ path }) => path.at(-1) === "deny").map(({ path }) => path.join("."));
  assert.deepEqual(denied, ["agents.entries.plain.tools.deny", "agents.entries.cli.tools.deny"]);
  assert.match(notes.join(), /keep sessions_send.*coder/);
});
