/** `explain` and `paths` against the gateway's own directory, guard and mail, for random configs and policies. */
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { isDeepStrictEqual } from "node:util";
import fc from "fast-check";
import { explained } from "../../../plugin/cli/explain.ts";
import { policyOf } from "../../../plugin/cli/given-policy.ts";
import { readConfig } from "../../../plugin/cli/survey/config.ts";
import { Hops } from "../../../plugin/cli/survey/hops.ts";
import { SurveyMarks } from "../../../plugin/cli/survey/marks.ts";
import { standInsOf } from "../../../plugin/cli/survey/stand-ins.ts";
import { survey } from "../../../plugin/cli/survey/survey.ts";
import { senderOf } from "../../../plugin/mail/send/drafts.ts";
import { forecast } from "../../../plugin/mail/send/forecasts.ts";
import { checkRecipient } from "../../../plugin/mail/send/recipients.ts";
import { explain } from "../../../plugin/operator/operations/explain.ts";
import { inbound as setInbound } from "../../../plugin/operator/operations/inbound.ts";
import { marks } from "../../../plugin/operator/operations/marks.ts";
import { checkSource } from "../../../plugin/policy/check.ts";
import { isKeptInTree } from "../../../plugin/policy/config/host-settings.ts";
import { AGENTS, gatewayConfigs, json, one, rare } from "../../harness/gateway-configs.ts";
import { throwawayFolder } from "../../harness/throwaway.ts";
import { Gate } from "../../harness/gate.ts";

const RESTS = ["main", "work", "telegram:group:-1", "hook:1", "cron:1"];
const THREAD = "slack:channel:c1:thread:7";

const agent = one(...AGENTS);
const scope = one("self", "tree", "agent", "all");
const inbound = one("accept", "hold", "refuse");

const selector = fc.oneof(
  fc.record({ agent }),
  fc.record({ agent }),
  fc.record({ class: one("prompting", "bypassing") }),
  fc.record({ kind: one("main", "group", "hook") }),
  fc.record({ key: one("*:work", "agent:ops:*") }),
  fc.record({ power: one("commands", "write", "send", "web") }),
  fc.record({ mark: one("untrusted") }),
);
const rule = fc.record({
  from: rare(selector, 1),
  to: rare(selector, 1),
  enforcement: rare(one("observe"), 12),
  gains: rare(one(["commands"], ["write"]), 6),
  inbound: one("accept", "accept", "confine", "hold", "refuse"),
});
const tools = one({ deny: ["SendMessage"] }, { deny: ["peers_*"] }, { allow: ["peers_list"] }, { profile: "minimal" });
const values = {
  crossSessionInbound: rare(inbound),
  reach: rare(scope),
  tools: rare(tools, 10),
  threads: rare(one("allow", "refuse")),
};
const layer = fc.record({
  ...values,
  agents: rare(fc.dictionary(agent, fc.record(values), { maxKeys: 1 })),
  rules: fc.array(rule, { maxLength: 4 }).map((rules) => rules.map((each, index) => ({ id: `r${index}`, ...each }))),
});
const gatewayLayer = fc.oneof(
  layer,
  layer.map((document) => ({ ...document, reach: "all" })),
  one("recommended", "team", "locked-down", "off").map((name) => ({ extends: [`preset:${name}`] })),
  fc.constant(undefined),
  fc.constant({
    rules: [{ id: "apart", to: { class: "prompting" }, inbound: "hold" }],
    tests: [{ expect: "hold" }, { to: { agent: "ops" }, from: { agent: "web" }, expect: "hold" }],
  }),
);
const gateway = json(
  fc
    .tuple(gatewayConfigs(), fc.record({ policy: gatewayLayer, managed: rare(layer), project: rare(layer) }))
    .map((parts) => Object.assign({}, ...parts)),
);
const session = fc.record({
  agent,
  rest: one(...RESTS, THREAD),
  mode: rare(one("read-only", "guarded", "workspace", "full"), 1),
  mark: rare(one("untrusted"), 3),
});

const folder = throwawayFolder();
const [CONFIG, POLICY, MANAGED, PROJECT] = ["openclaw", "policy", "managed", "project"].map((name) =>
  path.join(folder, `${name}.json`),
);

/** Writes the files for the commands, and gives a gateway that has the same. */
function open({ entries, defaults, tools, channels, policy, managed, project = {} }) {
  const inForce = policy ?? (managed ? {} : { extends: "preset:recommended" });
  const gate = new Gate({ agents: entries, config: { tools, channels }, policy: inForce });
  gate.config = {
    ...gate.config,
    agents: { ...gate.config.agents, defaults: { ...gate.config.agents.defaults, ...defaults } },
  };
  Object.assign(gate, { managed, project });
  gate.mail.refreshPolicy();
  const config = { ...gate.config, plugins: { entries: { peers: { config: { policy: policy && POLICY } } } } };
  for (const [file, value] of [
    [CONFIG, config],
    [POLICY, policy ?? {}],
    [MANAGED, managed ?? {}],
    [PROJECT, project],
  ])
    writeFileSync(file, JSON.stringify(value));
  return Object.assign(gate, { files: { config: CONFIG, managed: managed && MANAGED } });
}

const keyOf = ({ agent, rest }) => `agent:${agent}:${rest}`;
const described = (one) => `key=${keyOf(one)}${one.mode ? `,mode=${one.mode}` : ""},marks=${one.mark ?? ""}`;
const explainOffline = (gate, from, to) =>
  explained(described(from), described(to), { ...gate.files, project: PROJECT });
const explainLive = (gate, from, to) => explain.run({ mail: gate.mail }, { from: keyOf(from), to: keyOf(to) });

async function store(gate, one) {
  if (!gate.entries.has(keyOf(one))) gate.session({ agent: one.agent, key: keyOf(one), mode: one.mode });
  gate.directory.noteChange();
  const session = await gate.directory.get(keyOf(one));
  if (one.mark) gate.mail.marks.addSource(session, [one.mark], "read a page");
  return session;
}

/** The start of a turn marks a session whose provider searches the web. */
async function inTurn(gate, one) {
  const session = await store(gate, one);
  if (gate.directory.searchesUnseen(session, session.details.model.split("/")[0]))
    gate.mail.marks.addSource(session, ["untrusted"], "searched");
  return session;
}

/** What the receipt of a real `peers_send` says. `commands` are a remedy's edits that an operator types. */
async function sendOn(gate, from, to, commands = []) {
  await Promise.all([store(gate, from), store(gate, to)]);
  for (const { layer, file: session, value } of commands) {
    const desk = { mail: gate.mail, by: "operator" };
    if (layer === "marks") await marks.run(desk, { action: "clear", session, mark: value });
    else await setInbound.run(desk, { value, session });
  }
  const sender = await inTurn(gate, { ...from, mark: undefined });
  if (!gate.directory.passesTool(sender, "peers_send")) return "tool-denied";
  const { status, reason, confined } = await gate.mail.sender.send({ from: sender, to: keyOf(to), text: "hi" });
  if (["tool-denied", "unreachable", "thread-target"].includes(reason)) return reason;
  return confined ? "confine" : { queued: "accept", delivered: "accept", held: "hold", refused: "refuse" }[status];
}

/** What a message meets once a person has made these edits. */
async function sendAfter(setup, edits, from, to) {
  const isCommand = ({ layer }) => layer === "marks" || layer === "session";
  using gate = open(
    edited(
      setup,
      edits.filter((edit) => !isCommand(edit)),
    ),
  );
  return await sendOn(gate, from, to, edits.filter(isCommand));
}

function forPairs(seed, numRuns, check) {
  const property = fc.asyncProperty(gateway, session, session, async (setup, from, to) => {
    fc.pre(keyOf(from) !== keyOf(to));
    await check(setup, from, to);
  });
  return fc.assert(property, { seed, numRuns, endOnFailure: true });
}

test("explain says what a real send meets", async () => {
  const seen = new Set();
  await forPairs(1, 300, async (setup, from, to) => {
    using gate = open(setup);
    const { stop, decision, sender, receiver } = explainOffline(gate, from, to);
    await Promise.all([store(gate, from), store(gate, to)]);
    const { inbound, reason } = await explainLive(gate, from, to);
    assert.equal(stop?.reason, inbound ? undefined : reason);
    if (inbound) {
      const facts = (one) => [one.class, one.powers, one.marks];
      assert.deepEqual([sender, receiver].map(facts), [inbound.sender, inbound.receiver].map(facts));
      assert.deepEqual(decision, inbound.decision);
    }
    const result = await sendOn(gate, from, to);
    assert.equal(stop?.reason ?? decision.inbound, result);
    seen.add(result);
  });
  assert.equal(seen.size, 7, [...seen].join());
});

/** Makes the edits as a person would, in the place that each names. */
function edited(setup, edits) {
  const copy = structuredClone(setup);
  const config = { agents: { entries: copy.entries }, tools: copy.tools };
  for (const { layer, key, action, value } of edits) {
    const document = layer === "config" ? config : (copy[layer === "gateway" ? "policy" : layer] ??= {});
    const holder = key.slice(0, -1).reduce((node, name) => (node[name] ??= {}), document);
    const name = key.at(-1);
    if (action === "set") holder[name] = value;
    else if (action === "add") holder[name] = [...(holder[name] ?? []), value];
    else holder[name] = holder[name].filter((item) => !isDeepStrictEqual(item.id ?? item, value));
  }
  return copy;
}

test("the change that ends an explanation does what it says, and needs each of its edits", async () => {
  const seen = new Set();
  await forPairs(2, 250, async (setup, from, to) => {
    using gate = open(setup);
    const offline = explainOffline(gate, from, to);
    await Promise.all([store(gate, from), store(gate, to)]);
    const live = await explainLive(gate, from, to);
    const before = await sendOn(gate, from, to);
    const files = { config: CONFIG, gateway: setup.policy ? POLICY : CONFIG, managed: "managed.", project: PROJECT };
    for (const { layer, file } of offline.remedy.edits)
      assert.ok(offline.changes.at(-1).includes(files[layer] ?? file));

    // The test's gateway is given the default policy as a document, which it need not write down.
    const keepsDefault = ({ key, action }) => key[0] === "extends" && action === "set";
    assert.deepEqual(
      live.remedy.edits.map(({ key, value }) => [key, value]),
      offline.remedy.edits.filter((edit) => !keepsDefault(edit)).map(({ key, value }) => [key, value]),
    );

    const { remedy, changes } = offline;
    const expected = before === "accept" ? "refuse" : "accept";
    assert.equal(remedy.result, before === "accept" ? "refused" : "delivered");
    assert.equal(await sendAfter(setup, remedy.edits, from, to), expected, changes.at(-1));
    for (const edit of remedy.edits) {
      assert.ok(changes.at(-1).includes(edit.layer === "session" ? "/peers inbound" : edit.key.join(".")));
      seen.add(`${edit.action} ${edit.key.at(-1) ?? edit.layer}`);
      if (keepsDefault(edit)) continue;
      const others = remedy.edits.filter((other) => other !== edit);
      assert.notEqual(await sendAfter(setup, others, from, to), expected, `${changes.at(-1)} ${edit.key}`);
    }
  });
  const kinds = [
    "add rules",
    "remove rules",
    "set reach",
    "remove deny",
    "set alsoAllow",
    "set visibility",
    "set threads",
    "set extends",
    "remove marks",
  ];
  for (const kind of [...kinds, "remove extends", "set reachFromSandbox", "add send"]) assert.ok(seen.has(kind), kind);
});

const ORDER = ["accept", "confine", "hold"];
const best = (results) => ORDER.find((value) => results.includes(value));

/** What each of a session's two tools would meet. */
async function resultsOf(gate, from, to) {
  const results = [];
  if (gate.directory.passesTool(from, "peers_send"))
    results.push(forecast(gate.mail, from, { session: to })[0].outcome);
  const withinReach = isKeptInTree(gate.config, gate.mail.policy, from);
  const mayCall = gate.directory.passesTool(from, "sessions_send");
  if (
    mayCall &&
    "session" in checkRecipient(gate.mail, { from, tool: "sessions_send", withinReach }, { session: to })
  ) {
    const sender = senderOf(gate.mail, from, from);
    const { status, confined } = gate.mail.judge.message({ from, sender, via: [], chars: 1 }, to, from);
    results.push(confined ? "confined" : status === "queued" ? "delivered" : status);
  }
  return results.map((outcome) => ({ delivered: "accept", confined: "confine", held: "hold" })[outcome]);
}

test("paths gives each pair of agents the most open result that any two of their sessions get", async () => {
  const seen = new Set();
  const agrees = async (setup) => {
    using gate = open({ ...setup, project: undefined });
    const sessions = [];
    for (const agent of AGENTS) {
      for (const rest of [...RESTS, "other", "telegram:group:-2:work", "hook:work", "cron:work"])
        sessions.push(await inTurn(gate, { agent, rest }));
    }
    const { senders } = survey(gate.files);
    const policy = policyOf(gate.files, readConfig(CONFIG).config);
    const documents = ["managed", "gateway"].map(
      (layer) => checkSource(() => ({ origins: policy.originsOf(layer) }), layer).document ?? {},
    );
    const rules = documents.flatMap((document) => document.rules ?? []);
    const standIns = standInsOf(gate.config, policy, rules, new SurveyMarks(gate.config, policy, documents));
    const hops = new Hops(gate.config, policy);

    const pairs = AGENTS.flatMap((from) => AGENTS.flatMap((to) => (from === to ? [] : { from, to, real: [] })));
    const tryAll = async (receivers) => {
      for (const { from, to, real } of pairs) {
        for (const sender of sessions.filter(({ agent }) => agent === from))
          for (const receiver of receivers.filter(({ agent }) => agent === to))
            real.push(...(await resultsOf(gate, sender, receiver)));
      }
    };
    // Each session gets a twin that has called its web tools.
    for (const { agent, key, tools, main } of [...sessions]) {
      const tool = tools.mayHave.find((name) => /^(web_|x_search|browser|code_execution)/.test(name));
      if (!tool || main) continue;
      const twin = await store(gate, { agent, rest: key.replace(/^agent:\w+:/, "").replace(/[^:]+$/, "twin:$&") });
      await gate.use(twin, tool);
      sessions.push(twin);
    }
    await tryAll(sessions);

    for (const { from, to, real } of pairs) {
      const of = (agent) => standIns.filter(({ session }) => session.agent === agent);
      const messages = of(from)
        .flatMap((sender) => sender.markSets.map((marks) => ({ sender, marks })))
        .flatMap(({ sender, marks }) =>
          of(to).flatMap((receiver) => [...hops.between(sender, receiver, { via: [], marks })]),
        )
        .filter(({ how }) => how === "message");
      const expected = best(real);
      assert.equal(best(messages.map(({ decision }) => decision.inbound)), expected, `${from} to ${to}`);
      const isAgent = (agent) => (name) => name.split(" ")[0] === agent;
      const rows = senders.filter(({ name }) => isAgent(from)(name));
      const lists = ["delivered", "confined", "held"].slice(0, ORDER.indexOf(expected) + 1);
      if (expected) assert.ok(rows.some((row) => lists.some((list) => row[list].some(isAgent(to)))));
      seen.add(expected);
    }
  };
  await fc.assert(fc.asyncProperty(gateway, agrees), { seed: 3, numRuns: 40, endOnFailure: true });
  assert.equal(seen.size, 4);
});

test("following the advice of paths closes each route that it was given for, and in the end all", async () => {
  const seen = new Set();
  const spawning = fc.subarray(AGENTS).map((allowAgents) => ({ subagents: { allowAgents } }));
  const closes = (start, more) => {
    let setup = { ...start, defaults: { ...start.defaults, ...more } };
    const closed = new Set();
    for (;;) {
      using gate = open(setup);
      const { routes, untrustedRoutes, remedies, errors } = survey(gate.files);
      assert.deepEqual(errors, []);
      const [route] = [...routes, ...untrustedRoutes];
      if (!route) return;
      const { from, to, how, answer, managed } = route.at(-1);
      const hop = JSON.stringify([from, to, how, answer, managed, routes.length === 0]);
      assert.ok(!closed.has(hop), `${hop} is still open`);
      closed.add(hop);
      seen.add(answer ? "answer" : how).add(remedies[0].at(-1).layer);
      setup = edited(setup, remedies[0]);
    }
  };
  fc.assert(fc.property(gateway, spawning, closes), { seed: 4, numRuns: 40, endOnFailure: true });
  for (const kind of ["message", "answer", "report", "gateway", "managed"]) assert.ok(seen.has(kind), kind);
});
