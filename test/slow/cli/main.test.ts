import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { command } from "../../harness/command.ts";

const POLICY = `reach: all
rules:
  - { id: upward, via: { agent: support }, to: { agent: ops }, inbound: hold, expires: 30m }
tests:
  - { from: { agent: support }, to: { agent: ops }, expect: hold }
`;

const NO_RULES = { plugins: { entries: { peers: { config: { policy: {} } } } } };

describe("openclaw-peers", { concurrency: 2 }, () => {
  test("help exits 0, and wrong use 2", async () => {
    assert.match((await command(["--help"])).stdout, /check[^]*explain[^]*paths[^]*test/);
    for (const args of [[], ["chek"], ["check"], ["explain", "a,mode=root", "b"], ["explain", "a", "script"]]) {
      const { code, stdout, stderr } = await command(args);
      assert.deepEqual([code, stdout, stderr !== ""], [2, "", true], args.join(" "));
    }
  });

  test("check passes a valid file, and warns of what has no effect", async () => {
    const files = { "a.yaml": POLICY, ".openclaw/peers.yaml": "limits: { maxHeld: 1 }" };
    const { code, stdout } = await command(["check", ...Object.keys(files)], files);
    assert.equal(code, 0);
    assert.match(stdout, /^a.yaml: a valid gateway layer; 1 rule, 1 test passed$/m);
    assert.match(stdout, /peers.yaml:1:1: warning: .*limits/);
  });

  test("check gives every error at its line, in each format", async () => {
    const files = {
      "a.yaml": "# policy\nraech: all\ncrossSessionInbound: reject\n",
      "b.json": '{\n  "raech": "all",\n  "crossSessionInbound": "reject"\n}',
      "c.json5": "{ // policy\n  raech: 'all',\n  crossSessionInbound: 'reject',\n}",
    };
    const { code, stdout } = await command(["check", "--json", ...Object.keys(files), "missing.yaml"], files);
    const places = JSON.parse(stdout).files.map(({ errors }) => errors.map(({ line, column }) => `${line}:${column}`));
    assert.deepEqual(places, [["2:1", "3:22"], ["2:3", "3:26"], ["2:3", "3:24"], ["undefined:undefined"]]);
    assert.equal(code, 1);
  });

  test("check reads a folder as one managed layer", async () => {
    const files = { "etc/managed.yaml": POLICY, "etc/managed.d/10.yaml": POLICY, "other/notes.txt": "" };
    const { code, stdout } = await command(["check", "etc", "other"], files);
    assert.equal(code, 1);
    assert.match(stdout, /10.yaml:3:\d+: another rule of this layer has the id "upward"[^]*other has no managed/);
  });

  test("check warns when one managed file keeps the others from being enforced", async () => {
    const files = { "org/managed.yaml": "reach: self", "org/managed.d/trial.yaml": "enforcement: observe" };
    assert.match((await command(["check", "org"], files)).stdout, /trial.yaml:1:14: warning: observe covers the whole/);
    assert.doesNotMatch((await command(["check", "org/managed.d/trial.yaml"], files)).stdout, /warning/);
  });

  test("explain gives the classes, each layer, the result and the way to change it", async () => {
    const files = {
      "a.yaml": POLICY,
      "managed/managed.d/10.yaml": "enforcement: observe\ncrossSessionInbound: refuse",
    };
    const args = ["desk,exec=false", "ops,mode=full", "--via", "support", "--policy", "a.yaml", "--managed", "managed"];
    const { code, stdout } = await command(["explain", ...args], files);
    assert.equal(code, 0);
    assert.match(stdout, /^sender .* prompting +it has no exec tool\nreceiver .* bypassing +its mode is full$/m);
    assert.match(stdout, /^managed +refuse +.*only observing\ngateway +hold +rule upward: hold for 30m$/m);
    assert.match(stdout, /^Result: hold, by the rule upward in the gateway layer\.$[^]*^- A person can approve/m);
  });

  test("explain takes agents and policy from a config, and says what stops a send earlier", async () => {
    const config = { agents: { entries: { web: { tools: { exec: { mode: "deny" } } }, ops: {} } }, ...NO_RULES };
    const { stdout } = await command(["explain", "web", "ops", "--config", "c.json", "--json"], { "c.json": config });
    assert.partialDeepStrictEqual(JSON.parse(stdout), {
      sender: { class: "prompting" },
      decision: { inbound: "hold", reason: "class" },
      stop: { reason: "unreachable" },
    });
  });

  test("explain and paths tell an answer from a question", async () => {
    const rules = [
      { id: "answers", answer: true, inbound: "accept" },
      { id: "questions", from: { agent: "ops" }, answer: false, inbound: "accept" },
    ];
    const config = { agents: { entries: { web: { tools: { exec: { mode: "deny" } } }, ops: {} } } };
    const run = (...args) => command([...args, "--policy", "p.json"], { "p.json": { rules }, "c.json": config });
    const question = await run("explain", "web", "ops,mode=full");
    assert.match(
      question.stdout,
      /Result: hold[^]*unreachable[^]*answers the receiver's question, the result is accept/,
    );
    const answer = await run("explain", "web", "ops,mode=full", "--answer");
    assert.match(answer.stdout, /Result: accept, by the rule answers[^]*not an answer, the result is hold/);
    assert.doesNotMatch(answer.stdout, /unreachable/);
    assert.equal((await run("explain", "script", "ops", "--answer")).code, 2);
    const { code, stdout } = await run("paths", "c.json");
    assert.equal(code, 1);
    assert.match(stdout, /^web +prompting +ops \(answers only\)[^]*web -> ops +answer +the rule answers/m);
  });

  test("explain ends with the key, the value and the file that would get the message through", async () => {
    const config = {
      agents: { entries: { lead: {}, clerk: {} } },
      tools: { agentToAgent: { allow: ["lead", "clerk"] } },
      ...NO_RULES,
    };
    const last = async (files, ...more) =>
      (
        await command(["explain", "lead", "clerk", "--config", "c.json", ...more], { "c.json": config, ...files })
      ).stdout
        .split("\n")
        .at(-2);
    assert.equal(
      await last({}),
      "- To get it through: in c.json, under plugins.entries.peers.config.policy, set agents.lead.reach: all. It is then delivered.",
    );
    const files = { "p.yaml": "extends: base.yaml\nreach: all", "base.yaml": "permissions: { deny: [SendMessage] }" };
    assert.match(
      await last(files, "--policy", "p.yaml"),
      /in \S*base.yaml, remove SendMessage from permissions.deny\./,
    );
  });

  test("explain takes from a config what is published to another gateway, and whether that is believed", async () => {
    const remote = { gateways: { laptop: { trustClass: true } }, publish: [{ agent: "ops" }] };
    const config = {
      agents: { entries: { dev: {}, ops: {} } },
      plugins: { entries: { peers: { config: { remote, policy: {} } } } },
    };
    const run = async (to) =>
      (await command(["explain", "ci,gateway=laptop,mode=full", to, "--config", "c.json"], { "c.json": config }))
        .stdout;
    assert.match(await run("ops"), /Result: accept[^]*To stop it: .*from: \{ gateway: "laptop", agent: "ci" \}/);
    assert.match(await run("dev"), /does not publish it[^]*add \{ agent: "dev" \} to \S*remote.publish\./);
  });

  test("check says what a file is that is no policy", async () => {
    const settings = {
      hooks: {},
      dialogExpiry: "5m",
      permissions: { allow: ["Bash"], deny: ["Read(.env)", "SendMessage"] },
    };
    const files = { "settings.json": settings, "c.json": { agents: { entries: {} }, plugins: {} } };
    const { code, stdout } = await command(["check", ...Object.keys(files)], files);
    assert.equal(code, 1);
    assert.match(stdout, /Claude Code's settings.*policy file: dialogExpiry, SendMessage in permissions.deny$/m);
    assert.match(stdout, /^c.json: this is a gateway's config/m);
    assert.doesNotMatch(stdout, /did you mean/);
  });

  test("paths --against fails only if a route to commands opens", async () => {
    const asks = { tools: { exec: { mode: "ask" } } };
    const configWith = (policy) => ({
      agents: { entries: { web: asks, desk: asks, ops: {}, db: {} } },
      plugins: { entries: { peers: { config: { policy } } } },
    });
    const to = (agent, more) => ({ id: agent, from: { agent: "web" }, to: { agent }, inbound: "accept", ...more });
    const closed = (...rules) => ({ crossSessionInbound: "refuse", rules });
    const run = async (old, draft) => {
      const files = { "old.json": old, "c.json": configWith(draft) };
      const { code, stdout } = await command(["paths", "c.json", "--against", "old.json", "--json"], files);
      const { opened, closed, changed } = JSON.parse(stdout);
      const ends = (routes) => routes.map((hops) => `${hops[0].from} ${hops.at(-1).to}`);
      return [code, ends(opened), ends(closed), changed.map(({ from, to, now }) => `${from} ${to} ${now}`)];
    };
    const old = closed(to("ops"));
    assert.deepEqual(await run(old, closed(to("ops"), to("db"))), [1, ["web db"], [], ["web db delivered"]]);
    assert.deepEqual(await run(configWith(old), closed(to("desk"))), [
      0,
      [],
      ["web ops"],
      ["web desk delivered", "web ops closed"],
    ]);
    const question = { id: "asks", from: { agent: "ops" }, to: { agent: "web" }, inbound: "accept" };
    const answers = closed(question, to("ops", { answer: true }));
    assert.deepEqual(await run(answers, closed(question, to("ops"))), [1, ["web ops"], [], ["web ops delivered"]]);
    assert.deepEqual(await run({ raech: "all" }, old), [1, [], [], []]);
  });

  test("explain gives a confined message's terms, or why it cannot be confined", async () => {
    const files = { "p.json": { reach: "all", rules: [{ id: "side", inbound: "confine", allow: ["web"] }] } };
    const run = async (to) => (await command(["explain", "web", to, "--policy", "p.json"], files)).stdout;
    assert.match(await run("ops"), /^Result: confine, by the rule side .*\nIt goes to a side session.*one of: web\.$/m);
    assert.match(await run("ops,ownShell=true"), /^Result: hold, as cannot-confine: /m);
  });

  test("explain gives a sender of the kind script no class", async () => {
    const { stdout } = await command(["explain", "kind=script,mode=full", "ops,mode=full"]);
    assert.match(stdout, /unknown[^]*Result: hold/);
  });

  test("explain fails on a layer that cannot be read", async () => {
    const { code, stdout } = await command(["explain", "a", "a", "--managed", "nowhere.yaml"]);
    assert.equal(code, 1);
    assert.match(stdout, /does not exist[^]*Result: refuse/);
    const wrongFolder = await command(["explain", "a", "a", "--managed", "org"], { "org/policy.yaml": "" });
    assert.equal(wrongFolder.code, 1);
    assert.match(wrongFolder.stdout, /org has no managed\.\* file/);
  });

  test("test shows the case, the step, expected and actual, with no escape and no noise", async () => {
    const fixture = `cases:
  - { name: fine, steps: [{ advance: 1s }] }
  - name: "wrong \\e[2J"
    sessions: { a: {} }
    steps:
      - { post: { to: a }, expect: { status: held, reason: class } }
`;
    assert.deepEqual(await command(["test", "f.yaml"], { "f.yaml": fixture }), {
      code: 1,
      stderr: "",
      stdout: `FAIL  wrong \\u001b[2J
      f.yaml:6:9: step 1 (post)
        expected  status: "held"
        actual    status: "delivered"

1 passed, 1 failed
`,
    });
  });

  test("paths fails on a route, and draws it", async () => {
    const entries = { 'w"eb': { tools: { deny: ["exec"] } }, ops: {} };
    const files = { "c.json": { agents: { entries }, ...NO_RULES }, "open.yaml": "crossSessionInbound: accept" };
    assert.equal((await command(["paths", "c.json"], files)).code, 0);
    const table = await command(["paths", "c.json", "--policy", "open.yaml"], files);
    assert.equal(table.code, 1);
    assert.match(table.stdout, /^w"eb +prompting +ops +-$[^]*^ {2}w"eb -> ops$[^]*own mode/m);
    const graph = await command(["paths", "c.json", "--policy", "open.yaml", "--mermaid"], files);
    assert.match(graph.stdout, /^flowchart LR\n {2}n0\["w#34;eb"\]:::prompting\n.*\n {2}n0 ==> n1\n {2}n1 --> n0\n/);
  });
});
