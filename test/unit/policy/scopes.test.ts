import assert from "node:assert/strict";
import { test } from "node:test";
import { GOVERNED_TOOLS } from "../../../plugin/policy/tool-names.ts";
import { session, stack } from "./setup.ts";

const me = session("me");
const kid = session("kid", { parent: me });
const hired = session("hired", { parent: me, agent: "ops" });
const main = session("main", { kind: "main" });
const ops = session("ops", { agent: "ops" });
const far = session("far", { gateway: "laptop" });
const everyone = [me, kid, hired, main, ops, far, session("hidden", { incognito: true })];

function seen(caller, access, layers, host) {
  const outside = stack(layers, { host }).outOfScope(caller, access);
  return everyone
    .filter((target) => !outside(target))
    .map((target) => target.id)
    .join(" ");
}

test("the four scopes", () => {
  const reached = (reach) => seen(me, "reach", { gateway: { reach } });
  assert.equal(reached("self"), "me");
  assert.equal(reached("tree"), "me kid hired");
  assert.equal(reached("agent"), "me kid hired main");
  assert.equal(reached("all"), "me kid hired main ops far");
  assert.equal(seen(me, "read", { gateway: { visibility: "all" } }), "me kid hired main ops");
});

test("where visibility and reach come from", () => {
  const cases = [
    [{}, {}, "tree agent - -"],
    [{}, { visibility: "all" }, "all all - -"],
    [{ gateway: { visibility: "self" } }, {}, "self self self self"],
    [{ managed: { reach: "all" }, gateway: { reach: "tree" } }, {}, "tree tree - tree"],
    [{ managed: { visibility: "self" }, gateway: { reach: "all" } }, {}, "self all self all"],
    [{ gateway: { visibility: "self", agents: { main: { visibility: "all" } } } }, {}, "all all all all"],
    [{ project: { visibility: "self" } }, {}, "self agent self -"],
    [{ local: { visibility: "all", reach: "all" } }, {}, "tree agent all all"],
    [{ gateway: { visibility: "all" } }, { visibility: "tree" }, "tree tree tree tree"],
  ];
  for (const [layers, host, expected] of cases) {
    const { visibility, reach, native } = stack(layers, { host }).scopes(me);
    assert.equal([visibility, reach, native.visibility ?? "-", native.reach ?? "-"].join(" "), expected);
  }
  assert.equal(seen(me, "native-read", {}), "me kid hired main ops");
});

test("the gateway's own settings cap every access, in the gateway's meaning", () => {
  const open = { gateway: { visibility: "all" } };
  for (const access of ["reach", "reply"]) {
    assert.equal(seen(me, access, open, { visibility: "self" }), "me");
    assert.equal(seen(me, access, open, { visibility: "tree" }), "me kid hired");
    assert.equal(seen(main, access, open, { visibility: "tree" }), "me kid main");
    assert.equal(seen(me, access, open, { visibility: "agent" }), "me kid main");
    assert.equal(seen(me, access, open, { agentToAgent: false }), "me kid hired main");
    assert.equal(seen(me, access, open, { agentToAgent: ["ops"] }), "me kid hired main");
    assert.equal(seen(me, access, open, { agentToAgent: ["MAIN", "o*"] }), "me kid hired main ops far");
  }
});

test("a sandbox is limited to its tree, except to reply or where its reach is lifted", () => {
  const box = { ...me, powers: { ...me.powers, sandboxed: true } };
  const lift = (reachFromSandbox) => ({ visibility: "all", agents: { main: { reachFromSandbox } } });
  assert.equal(seen(box, "reach", { gateway: { visibility: "all" }, project: lift(true) }), "me kid hired");
  assert.equal(seen(box, "reach", { managed: lift(false), gateway: lift(true) }), "me kid hired");
  assert.equal(seen(box, "reach", { gateway: lift(true) }), "me kid hired main ops far");
  assert.equal(seen(box, "read", { gateway: lift(true) }), "me kid hired");
  assert.equal(seen(box, "reply", {}), "me kid hired main ops far");
});

test("a sub-agent reaches its ancestors, and beyond its family has its root's reach", () => {
  assert.equal(seen(kid, "reach", { gateway: { reach: "self" } }), "me kid");
  assert.equal(seen(hired, "reach", { gateway: { agents: { ops: { reach: "all" } } } }), "me kid hired main");
  assert.equal(seen({ ...kid, powers: { ...kid.powers, sandboxed: true } }, "reach", {}), "me kid hired");
  assert.equal(seen(kid, "read", {}), "kid");
});

test("testing a target reads none of its costly facts", () => {
  const costly = { get: () => assert.fail("was read") };
  const target = Object.defineProperties(session("t"), { powers: costly, root: costly, project: costly });
  assert.equal(stack().outOfScope(me, "reach")(target), undefined);
});

function tools(layers, who = me, host = {}) {
  const policy = stack(layers, { host });
  return GOVERNED_TOOLS.filter((tool) => !policy.toolDenial(who, tool));
}

test("profiles, allow and deny", () => {
  const under = (settings) => tools({ gateway: { tools: settings } });
  assert.deepEqual(
    ["full", "coding", "messaging", "minimal"].map((profile) => under({ profile }).length),
    [12, 12, 9, 2],
  );
  assert.deepEqual(under({ profile: "minimal", alsoAllow: ["*_SEND"], allow: ["group:peers"], deny: ["*status"] }), [
    "peers_send",
  ]);
  assert.deepEqual(under({ deny: ["group:sessions", "sendmessage", "ListAgents"] }), ["peers_history", "peers_status"]);
  assert.deepEqual(under({ allow: [] }), []);
  assert.equal(stack({ gateway: { tools: { deny: ["*"] } } }).toolDenial(me, "exec"), undefined);
});

test("a tool must pass every layer, and an agent's deny list adds to the layer's", () => {
  const agents = { main: { tools: { profile: "full", deny: ["peers_list"] } } };
  const gateway = {
    tools: { profile: "minimal", deny: ["group:sessions"] },
    permissions: { deny: ["peers_send"] },
    agents,
  };
  assert.deepEqual(tools({ gateway }), ["peers_history", "peers_status"]);
  assert.deepEqual(tools({ gateway, local: { tools: { profile: "minimal", alsoAllow: ["peers_send"] } } }), [
    "peers_status",
  ]);
});

test("sub-agent roles, and twins of the tools that the gateway withholds", () => {
  const ours = (...query) => tools(...query).filter((tool) => tool.startsWith("peers_"));
  const withholds = (_, tool) => tool === "sessions_send";
  const gives = { subagents: { alsoAllow: ["peers_send"] } };
  assert.deepEqual(ours({ project: gives }, kid), []);
  assert.deepEqual(ours({}, { ...kid, role: "orchestrator" }), ["peers_list", "peers_history"]);
  assert.deepEqual(ours({ gateway: gives }, kid, { withholds }), ["peers_send"]);
  assert.deepEqual(ours({ gateway: gives, managed: { tools: { profile: "minimal" } } }, kid), []);
  assert.deepEqual(ours({ gateway: gives }, me, { withholds }), ["peers_list", "peers_history", "peers_status"]);
  assert.equal(ours({}, me, { withholds, names: (_, tool) => tool === "peers_send" }).length, 4);
});
