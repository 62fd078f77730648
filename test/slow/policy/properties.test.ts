import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import fc from "fast-check";
import JSON5 from "json5";
import YAML from "yaml";
import { checkPolicyFile } from "../../../plugin/policy/check.ts";
import { matcher } from "../../../plugin/policy/pattern.ts";
import { RuleSet, STRICTNESS } from "../../../plugin/policy/rules.ts";
import { compileSelector } from "../../../plugin/policy/selector.ts";
import { GOVERNED_TOOLS } from "../../../plugin/policy/tool-names.ts";
import { fuzzing } from "../../harness/fuzzing.ts";
import { decide, folder, memory, session, stack } from "../../unit/policy/setup.ts";

const holds = (numRuns, ...property) => fc.assert(fc.property(...property), { seed: 20_260_906, numRuns });
const some = (fields, requiredKeys = []) => fc.record(fields, { requiredKeys, noNullPrototype: true });
const oneOf = fc.constantFrom;

const AGENTS = ["ops", "web-eu", "web-us"];
const inbound = oneOf("accept", "hold", "refuse");
const scope = oneOf("self", "tree", "agent", "all");
const pattern = oneOf(...AGENTS, "*", "WEB-*", "*-eu", "*e*", "w*s");
const selector = fc.oneof(
  some({ agent: fc.oneof(pattern, fc.array(pattern, { minLength: 1, maxLength: 10 })) }),
  some({ agent: pattern, key: oneOf("agent:ops:*", "*:s0", "agent:*"), class: oneOf("bypassing", "prompting") }),
);
const rules = fc
  .array(
    some(
      { from: selector, to: selector, via: selector, sameProject: fc.boolean(), inbound, expires: oneOf("1m", "1h") },
      ["inbound"],
    ),
    { maxLength: 6 },
  )
  .map((list) => list.map((rule, index) => ({ id: `r${index}`, ...rule })));
const names = fc.subarray(["SendMessage", "group:peers", "sessions_*", "peers_list"]);
const tools = some({ profile: oneOf("full", "messaging", "minimal"), alsoAllow: names, allow: names, deny: names });
const perAgent = { crossSessionInbound: inbound, visibility: scope, reach: scope, tools };
const policy = some({
  ...perAgent,
  rules,
  enforcement: oneOf("enforce", "enforce", "observe"),
  classes: oneOf("enforce", "observe"),
  isolatePeerMachines: fc.boolean(),
  subagents: some({ alsoAllow: names }),
  limits: some({ maxHeld: fc.nat(500) }),
  agents: some({ ops: some({ ...perAgent, class: oneOf("bypassing", "prompting"), reachFromSandbox: fc.boolean() }) }),
});
const trusted = some({ managed: policy, gateway: policy, session: some({ crossSessionInbound: inbound }) });
const allLayers = fc
  .tuple(trusted, some({ project: policy, local: policy }))
  .map(([above, below]) => ({ ...above, ...below }));

/** Three sessions, the last a sub-agent of the first. */
const sessions = fc
  .array(
    fc.record({
      agent: oneOf(...AGENTS),
      mode: oneOf("full", "guarded"),
      root: oneOf("/a", "/b"),
      powers: some({ sandboxed: fc.boolean() }),
    }),
    { minLength: 3, maxLength: 3 },
  )
  .map(([first, second, third]) => {
    const parent = session("s0", first);
    return [parent, session("s1", second), session("s2", { ...third, parent })];
  });

/** Every answer of the policy about these sessions, as numbers that grow with strictness. */
function strictness(under, all) {
  return all.flatMap((from) => [
    Number(under.isolation(from) !== undefined),
    ...GOVERNED_TOOLS.map((tool) => Number(under.toolDenial(from, tool) !== undefined)),
    ...all.flatMap((to) => [
      STRICTNESS[decide(under, from, to).inbound],
      ...["read", "reach", "native-read", "native-reach", "reply"].map((access) =>
        Number(under.outOfScope(from, access)(to) !== undefined),
      ),
    ]),
  ]);
}

function assertNoLooser(after, before, all) {
  const floor = strictness(before, all);
  strictness(after, all).forEach((value, index) => assert.ok(value >= floor[index], `answer ${index} is looser`));
  assert.deepEqual(after.settings(), before.settings());
}

test("an untrusted layer never loosens a result", () => {
  holds(200, trusted, oneOf("project", "local"), policy, sessions, (layers, name, added, all) => {
    const after = stack({ ...layers, [name]: added });
    assert.ok(after.layers(all[0]).every((layer) => layer.valid));
    assertNoLooser(after, stack(layers), all);
  });
});

test("an invalid layer never loosens a result, across a restart too", () => {
  const flaw = oneOf({ raech: "all" }, { reach: "far" }, { rules: [{ inbound: "accept" }] });
  holds(
    200,
    allLayers,
    oneOf("managed", "session", "gateway", "project", "local"),
    policy,
    flaw,
    sessions,
    (layers, name, edit, mistake, all) => {
      const store = memory();
      const before = stack(layers, { store });
      before.refresh(all);
      assertNoLooser(stack({ ...layers, [name]: { ...edit, ...mistake } }, { store }), before, all);
    },
  );
});

test("the order of rules never matters, and explain agrees with the decision", () => {
  const shuffled = rules.chain((list) =>
    fc.tuple(fc.constant(list), fc.shuffledSubarray(list, { minLength: list.length })),
  );
  holds(200, shuffled, sessions, (orders, all) => {
    const [one, other] = orders.map((list) => stack({ gateway: { rules: list } }));
    for (const from of all)
      for (const to of all) assert.deepEqual(decide(one, from, to), other.explain({ from, to }).decision);
  });
});

test("the index finds just the rules that a scan of all would", () => {
  const facts = fc.record({
    agent: oneOf(...AGENTS),
    key: oneOf("agent:ops:s1", "agent:web-eu:s0"),
    class: oneOf("bypassing", "prompting"),
  });
  holds(500, rules, facts, facts, facts, fc.boolean(), (list, from, to, earlier, same) => {
    const scanned = list.filter(
      (rule) =>
        compileSelector(rule.from)(from) &&
        compileSelector(rule.to)(to) &&
        [from, earlier].some(compileSelector(rule.via)) &&
        (rule.sameProject ?? same) === same,
    );
    const route = { from, to, via: [from, earlier], sameProject: () => same };
    const indexed = new RuleSet(list);
    assert.deepEqual(new Set(indexed.matching(route).map((rule) => rule.document)), new Set(scanned));
    assert.equal(indexed.strictest(route), indexed.matching(route)[0]);
  });
});

test("a pattern matches what its regular expression does", () => {
  const text = (...letters) => fc.string({ unit: oneOf(...letters), maxLength: 7 });
  const globs = fc.array(text("a", "b", "B", ".", "*", "*"), { minLength: 1, maxLength: 3 });
  const expression = (glob) => new RegExp(`^${glob.replaceAll(".", "\\.").replaceAll("*", ".*")}$`, "i");
  const agrees = (list, word) => matcher(list)(word) === list.some((glob) => expression(glob).test(word));
  fc.assert(fc.property(globs, text("a", "b", "."), agrees), fuzzing(2000));
});

test("the three formats agree", () => {
  holds(60, policy, fc.string({ unit: "grapheme" }), (settings, description) => {
    const document = { ...settings, rules: [...(settings.rules ?? []), { id: "text", inbound: "hold", description }] };
    const files = {
      "p.yaml": YAML.stringify(document),
      "p.json5": JSON5.stringify(document, null, 2),
      "p.json": JSON.stringify(document),
    };
    const root = folder(files);
    for (const name of Object.keys(files)) assert.deepEqual(checkPolicyFile(join(root, name)).document, document);
  });
});
