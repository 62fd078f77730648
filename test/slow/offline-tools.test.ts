/** `explain` and `paths` against the gateway's own directory, guard and mail, for random configs and policies. */
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { isDeepStrictEqual } from "node:util";
import fc from "fast-check";
import { explained } from "../../plugin/cli/explain.ts";
import { policyOf } from "../../plugin/cli/given-policy.ts";
import { Hops } from "../../plugin/cli/survey/hops.ts";
import { SurveyMarks } from "../../plugin/cli/survey/marks.ts";
import { standInsOf } from "../../plugin/cli/survey/stand-ins.ts";
import { survey } from "../../plugin/cli/survey/survey.ts";
import { explain } from "../../plugin/operator/operations/explain.ts";
import { checkPolicyFile } from "../../plugin/policy/check.ts";
import { throwawayFolder } from "../harness/throwaway.ts";
import { Gate } from "../unit/guard-setup.ts";

const AGENTS = ["main", "web", "ops"];
const RESTS = ["main", "work", "telegram:group:-1", "hook:1", "cron:1"];
const THREAD = "slack:channel:c1:thread:7";

const one = fc.constantFrom;
const rare = (arbitrary, weight = 4) => fc.oneof({ weight, arbitrary: fc.constant(undefined) }, arbitrary);
const json = (arbitrary) => arbitrary.map((value) => JSON.parse(JSON.stringify(value)));
const agent = one(...AGENTS);
const scope = one("self", "tree", "agent", "all");
const inbound = one("accept", "hold", "refuse");

const hostLists = one(
  { deny: ["exec"] },
  { deny: ["sessions_send"] },
  { deny: ["group:web", "browser"] },
  { deny: ["group:sessions", "peers_*"] },
  { deny: ["peers_send"] },
  { allow: ["read", "exec"] },
  { allow: ["sessions_send", "message"] },
  { allow: ["peers_*", "group:fs"] },
  { profile: "messaging" },
  { profile: "coding" },
  { profile: "minimal" },
  { profile: "minimal", alsoAllow: ["peers_send"] },
);
const execMode = one("deny", "allowlist", "ask", "auto", "full");
const entry = fc
  .record({
    lists: rare(hostLists, 2),
    mode: rare(execMode, 1),
    sandbox: rare(one("all", "non-main"), 6),
    send: rare(fc.subarray(AGENTS), 8),
  })
  .map(({ lists, mode, sandbox, send }) => ({
    tools: { ...lists, exec: mode && { mode }, agentToAgent: send && { send } },
    sandbox: sandbox && { mode: sandbox },
  }));
const hostTools = fc.record({
  deny: rare(one(["sessions_send"], ["message"]), 8),
  sessions: rare(fc.record({ visibility: scope }), 6),
  agentToAgent: rare(one({ enabled: false }, { allow: ["main", "ops"] }), 6),
});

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
  fc.constant({
    rules: [{ id: "apart", to: { class: "prompting" }, inbound: "hold" }],
    tests: [{ expect: "hold" }, { to: { agent: "ops" }, from: { agent: "web" }, expect: "hold" }],
  }),
);
const gateway = json(
  fc.record({
    entries: fc.record({ main: entry, web: entry, ops: entry }),
    tools: hostTools,
    policy: gatewayLayer,
    managed: rare(layer),
    project: rare(layer),
  }),
);
const session = fc.record({
  agent,
  rest: one(...RESTS, THREAD),
  mode: rare(one("read-only", "guarded", "workspace", "full"), 1),
});

const folder = throwawayFolder();
const [CONFIG, POLICY, MANAGED, PROJECT] = ["openclaw", "policy", "managed", "project"].map((name) =>
  path.join(folder, `${name}.json`),
);

/** Writes the files for the commands, and gives a gateway that has the same. */
function open({ entries, tools, policy, managed = {}, project = {} }) {
  const gate = new Gate({ agents: entries, config: { tools }, policy });
  Object.assign(gate, { managed, project });
  gate.mail.refreshPolicy();
  const config = { ...gate.config, plugins: { entries: { peers: { config: { policy: POLICY } } } } };
  for (const [file, value] of [
    [CONFIG, config],
    [POLICY, policy],
    [MANAGED, managed],
    [PROJECT, project],
  ])
    writeFileSync(file, JSON.stringify(value));
  return gate;
}

const keyOf = ({ agent, rest }) => `agent:${agent}:${rest}`;
const described = (one) => `key=${keyOf(one)}${one.mode ? `,mode=${one.mode}` : ""}`;
const explainOffline = (from, to) =>
  explained(described(from), described(to), { config: CONFIG, managed: MANAGED, project: PROJECT });
const explainLive = (gate, from, to) => explain.run({ mail: gate.mail }, { from: keyOf(from), to: keyOf(to) });

function store(gate, one) {
  gate.session({ agent: one.agent, key: keyOf(one), mode: one.mode });
  gate.directory.noteChange();
  return gate.directory.get(keyOf(one));
}

/** What the receipt of a real `peers_send` says. */
async function sendOn(gate, from, to) {
  await store(gate, to);
  const { status, reason, confined } = await gate.mail.sender.send({
    from: await store(gate, from),
    to: keyOf(to),
    text: "hi",
  });
  if (["tool-denied", "unreachable", "thread-target"].includes(reason)) return reason;
  return confined ? "confine" : { queued: "accept", delivered: "accept", held: "hold", refused: "refuse" }[status];
}

async function send(setup, from, to) {
  using gate = open(setup);
  return await sendOn(gate, from, to);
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
  await forPairs(1, 150, async (setup, from, to) => {
    using gate = open(setup);
    const { stop, decision, sender, receiver } = explainOffline(from, to);
    await Promise.all([store(gate, from), store(gate, to)]);
    const { inbound } = await explainLive(gate, from, to);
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
  const { entries, tools, policy, managed = {}, project = {} } = structuredClone(setup);
  const config = { agents: { entries }, tools };
  for (const { layer, key, action, value } of edits) {
    const document = { config, gateway: policy, managed, project }[layer];
    const holder = key.slice(0, -1).reduce((node, name) => (node[name] ??= {}), document);
    const name = key.at(-1);
    if (action === "set") holder[name] = value;
    else if (action === "add") holder[name] = [...(holder[name] ?? []), value];
    else holder[name] = holder[name].filter((item) => !isDeepStrictEqual(item.id ?? item, value));
  }
  return { entries, tools, policy, managed, project };
}

test("the change that ends an explanation does what it says, and needs each of its edits", async () => {
  const seen = new Set();
  await forPairs(2, 150, async (setup, from, to) => {
    using gate = open(setup);
    const offline = explainOffline(from, to);
    await Promise.all([store(gate, from), store(gate, to)]);
    const live = await explainLive(gate, from, to);
    const before = await sendOn(gate, from, to);
    const files = { config: CONFIG, gateway: POLICY, managed: MANAGED, project: PROJECT };
    for (const { layer } of offline.remedy.edits) assert.ok(offline.changes.at(-1).includes(files[layer]));

    assert.deepEqual(
      live.remedy.edits.map(({ key, value }) => [key, value]),
      offline.remedy.edits.map(({ key, value }) => [key, value]),
    );

    const { remedy, changes } = live;
    const expected = before === "accept" ? "refuse" : "accept";
    assert.equal(remedy.result, before === "accept" ? "refused" : "delivered");
    assert.equal(await send(edited(setup, remedy.edits), from, to), expected, changes.at(-1));
    for (const edit of remedy.edits) {
      assert.ok(changes.at(-1).includes(edit.key.join(".")));
      seen.add(`${edit.action} ${edit.key.at(-1)}`);
      // The gateway's own tool lists decide what a model is offered, which a send does not show.
      if (edit.layer === "config" && /allow|deny/i.test(edit.key.at(-1)) && !edit.key.includes("agentToAgent"))
        continue;
      const others = remedy.edits.filter((other) => other !== edit);
      assert.notEqual(await send(edited(setup, others), from, to), expected, `${changes.at(-1)} ${edit.key}`);
    }
    if (remedy.edits.some(({ layer, key }) => layer === "config" && /alsoAllow|deny/.test(key.at(-1)))) {
      using after = open(edited(setup, remedy.edits));
      assert.ok(after.directory.passesTool(await store(after, from), "peers_send"), changes.at(-1));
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
  ];
  for (const kind of [...kinds, "remove extends", "set reachFromSandbox", "add send"]) assert.ok(seen.has(kind), kind);
});

const ORDER = ["accept", "confine", "hold"];
const best = (results) => ORDER.find((value) => results.includes(value));

/** What each of a session's two tools would meet. */
async function resultsOf(gate, from, to) {
  const { recipients, forecasts } = gate.mail;
  const results = [];
  if (gate.directory.passesTool(from, "peers_send")) results.push(forecasts.of(from, { session: to })[0].outcome);
  const mayCall = !gate.directory.hostSettings().withholds(from, "sessions_send");
  if (mayCall && "session" in recipients.check({ from, tool: "sessions_send" }, { session: to })) {
    const sender = gate.mail.drafts.senderOf(from, from);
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
        sessions.push(await store(gate, { agent, rest }));
    }
    const { senders } = survey({ config: CONFIG, managed: MANAGED });
    const documents = [MANAGED, POLICY].map((file) => checkPolicyFile(file).document);
    const policy = policyOf({ managed: MANAGED, policy: POLICY }, gate.config);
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
  await fc.assert(fc.asyncProperty(gateway, agrees), { seed: 3, numRuns: 30, endOnFailure: true });
  assert.equal(seen.size, 4);
});
