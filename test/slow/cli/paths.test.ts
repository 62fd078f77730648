import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";
import fc from "fast-check";
import { policyOf } from "../../../plugin/cli/given-policy.ts";
import { Hops, senderOf } from "../../../plugin/cli/survey/hops.ts";
import { SurveyMarks, union } from "../../../plugin/cli/survey/marks.ts";
import { mermaid } from "../../../plugin/cli/survey/mermaid.ts";
import { Pairs } from "../../../plugin/cli/survey/pairs.ts";
import { RouteFinder } from "../../../plugin/cli/survey/routes.ts";
import { standInsOf } from "../../../plugin/cli/survey/stand-ins.ts";
import { survey } from "../../../plugin/cli/survey/survey.ts";
import { selects } from "../../../plugin/policy/selector.ts";
import { PolicyStack } from "../../../plugin/policy/stack.ts";
import { folderWith } from "../../harness/command.ts";

const ASKS = { tools: { exec: { mode: "ask" } } };
const AGENTS = { web: ASKS, desk: ASKS, dev: ASKS, ops: {} };
const accept = (from, to) => ({ id: `${from}-${to}`, from: { agent: from }, to: { agent: to }, inbound: "accept" });
const LINE = [accept("web", "desk"), accept("desk", "dev"), accept("dev", "ops")];

function surveyOf({ entries = AGENTS, policy = {}, remote, files, ...rest }) {
  const config = { agents: { entries }, plugins: { entries: { peers: { config: { policy, remote } } } }, ...rest };
  const folder = folderWith({ "openclaw.json": config, "managed.yaml": "", ...files });
  return survey({ config: path.join(folder, "openclaw.json"), managed: folder });
}

function routesOf(options) {
  const { routes, errors } = surveyOf(options);
  assert.deepEqual(errors, []);
  return routes.map((hops) =>
    [hops[0].from, ...hops.map(({ to, how }) => (how === "message" ? to : `${how}:${to}`))].join(" "),
  );
}

const onlyBy = (...rules) => ({ policy: { crossSessionInbound: "refuse", rules } });

test("with a policy that sets nothing, the class table holds every way up", () => {
  const { senders, routes } = surveyOf({});
  assert.deepEqual(routes, []);
  assert.partialDeepStrictEqual(senders[0], {
    name: "web",
    class: "prompting",
    delivered: ["desk", "dev"],
    held: ["ops"],
  });
});

test("a three-hop route is found, and goes once a rule holds it", () => {
  assert.deepEqual(routesOf(onlyBy(...LINE)), ["web desk dev ops", "desk dev ops", "dev ops"]);
  assert.deepEqual(routesOf(onlyBy(...LINE, { id: "stop", to: { agent: "ops" }, inbound: "hold" })), []);
});

test("the route is a shortest one", () => {
  assert.equal(routesOf(onlyBy(...LINE, accept("web", "dev")))[0], "web dev ops");
});

test("via forgets in a later turn, and a mark does not", () => {
  const stop = { id: "stop", to: { agent: "ops" }, inbound: "hold" };
  const byVia = onlyBy(...LINE, { ...stop, via: { agent: "desk" } });
  assert.deepEqual(routesOf(byVia), ["web desk dev ops", "desk dev ops", "dev ops"]);
  assert.deepEqual(
    surveyOf(byVia).routes[0].map(({ later }) => later),
    [undefined, undefined, true],
  );

  const marks = { seen: { sessions: [{ agent: "desk" }] } };
  const byMark = (...more) => ({
    policy: { ...onlyBy(...LINE, { ...stop, from: { mark: "seen" } }, ...more).policy, marks },
  });
  assert.deepEqual(routesOf(byMark()), ["dev ops"]);
  const round = byMark(accept("web", "a"), accept("a", "b"), accept("b", "dev"));
  assert.equal(routesOf({ ...round, entries: { ...AGENTS, a: ASKS, b: ASKS } })[0], "web a b dev ops");
});

test("a mark that a tool can give opens a route, and goes along with the text", () => {
  const marked = { ...LINE[2], from: { agent: "dev", mark: "payroll" } };
  const entries = { web: ASKS, desk: { tools: { allow: ["sessions_send"] } }, ops: {} };
  entries.dev = entries.desk;
  for (const payroll of [{ tools: ["pay__get"] }, { paths: ["~/pay"] }]) {
    const policy = { ...onlyBy(LINE[0], LINE[1], marked).policy, marks: { payroll } };
    const { routes } = surveyOf({ entries, policy, mcp: { servers: { pay: {} } } });
    assert.deepEqual(
      routes.map((hops) => hops.map(({ from, marks }) => `${from} ${marks}`)),
      [["web payroll", "desk payroll", "dev payroll"]],
    );
  }
});

test("commands that a reviewer lets through are a goal for an agent that has none", () => {
  const reviewed = { tools: { exec: { mode: "auto" } } };
  const entries = { web: ASKS, dev: reviewed, qa: reviewed };
  assert.deepEqual(routesOf({ entries }), ["web dev"]);
  const gains = { id: "gains", gains: ["commands"], inbound: "hold" };
  assert.deepEqual(routesOf({ entries, policy: { rules: [gains] } }), []);
});

test("a stranger's text is followed from an agent that has web or MCP tools, or can be in a group", () => {
  const entries = { research: {}, ops: { tools: { allow: ["exec", "sessions_send"] } } };
  const found = (options) => {
    const { ok, untrustedRoutes } = surveyOf({ entries, ...options });
    return [ok, ...untrustedRoutes.map(([{ from, untrustedBy }]) => `${from} ${untrustedBy}`)];
  };
  assert.deepEqual(found({}), [true, "research can call browser"]);
  const offline = { tools: { deny: ["group:web", "browser", "code_execution"] } };
  assert.deepEqual(found(offline), [true]);
  const mcp = { servers: { docs: {} } };
  assert.deepEqual(found({ ...offline, mcp }), [true, "research can call docs__*"]);
  assert.deepEqual(found({ ...offline, mcp, policy: { marks: { untrusted: { except: ["docs__*"] } } } }), [true]);
  assert.equal(found({ ...offline, channels: { slack: {} } })[2], "ops can be in a group");

  const holding = (to) => ({ policy: { rules: [{ id: "r", from: { mark: "untrusted" }, to, inbound: "hold" }] } });
  assert.deepEqual(found(holding({ power: "commands" })), [true]);
  assert.deepEqual(found(holding({ agent: "research" })), [false, "research can call browser"]);
  const [rule] = holding({ power: "commands" }).policy.rules;
  for (const policy of [{ rules: [{ ...rule, enforcement: "observe" }] }, { enforcement: "observe", rules: [rule] }])
    assert.deepEqual(found({ policy }), [true, "research can call browser"]);
  assert.deepEqual(found({ policy: "preset:strict", channels: { slack: {} } }), [true]);
  const statedLimit = ["research can call browser", "ops can be in a group"];
  assert.deepEqual(found({ policy: "preset:recommended", channels: { slack: {} } }), [true, ...statedLimit]);
});

test("a confined hop is a route only if commands are allowed at each step", () => {
  const confine = (from, to, terms) => ({ ...accept(from, to), answer: false, inbound: "confine", ...terms });
  const first = (options) => {
    const { senders, routes } = surveyOf(options);
    return [senders[0].confined, senders[0].held, routes.filter(([hop]) => hop.from === "web").length];
  };
  for (const [allow, routes] of [
    [undefined, 0],
    [["web", "write"], 0],
    [["commands"], 1],
    [["exec"], 1],
  ]) {
    const rules = [
      confine("web", "ops", { allow }),
      { id: "rest", from: { agent: "web" }, to: { class: "prompting" }, inbound: "refuse" },
      { ...accept("ops", "web"), inbound: "hold" },
    ];
    assert.deepEqual(first({ policy: { rules } }), [["ops"], [], routes]);
    const entries = { web: ASKS, ops: { runtime: { type: "acp" } } };
    assert.deepEqual(first({ entries, policy: { rules } }), [[], ["ops"], 0]);
  }

  const entries = { web: ASKS, desk: ASKS, ops: {} };
  const through = (terms) => {
    const rules = [
      confine("web", "desk", terms),
      accept("desk", "ops"),
      { ...accept("desk", "web"), inbound: "refuse" },
    ];
    return surveyOf({ entries, policy: { rules } }).routes.find(([hop]) => hop.from === "web");
  };
  assert.equal(through({}), undefined);
  assert.partialDeepStrictEqual(through({ allow: ["commands"] }), [{ confined: true }, { to: "ops", confined: true }]);
  assert.equal(through({ allow: ["commands"], context: "copy" }), undefined);
});

test("a confined question is answered", () => {
  const rules = [{ ...accept("ops", "web"), inbound: "confine" }];
  assert.deepEqual(routesOf({ entries: { web: ASKS, ops: {} }, policy: { rules } }), ["web reply:ops"]);
});

test("a via rule that accepts opens a route only for text that came that way", () => {
  const opens = { ...accept("dev", "ops"), via: { agent: "desk" } };
  const policy = { ...onlyBy(LINE[0], LINE[1], opens).policy, permissions: { deny: ["peers_send"] } };
  assert.deepEqual(routesOf({ policy }), ["web desk dev ops", "desk dev ops"]);
});

test("an awaited reply and a sub-agent's report are routes", () => {
  assert.equal(routesOf({ policy: { rules: [accept("ops", "web")] } })[0], "web reply:ops");
  const entries = { web: ASKS, ops: { subagents: { allowAgents: ["web"] } } };
  assert.deepEqual(routesOf({ entries }), ["web report:ops"]);
  assert.deepEqual(routesOf({ entries, policy: { tools: { profile: "messaging" } } }), []);
});

test("a route that is open only to answers is shown as that, and only if the question gets through", () => {
  const entries = { web: ASKS, ops: {} };
  const answers = { id: "answers", answer: true, inbound: "accept" };
  const asked = surveyOf({ entries, ...onlyBy(answers, accept("ops", "web")) });
  assert.deepEqual(asked.routes, [
    [{ from: "web", to: "ops", how: "reply", answer: true, grounds: "the rule answers in the gateway layer" }],
  ]);
  assert.deepEqual(
    asked.senders.map(({ delivered, answersOnly }) => [delivered, answersOnly]),
    [
      [["ops"], ["ops"]],
      [["web"], []],
    ],
  );
  assert.ok(mermaid(asked).includes("  n0 ==>|answers only| n1"));

  const reach = (policy) => {
    const { routes, senders } = surveyOf({ entries, ...policy });
    return [routes.length, senders[0].delivered, senders[0].held];
  };
  assert.deepEqual(reach(onlyBy(answers)), [0, [], []]);
  const heldQuestion = onlyBy(answers, { ...accept("ops", "web"), answer: false, inbound: "hold" });
  assert.deepEqual(reach(heldQuestion), [0, [], ["ops"]]);
  assert.match(surveyOf({ entries, ...heldQuestion }).notes.at(-1), /its answer through unread/);
  const heldAnswer = { policy: { rules: [accept("ops", "web"), { ...answers, inbound: "hold" }] } };
  assert.deepEqual(reach(heldAnswer), [0, [], ["ops"]]);
});

test("a rule that holds only answers leaves other replies open, which need no reach", () => {
  const rules = [{ id: "answers", answer: true, inbound: "hold" }];
  const policy = { crossSessionInbound: "accept", reach: "all", agents: { web: { reach: "self" } }, rules };
  const { routes } = surveyOf({ entries: { web: ASKS, ops: {} }, policy });
  assert.deepEqual(
    routes.flat().map(({ how, answer }) => [how, answer]),
    [["reply", undefined]],
  );
});

test("a rule that accepts only some sessions of an agent still opens a route", () => {
  for (const from of [{ kind: "hook" }, { channel: "slack" }, { key: "agent:web:inbox-*" }, { key: "*:inbox" }]) {
    const rules = [{ id: "some", from: { ...from, agent: "web" }, inbound: "accept" }];
    assert.equal(routesOf({ policy: { rules } })[0], "web ops", JSON.stringify(from));
  }
});

test("scopes, tools and the gateway's own settings close routes", () => {
  const open = { crossSessionInbound: "accept" };
  const entries = { web: ASKS, ops: {} };
  assert.deepEqual(routesOf({ entries, policy: open }), ["web ops"]);
  for (const closed of [
    { policy: { ...open, reach: "agent" } },
    { policy: { ...open, agents: { web: { tools: { deny: ["SendMessage"] } } } } },
    { tools: { deny: ["sessions_send"] } },
    { policy: { ...open, reach: "all", tools: { deny: ["sessions_send"] } }, tools: { deny: ["peers"] } },
    { tools: { sessions: { visibility: "agent" } } },
    { tools: { agentToAgent: { enabled: false } } },
    { tools: { agentToAgent: { allow: ["ops"] } } },
    { files: { "managed.yaml": "crossSessionInbound: hold" } },
  ]) {
    assert.deepEqual(routesOf({ entries, policy: open, ...closed }), [], JSON.stringify(closed));
  }
});

test("classes come from the config", () => {
  const sandbox = { mode: "all" };
  const entries = {
    plain: {},
    listed: { tools: { exec: { security: "allowlist" } } },
    always: { tools: { exec: { ask: "always" } } },
    denied: { tools: { deny: ["group:runtime"] } },
    chat: { tools: { profile: "messaging" } },
    given: { tools: { profile: "messaging", alsoAllow: ["bash"] } },
    boxed: { sandbox },
    leaky: { sandbox, tools: { exec: { host: "gateway" } } },
    mixed: { sandbox: { mode: "non-main" } },
    harness: { runtime: { type: "acp" } },
    told: {},
  };
  const { senders } = surveyOf({ entries, policy: { agents: { told: { class: "prompting" } } } });
  const names = (wanted) => senders.filter((sender) => sender.class === wanted).map(({ name }) => name);
  assert.deepEqual(names("bypassing"), ["plain", "given", "mixed (bypassing)"]);
  assert.deepEqual(names("unknown"), ["leaky", "harness"]);
  assert.deepEqual(names("prompting"), ["listed", "always", "denied", "chat", "boxed", "mixed (prompting)", "told"]);
});

test("agents.list and a policy file beside the config are read", () => {
  const agents = { list: [{ id: "Web", ...ASKS }, { id: "ops" }] };
  const files = { "peers.yaml": "crossSessionInbound: accept" };
  assert.deepEqual(routesOf({ agents, policy: "peers.yaml", files }), ["web ops"]);
});

test("another gateway is a sender to what is published", () => {
  const rules = [{ id: "theirs", from: { gateway: "laptop", agent: "ci", class: "prompting" }, inbound: "accept" }];
  const gateways = { laptop: {} };
  assert.deepEqual(routesOf({ policy: { rules }, remote: { gateways, publish: [{ agent: "ops" }] } }), [
    "@laptop (prompting) ops",
  ]);
  assert.deepEqual(routesOf({ policy: { rules }, remote: { gateways, publish: [{ agent: "web" }] } }), []);
  assert.deepEqual(routesOf({ policy: { rules }, remote: { gateways, publish: [{ key: "agent:ops:inbox" }] } }), [
    "@laptop (prompting) ops",
  ]);
  const asked = routesOf({ policy: { reach: "all" }, remote: { gateways, publish: [{ agent: "ops" }] } });
  assert.equal(asked[0], "@laptop (prompting) reply:ops");
});

test("what cannot be seen or does not apply is an error", () => {
  const messages = (options) =>
    surveyOf(options)
      .errors.map(({ message }) => message)
      .join();
  assert.match(messages({ entries: { $include: "agents.json" } }), /\$include is not followed/);
  assert.equal(messages({ channels: { $include: "channels.json" } }), "");
  assert.match(messages({ policy: { raech: "all" } }), /did you mean reach/);
  for (const plugins of [{ enabled: false }, { deny: ["peers"] }, { allow: ["slack"] }]) {
    assert.match(messages({ plugins }), new RegExp(`turned off.*until you .*plugins.${Object.keys(plugins)}`));
    assert.partialDeepStrictEqual(surveyOf({ plugins }), { ok: false, senders: [{ name: "web" }] });
  }
  assert.match(surveyOf({ plugins: {} }).notes[0], /assumes the peers plugin/);
  assert.doesNotMatch(surveyOf({}).notes.join(), /assumes/);
  assert.match(surveyOf({ policy: "preset:recommended" }).notes[0], /allowConversationAccess.*cannot-confine/);
  assert.equal(messages({ plugins: { allow: ["slack", "peers"] } }), "");
  assert.throws(() => surveyOf({ tools: { deny: "exec" } }), /openclaw.json:\d+:\d+: "exec" is not/);
});

test("a line of 200 agents is followed to its end", () => {
  const names = Array.from({ length: 200 }, (_, index) => `a${index}`);
  const entries = Object.fromEntries(names.map((name) => [name, name === "a199" ? {} : ASKS]));
  const rules = names.slice(1).map((name, index) => accept(names[index], name));
  assert.equal(routesOf({ entries, ...onlyBy(...rules) })[0], names.join(" "));
});

test("twice the agents and key rules take about four times the decisions", (t) => {
  const shapes = [
    (index) => ({ from: { key: `agent:*:in${index}` }, to: { agent: `a${index}` } }),
    (index) => ({ from: { agent: `a${index}` }, to: { key: `*:in${index}` } }),
    (index) => ({ from: { key: `*:in${index}` }, to: { agent: `a${index}`, class: "prompting" } }),
    (index) => ({ from: { key: `agent:a${index}:out` }, to: { key: `agent:a${index + 1}:in` } }),
  ];
  const { mock } = t.mock.method(PolicyStack.prototype, "inbound");
  const decisions = (size, shape) => {
    const entries = Object.fromEntries(Array.from({ length: size }, (_, at) => [`a${at}`, at % 4 === 3 ? {} : ASKS]));
    const rules = Array.from({ length: size }, (_, at) => ({ id: `r${at}`, ...shape(at), inbound: "accept" }));
    mock.resetCalls();
    surveyOf({ entries, ...onlyBy(...rules) });
    return mock.callCount();
  };
  for (const shape of shapes) {
    const growth = decisions(24, shape) / decisions(12, shape);
    assert.ok(growth > 1 && growth < 5, `${growth} times for ${shape}`);
  }
});

/** The length of a shortest route to each agent, by trying every state of the text that the rules tell apart. */
function shortestByForce(hops, standIns, start, rules) {
  const viaTests = rules.flatMap(({ via }) => (via ? selects(via) : []));
  const ways = new Map();
  const arrive = (at, text, length) => {
    for (const marks of at.markSets.map((own) => union(text.marks, own))) {
      const key = JSON.stringify([
        at.session.id,
        viaTests.map((matches) => text.via.some(matches)),
        marks,
        text.confined,
      ]);
      if (!ways.has(key)) ways.set(key, { at, text: { ...text, marks }, length });
    }
  };
  arrive(start, { via: [], marks: [] }, 0);
  const lengths = {};
  for (const { at, text, length } of ways.values()) {
    for (const to of standIns) {
      const hop = hops.open(at, to, text);
      if (!hop) continue;
      if (to.receives === "bypassing") lengths[to.name] ??= length + 1;
      const { terms } = hop.decision;
      const passed = { marks: union(hop.sent.marks, hop.toMarks), confined: terms && { terms, exposed: terms.copy } };
      for (const via of [[], [...text.via, senderOf(at, text)]]) arrive(to, { ...passed, via }, length + 1);
    }
  }
  return lengths;
}

test("the search and the table find what trying everything finds", () => {
  const entries = { ...AGENTS, root: {} };
  const agent = fc.constantFrom(...Object.keys(entries));
  const key = fc.constantFrom("*:x", "*:y", "agent:web:*", "agent:dev:x", "*:main");
  const mark = fc.constantFrom("untrusted", "seen");
  const marks = { seen: { sessions: [{ agent: "desk" }, { key: "agent:dev:y" }] } };
  const selector = fc.oneof(
    { weight: 5, arbitrary: fc.record({ agent }) },
    fc.record({ agent, key }),
    fc.record({ key }),
    fc.record({ agent, channel: fc.constant("slack") }),
    fc.record({ kind: fc.constantFrom("main", "cron") }),
    fc.record({ mark, agent, key }, { requiredKeys: ["mark"] }),
  );
  const inbound = fc.constantFrom("accept", "accept", "accept", "accept", "confine", "hold", "refuse");
  const rare = (arbitrary) => fc.oneof({ weight: 3, arbitrary: fc.constant(undefined) }, arbitrary);
  const allow = fc.constantFrom(undefined, ["commands"]);
  const rule = fc.record({
    from: selector,
    to: selector,
    via: fc.option(selector, { nil: undefined, freq: 2 }),
    answer: rare(fc.boolean()),
    inbound,
    allow,
  });
  const isGoal = ({ receives }) => receives === "bypassing";
  const seen = new Set();
  const agrees = (drawn, crossSessionInbound) => {
    const rules = JSON.parse(JSON.stringify(drawn.map((each, index) => ({ ...each, id: `r${index}` }))));
    const document = JSON.parse(JSON.stringify({ crossSessionInbound, marks, rules }));
    const config = { agents: { entries }, plugins: { entries: { peers: { config: { policy: document } } } } };
    const policy = policyOf({}, config);
    const surveyMarks = new SurveyMarks(config, policy, [document]);
    const standIns = standInsOf(config, policy, rules, surveyMarks);
    const hops = new Hops(config, policy);
    const finder = new RouteFinder(hops, new Pairs(standIns, rules), rules, surveyMarks);
    const byName = Map.groupBy(standIns, ({ name }) => name);
    for (const start of [...byName.values()].flatMap((group) => [...new Set([group[0], group.at(-1)])])) {
      const found = [...finder.routesFrom([start], isGoal)].map((steps) => [steps.at(-1).to.name, steps.length]);
      const expected = Object.entries(shortestByForce(hops, standIns, start, rules));
      assert.deepEqual(found.sort(), expected.filter(([name]) => name !== start.name).sort());
      seen.add(found[0]?.[1]);
    }
    for (const { name, delivered, confined, held, answersOnly } of surveyOf({ entries, policy: document }).senders) {
      for (const [other, targets] of [...byName].filter(([each]) => each !== name)) {
        const all = byName
          .get(name)
          .flatMap((from) =>
            from.markSets.flatMap((own) =>
              targets.flatMap((to) => [...hops.between(from, to, { via: [], marks: own })]),
            ),
          );
        const having = (value) => all.filter(({ decision }) => decision.inbound === value);
        const [open, side, waits] = ["accept", "confine", "hold"].map((value) => having(value).length > 0);
        const direct = having("accept").some(({ answer }) => !answer);
        assert.deepEqual(
          [delivered, confined, held, answersOnly].map((names) => names.includes(other)),
          [open, side && !direct, waits && !open && !side, open && !direct],
        );
      }
    }
  };
  const rules = fc.array(rule, { minLength: 6, maxLength: 12 });
  fc.assert(fc.property(rules, fc.constantFrom("refuse", "refuse", "hold", undefined), agrees), {
    seed: 1,
    numRuns: 25,
    endOnFailure: true,
  });
  assert.ok([undefined, 1, 2, 3].every((length) => seen.has(length)));
});

test("an agent's runtime gives it one class, and its mail one result", () => {
  const other = { model: "x/y", models: { "x/y": { agentRuntime: { id: "other" } } } };
  const entries = { web: ASKS, cli: { model: "claude-cli/opus" }, gpt: { model: "openai/gpt-5.5" }, other };
  const { senders } = surveyOf({ entries, policy: "preset:recommended" });
  assert.deepEqual(
    senders.map((one) => `${one.name} ${one.class}`),
    ["web prompting", "cli bypassing", "gpt bypassing", "other unknown"],
  );
  // Codex searches the web unseen, so an answer to its question is marked.
  assert.deepEqual(senders[0].answersOnly, ["cli", "other"]);
  assert.deepEqual([senders[0].confined, senders[0].held], [["cli", "gpt"], []]);
  const rules = [{ id: "all", inbound: "confine" }];
  const [{ confined, held }] = surveyOf({ entries, policy: { reach: "all", rules } }).senders;
  assert.deepEqual([confined, held], [["cli", "gpt"], ["other"]]);
});

test("a sandbox keeps its sessions from other agents, unless the config lets their tools out", () => {
  const deliveredTo = (sandbox, tools = {}, policy = {}) =>
    surveyOf({
      agents: { defaults: { sandbox: { mode: "all", ...sandbox } }, entries: { a: {}, b: {} } },
      tools,
      policy,
    }).senders[0].delivered;
  assert.deepEqual(deliveredTo({}), []);
  assert.deepEqual(deliveredTo({}, { sandbox: { tools: { alsoAllow: ["peers_*"] } } }, { reach: "all" }), []);
  assert.deepEqual(deliveredTo({ sessionToolsVisibility: "all" }), ["b"]);
  const spawning = { boxed: { sandbox: { mode: "all" }, subagents: { allowAgents: ["*"] } }, web: ASKS };
  assert.deepEqual(surveyOf({ entries: spawning, policy: { reach: "self" } }).senders[0].delivered, []);
});
