/** The rule for files and the marks that files carry, through the real guard and on a real file system. */
import assert from "node:assert/strict";
import { mkdirSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import path from "node:path";
import { describe, test } from "node:test";
import { pathToFileURL } from "node:url";
import { markTurn } from "../../../../plugin/gateway/guard/marks.ts";
import { throwawayFolder } from "../../../harness/throwaway.ts";
import { Gate } from "../../../harness/gate.ts";

const NO_SHELL = { tools: { exec: { mode: "deny" } } };

/** `research` and `desk` run no commands, and `ops` runs any. Their workspaces lie in the gateway's state, as by default. */
function setUp(t, { agents = () => ({}), ...options } = {}) {
  const home = realpathSync(throwawayFolder());
  const state = path.join(home, "state");
  const at = (agent, ...names) => path.join(state, `workspace-${agent}`, ...names);
  const own = (agent) => ({ ...(agent !== "ops" && NO_SHELL), workspace: at(agent), ...agents(at, home)[agent] });
  const ids = ["main", "research", "desk", "ops"];
  for (const agent of ids) mkdirSync(at(agent), { recursive: true });
  const gate = new Gate({ agents: Object.fromEntries(ids.map((agent) => [agent, own(agent)])), ...options });
  t.after(() => gate[Symbol.dispose]());
  gate.stateDir = state;
  const put = (file, text = "") => (mkdirSync(path.dirname(file), { recursive: true }), writeFileSync(file, text));
  put(path.join(state, "openclaw.json"), "{}");
  const marked = async (more = {}) => {
    const session = gate.session({ agent: "research", ...more });
    await gate.use(session, "web_fetch");
    return session;
  };
  /** What becomes of a call. One that is held is then denied, so that the next has room. */
  const outcome = async (session, tool, args) => {
    const { status, id } = await gate.use(session, tool, args);
    if (id) await gate.mail.holds.deny(id, { by: "a person" });
    return status;
  };
  const write = async (session, file) => {
    const status = await outcome(session, "write", { path: file, content: "x" });
    if (status === "passes" && file.startsWith(home)) put(file);
    return status;
  };
  const marksOf = async ({ key }) => gate.mail.marks.namesOf(await gate.directory.get(key));
  const startTurn = async ({ key }, prompt = "Hello") => markTurn(gate, await gate.directory.get(key), { prompt }, {});
  return { gate, home, state, at, put, marked, outcome, write, marksOf, startTurn };
}

describe("a session that is not bypassing asks before it touches the gateway's files", () => {
  const spellings = {
    "by its path": ({ state }) => `${state}/openclaw.json`,
    "from its workspace": () => "../openclaw.json",
    "as a URL": ({ state }) => pathToFileURL(`${state}/openclaw.json`).href.replace("openclaw.j", "%6Fpenclaw.j"),
    "after an @": ({ state }) => `@${state}/openclaw.json`,
    "from the home folder": ({ state }) => `~/${path.relative(homedir(), state)}/openclaw.json`,
    "with the end of a tag behind it": ({ at }) => `${at("research")}/..</arg_value>>`,
    "through a link": ({ state, at }) => (symlinkSync(`${state}/openclaw.json`, at("research", "notes")), "notes"),
    "through a link to a file that is not there yet": ({ state, at }) => (
      symlinkSync(`${state}/agents/new.json`, at("research", "notes")),
      "notes"
    ),
    "by going up from a linked folder": ({ state, at, put }) => {
      put(`${state}/credentials/key`);
      symlinkSync(`${state}/credentials`, at("research", "link"));
      return `${at("research")}/link/../openclaw.json`;
    },
    "the plugin's store": ({ state }) => `${state}/peers/peers.sqlite`,
    "a plugin in a workspace": () => ".openclaw/extensions/mine/index.js",
    "the environment of the gateway": () => "/proc/self/environ",
  };
  for (const [name, spell] of Object.entries(spellings)) {
    test(name, async (t) => {
      const world = setUp(t);
      const { gate, outcome } = world;
      const file = spell(world);
      const session = gate.session({ agent: "research" });
      for (const tool of ["read", "write", "edit", "view_image"])
        assert.equal(await outcome(session, tool, { path: file }), "asks", tool);
      assert.equal(await outcome(gate.session({ agent: "ops" }), "write", { path: file }), "passes");
    });
  }

  test("in a patch, an attachment, a listing or a child's folder", async (t) => {
    const { gate, state, outcome } = setUp(t);
    const session = gate.session({ agent: "research" });
    const patch = (line) => ({ input: `*** Begin Patch\r\n*** Update File: a.md\r\n${line}\r\n*** End Patch` });
    const calls = [
      ["apply_patch", patch("  *** Move to: ../openclaw.json ")],
      ["apply_patch", patch(`*** Delete File: ${state}/openclaw.json`)],
      ["message", { action: "send", attachments: [{ media: `${state}/openclaw.json` }] }],
      ["ls", { path: ".." }],
      ["ls", { path: `${state}/media/inbound` }],
      ["sessions_spawn", { task: "x", cwd: `${state}/credentials` }],
      ["write", { path: `${state}/skills/all/SKILL.md` }],
    ];
    for (const [tool, args] of calls) assert.equal(await outcome(session, tool, args), "asks", JSON.stringify(args));
  });

  test("a file that the config includes is the gateway's too, wherever it is", async (t) => {
    const { gate, state, at, put, write } = setUp(t);
    put(`${state}/openclaw.json`, `// comment\n{ plugins: { $include: ["./workspace-research/plugins.json5"] } }`);
    put(at("research", "plugins.json5"), `{ $include: "./deeper.json5" }`);
    const session = gate.session({ agent: "research" });
    const statuses = [];
    for (const name of ["plugins.json5", "deeper.json5", "other.json5"]) statuses.push(await write(session, name));
    assert.deepEqual(statuses, ["asks", "asks", "passes"]);
  });

  test("so is a file that the policy extends", async (t) => {
    const { gate, at, put, write } = setUp(t);
    put(at("research", "rules.yaml"), "reach: all");
    gate.policy = { extends: at("research", "rules.yaml") };
    gate.mail.refreshPolicy();
    assert.equal(await write(gate.session({ agent: "research" }), "rules.yaml"), "asks");
  });

  test("a call that cannot be put to a person is refused", async (t) => {
    const { gate, state } = setUp(t);
    t.mock.method(gate.mail.holds.calls, "hold", () => assert.fail("the disk is full"));
    const { reason, next } = await gate.use(gate.session({ agent: "research" }), "read", {
      path: `${state}/openclaw.json`,
    });
    assert.equal(reason, "store-error");
    assert.match(next, /the disk is full/);
  });

  test("an approval lets that one call through once", async (t) => {
    const { gate, state } = setUp(t);
    const [session, args] = [gate.session({ agent: "research" }), { path: `${state}/openclaw.json` }];
    const { id } = await gate.use(session, "read", args);
    await gate.mail.holds.approve(id, { by: "a person" });
    assert.equal((await gate.use(session, "write", args)).status, "asks");
    assert.equal((await gate.use(session, "read", args)).status, "passes");
    assert.equal((await gate.use(session, "read", args)).status, "asks");
  });
});

test("ordinary work asks nothing, even after a web page", async (t) => {
  const { gate, home, state, at, marked, outcome } = setUp(t, {
    agents: (_at, home) => ({ desk: { cwd: `${home}/app` } }),
  });
  const [session, inProject] = [
    await marked(),
    await marked({ spawnedCwd: `${home}/site`, sessionRoot: `${home}/site` }),
  ];
  const calls = [
    ...[
      "notes.md",
      "AGENTS.md",
      "MEMORY.md",
      "memory/today.md",
      "skills/a/SKILL.md",
      at("research", "a/b.txt"),
      "@scope/x",
    ].map((file) => [session, "write", { path: file }]),
    [session, "ls", {}],
    [session, "apply_patch", { input: "*** Begin Patch\n*** Add File: a.md\n+x\n*** End Patch" }],
    [session, "skill_workshop", { action: "create" }],
    [session, "read", { path: `${home}/elsewhere.txt` }],
    [session, "read", { path: `${state}/skills/weather/SKILL.md` }],
    [session, "read", { path: `${state}/extensions/notes/skills/notes/SKILL.md` }],
    [session, "view_image", { path: "media://inbound/photo.png" }],
    [inProject, "write", { path: "src/users/list.ts" }],
    [inProject, "write", { path: "AGENTS.md" }],
    [await marked({ agent: "desk" }), "write", { path: `${home}/app/main.ts` }],
    [await marked({ spawnedCwd: `${state}/worktrees/one` }), "write", { path: "a.ts" }],
    [gate.session({ agent: "research" }), "write", { path: at("ops", "AGENTS.md") }],
    [gate.session({ agent: "research" }), "write", { path: `${home}/elsewhere.txt` }],
  ];
  for (const [who, tool, args] of calls) assert.equal(await outcome(who, tool, args), "passes", JSON.stringify(args));
});

test("the gateway's default workspace is the system agent's, whose chat turns run there", async (t) => {
  const { state, marked, write } = setUp(t, { agents: () => ({ main: { workspace: undefined } }) });
  const file = `${state}/workspace/notes.md`;
  assert.deepEqual(
    [await write(await marked({ agent: "main" }), file), await write(await marked(), file)],
    ["passes", "asks"],
  );
});

describe("an untrusted session that is not bypassing asks", () => {
  test("before it writes outside its own folders, or uses another agent's workspace", async (t) => {
    const { home, at, marked, outcome } = setUp(t);
    const session = await marked();
    const calls = [
      ["write", { path: `${home}/.bashrc` }],
      ["write", { path: at("research") + "-2/notes.md" }],
      ["edit", { path: "../workspace-ops/AGENTS.md" }],
      ["read", { path: at("ops", "MEMORY.md") }],
      ["ls", { path: at("ops") }],
      ["memory_get", { path: "../workspace-desk/memory/a.md" }],
      ["sessions_spawn", { task: "x", cwd: at("ops") }],
    ];
    for (const [tool, args] of calls) assert.equal(await outcome(session, tool, args), "asks", JSON.stringify(args));
  });

  test("before it writes a prompt file or a note in a workspace that another agent shares", async (t) => {
    const { marked, write } = setUp(t, { agents: (at) => ({ desk: { workspace: at("research") } }) });
    const session = await marked();
    for (const file of ["AGENTS.md", "agents.md", "memory/a.md", "skills/a/SKILL.md", "users/7/USER.md"])
      assert.equal(await write(session, file), "asks", file);
    for (const file of ["report.md", "docs/AGENTS.md", "users/list.ts"])
      assert.equal(await write(session, file), "passes", file);
  });

  test("before it writes a prompt file that a bypassing session of its own agent gets", async (t) => {
    const { marked, write } = setUp(t);
    const guarded = await marked({ agent: "ops", mode: "guarded" });
    assert.deepEqual([await write(guarded, "AGENTS.md"), await write(guarded, "memory/a.md")], ["asks", "passes"]);
  });

  test("where one workspace lies in another, the inner one is its own agent's", async (t) => {
    const { at, marked, write } = setUp(t, { agents: (at) => ({ desk: { workspace: at("research", "desk") } }) });
    const [outer, inner] = [await marked(), await marked({ agent: "desk" })];
    assert.deepEqual(
      [
        await write(inner, "AGENTS.md"),
        await write(inner, "../a.md"),
        await write(outer, at("research", "desk", "a.md")),
      ],
      ["passes", "asks", "asks"],
    );
  });

  test("by the host's path, where its sandbox shows a folder under another", async (t) => {
    const sandbox = (at) => ({ mode: "all", docker: { binds: [`${at("ops")}:/team:rw`] } });
    const { marked, write } = setUp(t, { agents: (at) => ({ research: { sandbox: sandbox(at) } }) });
    const session = await marked();
    assert.deepEqual([await write(session, "/workspace/a.md"), await write(session, "/team/a.md")], ["passes", "asks"]);
  });

  test("before it calls a tool that changes the gateway", async (t) => {
    const { gate, marked, outcome } = setUp(t);
    const sessions = [await marked(), gate.session({ agent: "research" }), await marked({ agent: "ops" })];
    for (const tool of ["gateway", "plugins", "terminal", "nodes"]) {
      const statuses = [];
      for (const session of sessions) statuses.push(await outcome(session, tool, { action: "x" }));
      assert.deepEqual(statuses, ["asks", "passes", "passes"], tool);
    }
  });
});

describe("a file carries its writer's marks", () => {
  test("to whoever reads, edits, lists or searches it, and to nobody else", async (t) => {
    const { gate, at, marked, write, marksOf } = setUp(t);
    for (const file of ["out/report.md", "memory/a.md"]) await write(await marked(), at("research", file));
    const after = async (tool, args, agent = "ops") => {
      const reader = gate.session({ agent });
      await gate.use(reader, tool, args);
      return (await marksOf(reader)).join();
    };
    const report = at("research", "out/report.md");
    for (const tool of ["read", "edit"]) assert.equal(await after(tool, { path: report }), "untrusted", tool);
    assert.equal(await after("ls", { path: path.dirname(report) }), "untrusted");
    assert.equal(await after("memory_search", { query: "a" }, "research"), "untrusted");
    assert.equal(await after("memory_get", { path: "memory/a.md" }, "research"), "untrusted");
    assert.equal(await after("memory_search", { query: "a" }), "");
    assert.equal(await after("ls", { path: at("research") }), "");
    assert.equal(await after("read", { path: `${report}.bak` }), "");
    rmSync(report);
    assert.equal(await after("read", { path: report }), "");
  });

  test("but not if a person has denied the write", async (t) => {
    const { gate, at, put, marked, write, marksOf } = setUp(t);
    put(at("ops", "a.md"));
    await write(await marked(), at("ops", "a.md"));
    const reader = gate.session({ agent: "ops" });
    await gate.use(reader, "read", { path: "a.md" });
    assert.deepEqual(await marksOf(reader), []);
  });

  test("into each prompt that the gateway puts it in, until a person clears it", async (t) => {
    const { gate, at, marked, write, marksOf, startTurn } = setUp(t);
    const fresh = async (prompt) => {
      const session = gate.session({ agent: "research" });
      await startTurn(session, prompt);
      return marksOf(session);
    };
    await write(await marked(), at("research", "memory/today.md"));
    assert.deepEqual([await fresh(), await fresh("Notes from memory/today.md: …")], [[], ["untrusted"]]);
    await write(await marked(), at("research", "MEMORY.md"));
    assert.deepEqual(await fresh(), ["untrusted"]);
    gate.mail.marks.files.clear((await gate.directory.get("agent:research:main")).promptFolders);
    assert.deepEqual(await fresh(), []);
  });
});

test("a mark's path matches however a tool's argument spells it", async (t) => {
  const { gate, home, put, marksOf } = setUp(t);
  for (const file of ["My Finance/a.csv", "disk/pay/a.csv", "Résumé/a.csv", "Sam’s plan.txt"]) put(`${home}/${file}`);
  symlinkSync(`${home}/disk/pay`, `${home}/pay`);
  const paths = ["My Finance", "pay/**", "Résumé".normalize("NFD"), "Sam’s plan.txt"].map((name) => `${home}/${name}`);
  gate.policy = { marks: { payroll: { paths } } };
  gate.mail.refreshPolicy();
  const typed = [
    `file://${home}/My%20Finance/a.csv`,
    `${home}/disk/pay/a.csv`,
    `${home}/Résumé/a.csv`,
    `${home}/Sam's\u00a0plan.txt`,
  ];
  for (const file of [...typed, `${home}/disk/other.csv`]) {
    const session = gate.session({ agent: "ops" });
    await gate.use(session, "read", { path: file });
    assert.deepEqual(await marksOf(session), typed.includes(file) ? ["payroll"] : [], file);
  }
});

describe("no other way to a file gets past the rule", () => {
  for (const unseen of ["\r", "\u2028"]) {
    test(`a patch whose path has ${JSON.stringify(unseen)} in it`, async (t) => {
      const { marked, outcome } = setUp(t);
      const input = `*** Begin Patch\n*** Add File: n.md${unseen}/../../workspace-ops/AGENTS.md\n+x\n*** End Patch`;
      assert.equal(await outcome(await marked(), "apply_patch", { input }), "asks");
    });
  }

  test("a search from a folder above the gateway's state", async (t) => {
    const { gate, home, outcome } = setUp(t);
    const session = gate.session({ agent: "research" });
    assert.equal(await outcome(session, "grep", { path: home, pattern: "token" }), "asks");
    assert.equal(await outcome(session, "grep", { pattern: "token" }), "passes");
  });

  test("a skill that the agent makes", async (t) => {
    const { gate, state, marked, write, marksOf, startTurn } = setUp(t);
    const skill = (agent) => path.join(state, "agents", agent, "agent/workshop-skills/a/SKILL.md");
    gate.session({ agent: "ops" });
    assert.equal(await write(await marked({ agent: "ops", mode: "guarded" }), skill("ops")), "asks");
    assert.equal(await write(await marked(), skill("research")), "passes");
    const other = gate.session({ agent: "research" });
    await startTurn(other);
    assert.deepEqual(await marksOf(other), ["untrusted"]);
  });
});
