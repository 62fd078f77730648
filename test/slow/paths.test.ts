import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";
import fc from "fast-check";
import { policyOf } from "../../plugin/cli/given-policy.ts";
import { Hops, isOpen } from "../../plugin/cli/survey/hops.ts";
import { mermaid } from "../../plugin/cli/survey/mermaid.ts";
import { Pairs } from "../../plugin/cli/survey/pairs.ts";
import { RouteFinder } from "../../plugin/cli/survey/routes.ts";
import { standInsOf } from "../../plugin/cli/survey/stand-ins.ts";
import { survey } from "../../plugin/cli/survey/survey.ts";
import { selects } from "../../plugin/policy/selector.ts";
import { PolicyStack } from "../../plugin/policy/stack.ts";
import { folderWith } from "../harness/command.ts";

const ASKS = { tools: { exec: { mode: "ask" } } };
const AGENTS = { web: ASKS, desk: ASKS, dev: ASKS, ops: {} };
const accept = (from, to) => ({ id: `${from}-${to}`, from: { agent: from }, to: { agent: to }, inbound: "accept" });
const LINE = [accept("web", "desk"), accept("desk", "dev"), accept("dev", "ops")];

function surveyOf({ entries = AGENTS, policy, remote, files, ...rest }) {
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

test("with no policy, the class table holds every way up", () => {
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

test("a via rule follows the text over hops, and a way round it is found", () => {
  const throughDesk = { id: "via", via: { agent: "desk" }, to: { agent: "ops" }, inbound: "hold" };
  assert.deepEqual(routesOf(onlyBy(...LINE, throughDesk)), ["dev ops"]);
  const round = onlyBy(...LINE, throughDesk, accept("web", "a"), accept("a", "b"), accept("b", "dev"));
  assert.equal(routesOf({ ...round, entries: { ...AGENTS, a: ASKS, b: ASKS } })[0], "web a b dev ops");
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
  for (const plugins of [{ enabled: false }, { deny: ["peers"] }, { allow: ["slack"] }])
    assert.match(messages({ plugins }), /turned off/);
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

/** The length of a shortest route, by trying every set of earlier senders that the via rules tell apart. */
function shortestByForce(hops, standIns, start, rules) {
  const viaTests = rules.flatMap(({ via }) => (via ? selects(via) : []));
  const ways = new Map([["", { at: start, via: [], length: 0 }]]);
  for (const { at, via, length } of ways.values()) {
    for (const to of standIns.filter((one) => isOpen(hops.between(at, one, via)))) {
      if (to.receives === "bypassing") return length + 1;
      const senders = [...via, at.party];
      const key = `${to.session.id} ${viaTests.map((matches) => senders.some(matches))}`;
      if (!ways.has(key)) ways.set(key, { at: to, via: senders, length: length + 1 });
    }
  }
}

test("the search and the table find what trying everything finds", () => {
  const entries = { ...AGENTS, a: ASKS };
  const agent = fc.constantFrom(...Object.keys(entries));
  const key = fc.constantFrom("*:x", "*:y", "agent:web:*", "agent:dev:x", "*:main");
  const selector = fc.oneof(
    { weight: 3, arbitrary: fc.record({ agent }) },
    fc.record({ agent, key }),
    fc.record({ key }),
    fc.record({ agent, channel: fc.constant("slack") }),
    fc.record({ kind: fc.constantFrom("main", "cron") }),
  );
  const inbound = fc.constantFrom("accept", "accept", "accept", "hold", "refuse");
  const rare = (arbitrary) => fc.oneof({ weight: 3, arbitrary: fc.constant(undefined) }, arbitrary);
  const rule = fc.record({ from: selector, to: selector, via: rare(selector), answer: rare(fc.boolean()), inbound });
  const lengths = new Set();
  const agrees = (drawn, crossSessionInbound) => {
    const rules = JSON.parse(JSON.stringify(drawn.map((each, index) => ({ ...each, id: `r${index}` }))));
    const document = { crossSessionInbound, rules };
    const config = { agents: { entries }, plugins: { entries: { peers: { config: { policy: document } } } } };
    const policy = policyOf({}, config);
    const standIns = standInsOf(config, policy, rules);
    const hops = new Hops(config, policy);
    const finder = new RouteFinder(hops, new Pairs(standIns, rules), rules);
    for (const start of standIns.filter(({ receives }) => receives !== "bypassing")) {
      const length = finder.shortestFrom([start])?.length;
      assert.equal(length, shortestByForce(hops, standIns, start, rules));
      lengths.add(length);
    }
    const byName = Map.groupBy(standIns, ({ name }) => name);
    for (const { name, delivered, held, answersOnly } of surveyOf({ entries, policy: document }).senders) {
      for (const [other, targets] of [...byName].filter(([each]) => each !== name)) {
        const all = byName.get(name).flatMap((from) => targets.flatMap((to) => hops.between(from, to) ?? []));
        const open = all.filter(isOpen);
        assert.deepEqual(
          [delivered, held, answersOnly].map((names) => names.includes(other)),
          [open.length > 0, open.length === 0 && all.length > 0, open.length > 0 && open.every(({ answer }) => answer)],
        );
      }
    }
  };
  const rules = fc.array(rule, { minLength: 6, maxLength: 14 });
  fc.assert(fc.property(rules, fc.constantFrom("refuse", "refuse", "hold", undefined), agrees), {
    seed: 1,
    numRuns: 120,
  });
  assert.ok([undefined, 1, 2, 3].every((length) => lengths.has(length)));
});
