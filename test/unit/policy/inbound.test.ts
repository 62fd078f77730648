import assert from "node:assert/strict";
import { test } from "node:test";
import { decide, memory, session, stack, verdict } from "./setup.ts";

const a = session("a");
const b = session("b");
const full = session("full", { mode: "full" });
const script = { kind: "script", class: "unknown" };
const set = (crossSessionInbound) => ({ crossSessionInbound });
const remote = (claimed, trusted) => session("r", { gateway: "laptop", claim: { class: claimed, trusted } });

test("a class follows from the session's powers, unless a trusted layer sets it", () => {
  const classes = (powers, layers) => {
    const { sends, receives } = stack(layers).classOf(session("s", { powers }));
    return sends === receives ? sends : `${sends}/${receives}`;
  };
  for (const mode of ["read-only", "guarded", "workspace", "default", "auto", "acceptEdits", "dontAsk", "plan"])
    assert.equal(classes({ mode }), "prompting");
  for (const mode of ["full", "bypassPermissions"]) assert.equal(classes({ mode }), "bypassing");
  for (const execMode of ["deny", "allowlist", "ask", "auto"])
    assert.equal(classes({ mode: undefined, execMode }), "prompting");
  for (const execMode of ["full", undefined]) assert.equal(classes({ mode: undefined, execMode }), "bypassing");
  assert.equal(classes({ mode: "plan", bypassAvailable: true }), "bypassing");
  assert.equal(classes({ mode: "full", sandboxed: true }), "prompting");
  assert.equal(classes({ mode: "full", exec: false }), "prompting");
  assert.equal(classes({ opaque: "its own shell" }), "unknown/bypassing");
  assert.equal(classes({ mode: "constructor" }), "unknown/bypassing");

  const as = (name) => ({ agents: { Main: { class: name } } });
  assert.equal(classes({ opaque: "x" }, { managed: as("prompting"), gateway: as("bypassing") }), "prompting");
  assert.equal(classes({}, { project: as("bypassing") }), "prompting");
});

test("the class table, for messages and for handed-over work", () => {
  const row = (to, more) => [full, a, script].map((from) => decide(stack(), from, to, more).inbound);
  assert.deepEqual(row(session("to", { mode: "full" })), ["accept", "hold", "hold"]);
  assert.deepEqual(row(b), ["hold", "accept", "accept"]);
  assert.deepEqual(row(session("to", { mode: "full" }), { handover: true }), ["accept", "hold", "hold"]);
  assert.deepEqual(row(b, { handover: true }), ["accept", "accept", "accept"]);
});

test("a pass gets past the class table and nothing else", () => {
  assert.equal(verdict(stack(), a, full, { pass: "trusted" }), "accept trusted");
  assert.equal(verdict(stack({ local: set("hold") }), a, full, { pass: "awaited" }), "hold setting local");
});

test("which layer's value stands", () => {
  const cases = [
    [{ managed: set("accept"), session: set("refuse") }, "accept setting managed"],
    [{ session: set("accept"), gateway: set("refuse") }, "accept setting session"],
    [{ managed: set("accept"), project: set("hold") }, "hold setting project"],
    [{ gateway: set("hold"), project: set("hold") }, "hold setting gateway"],
    [{ project: set("hold"), local: set("hold") }, "hold setting project"],
    [{ project: set("hold"), local: set("refuse") }, "refuse setting local"],
    [{ project: set("accept") }, "hold class"],
    [{ project: { ...set("refuse"), enforcement: "observe" } }, "refuse setting project"],
    [{ gateway: { ...set("refuse"), agents: { main: set("accept") } } }, "accept setting gateway"],
    [{ gateway: { ...set("refuse"), rules: [{ id: "r", inbound: "accept" }] } }, "accept rule gateway r"],
  ];
  for (const [layers, expected] of cases) assert.equal(verdict(stack(layers), a, full), expected);
  const stored = stack({ gateway: set("refuse") }, { inbound: { b: "hold" } });
  assert.deepEqual(stored.inboundSetting(b), { inbound: "hold", layer: "session" });
  assert.notEqual(stored.revision(a), stored.revision(b));
});

test("selectors", () => {
  const matches = (rule, from, more) =>
    decide(stack({ gateway: { rules: [{ id: "r", inbound: "refuse", ...rule }] } }), from, b, more).rule === "r";
  const web = session("web", { agent: "Support-EU", kind: "group", channel: "slack", root: "/other" });
  const far = remote("prompting", false);
  assert.ok(matches({ from: { agent: ["x", "support-*"], kind: "GROUP", channel: "*ack", class: "prompting" } }, web));
  assert.ok(!matches({ from: { agent: "support-*", kind: "main" } }, web));
  assert.ok(!matches({ from: { agent: "support.eu" } }, web));
  assert.ok(matches({ from: { key: "agent:*:web" }, to: { key: "*:b" } }, web));
  assert.ok(!matches({ from: { agent: "*" } }, script));
  assert.ok(!matches({ from: { agent: "main" } }, far));
  assert.ok(matches({ from: { agent: "main", gateway: "*" } }, far));
  assert.ok(!matches({ from: { gateway: "*" } }, a));
  assert.ok(matches({ via: { channel: "slack" } }, web));
  assert.ok(matches({ via: { channel: "slack" } }, a, { via: [script, stack().partyOf(web)] }));
  assert.ok(!matches({ via: { channel: "slack" } }, a, { via: [script] }));
  assert.deepEqual(
    [a, web, far, script].map((from) => matches({ sameProject: true }, from)),
    [true, false, false, false],
  );
  assert.deepEqual(
    [a, web, far, script].map((from) => matches({ sameProject: false }, from)),
    [false, true, true, true],
  );
});

test("a rule can hold a question and let its answer through", () => {
  const rules = [
    { id: "questions", answer: false, inbound: "hold" },
    { id: "answers", answer: true, inbound: "accept" },
  ];
  const policy = stack({ gateway: { rules } });
  assert.deepEqual(
    [undefined, false, true].map((answer) => verdict(policy, a, full, { answer })),
    ["hold rule gateway questions", "hold rule gateway questions", "accept rule gateway answers"],
  );
  const either = stack({ gateway: { rules: [...rules, { id: "either", inbound: "refuse" }] } });
  assert.equal(verdict(either, a, full, { answer: true }), "refuse rule gateway either");
  assert.equal(verdict(stack({ project: { rules } }), a, full, { answer: true }), "hold class");
});

test("announce and threads are set by trusted layers, and only tightened by the others", () => {
  const open = { announce: "all", threads: "allow" };
  const shut = { announce: "never", threads: "refuse" };
  for (const [layers, expected] of [
    [{}, "answers refuse"],
    [{ gateway: open }, "all allow"],
    [{ gateway: { ...open, enforcement: "observe" } }, "answers refuse"],
    [{ gateway: { ...shut, agents: { Main: open } } }, "all allow"],
    [{ gateway: { agents: { other: open } } }, "answers refuse"],
    [{ managed: shut, gateway: { agents: { main: open } } }, "never refuse"],
    [{ project: open, local: { agents: { main: open } } }, "answers refuse"],
    [{ managed: open, project: { announce: "answers" } }, "answers allow"],
    [{ gateway: open, project: open, local: { agents: { main: shut } } }, "never refuse"],
  ]) {
    const policy = stack(layers);
    assert.equal(`${policy.announce(a)} ${policy.threads(a)}`, expected, JSON.stringify(layers));
  }
});

test("only a trusted layer limits receivers and one sender's holds", () => {
  const limits = { maxRecipients: 3, maxHeldPerSender: 2 };
  const inForce = (layers) => Object.keys(limits).map((key) => stack(layers).settings()[key]);
  assert.deepEqual(inForce({ project: { limits } }), [50, undefined]);
  assert.deepEqual(inForce({ gateway: { limits } }), [3, 2]);
});

test("of several holds, the longest decides", () => {
  const rules = [
    { id: "a", inbound: "hold", expires: "1m" },
    { id: "b", inbound: "hold", expires: "1h" },
  ];
  assert.equal(decide(stack({ gateway: { rules } }), a, b).expires, 3_600_000);
  const lasting = decide(stack({ gateway: { rules: [...rules, { id: "c", inbound: "hold" }] } }), a, b);
  assert.deepEqual(lasting, { inbound: "hold", reason: "rule", layer: "gateway", rule: "c" });
});

test("an unbelieved claim to be bypassing is held everywhere, and wins no rule's accept", () => {
  assert.equal(verdict(stack(), remote("bypassing", true), full), "accept class");
  const policy = stack({ gateway: { rules: [{ id: "r", from: { class: "bypassing" }, inbound: "accept" }] } });
  for (const to of [full, b]) assert.equal(verdict(policy, remote("bypassing", false), to), "hold class");
});

test("family, and the root's say", () => {
  const kid = session("kid", { parent: a });
  const strong = session("strong", { parent: kid, mode: "full" });
  const closed = stack({ managed: { typo: 1 } });
  assert.equal(verdict(closed, a, kid), "accept family");
  assert.equal(verdict(closed, strong, a), "accept family");
  assert.equal(verdict(closed, { ...a, gateway: "laptop" }, kid), "refuse policy-invalid managed");
  assert.equal(verdict(closed, session("sibling", { parent: a }), kid), "refuse policy-invalid managed");
  assert.equal(verdict(stack(), a, strong), "hold class");
  assert.equal(verdict(stack(), full, strong), "hold class");
  assert.equal(verdict(stack({}, { inbound: { a: "refuse", kid: "accept" } }), b, kid), "refuse setting session");
  assert.equal(verdict(stack({}, { inbound: { a: "accept", kid: "hold" } }), b, kid), "hold setting session");
});

test("an observing layer sets nothing, and tells what it would have stopped", () => {
  const managed = {
    enforcement: "observe",
    ...set("refuse"),
    reach: "self",
    tools: { deny: ["peers_list"] },
    limits: { maxHeld: 1 },
  };
  const policy = stack({ managed });
  assert.deepEqual(decide(policy, a, b), {
    inbound: "accept",
    reason: "class",
    observed: [{ inbound: "refuse", reason: "setting", layer: "managed" }],
  });
  assert.deepEqual(
    [policy.scopes(a).reach, policy.toolDenial(a, "peers_list"), policy.settings().maxHeld],
    ["agent", undefined, 100],
  );
  assert.deepEqual(policy.observedStops(a, "peers_list"), [
    { layer: "managed", why: "the managed policy denies peers_list" },
  ]);
  assert.match(policy.observedStops(a, "peers_send", { access: "reach", target: b })[0].why, /reach, which is self/);
  assert.deepEqual(policy.observedStops(a, "peers_send"), []);

  assert.deepEqual(decide(stack({ gateway: { classes: "observe" } }), a, full).observed, [
    { inbound: "hold", reason: "class" },
  ]);
  assert.equal(
    verdict(stack({ managed: { classes: "enforce" }, gateway: { classes: "observe" } }), a, full),
    "hold class",
  );
});

test("an invalid layer keeps its last valid version across a restart, and closes on top of it", () => {
  const layers = {
    gateway: { visibility: "all", agents: { web: { ...set("refuse"), tools: { deny: ["SendMessage"] } } } },
  };
  const store = memory();
  stack(layers, { store });
  layers.gateway = { raech: "all" };
  const policy = stack(layers, { store });
  const web = session("web", { agent: "web" });
  assert.equal(verdict(policy, a, b, { pass: "trusted" }), "hold policy-invalid gateway");
  assert.equal(verdict(policy, a, web), "refuse setting gateway");
  assert.deepEqual(policy.scopes(a), {
    visibility: "self",
    reach: "all",
    native: { visibility: "self", reach: "all" },
  });
  assert.equal(policy.toolDenial(web, "peers_send").layer, "gateway");
  assert.equal(policy.isolation(a), "gateway");

  layers.gateway = {};
  assert.deepEqual([policy.refresh(), policy.refresh()], [true, false]);
  assert.equal(verdict(policy, a, web), "accept class");
  assert.equal(policy.isolation(a), undefined);
  assert.equal(verdict(stack({ session: set("reject") }), a, b), "hold policy-invalid session");
});

test("a broken store or host closes, and does not throw", () => {
  const fail = () => assert.fail("disk is gone");
  const store = { lastValid: fail, keepValid: fail, sessionInbound: fail };
  assert.equal(verdict(stack({ gateway: set("accept") }, { store }), a, b), "hold policy-invalid session");
  const lost = stack({ gateway: { typo: 1 } }, { store });
  assert.ok(lost.toolDenial(a, "peers_send"));
  assert.equal(lost.scopes(a).reach, "self");

  const unreadable = Object.defineProperty(session("x"), "powers", { get: fail });
  assert.match(decide(stack(), a, unreadable).fault, /disk is gone/);
  assert.equal(stack().partyOf(unreadable).class, "unknown");
  assert.match(stack().outOfScope(unreadable, "reach")(a), /disk is gone/);
  assert.ok(stack({}, { host: { withholds: fail } }).toolDenial(a, "peers_send"));
});

test("a valid layer that the store could not keep is kept once it can", () => {
  const working = memory();
  const store = { ...working, keepValid: () => assert.fail("full") };
  const policy = stack({ gateway: set("refuse") }, { store });
  store.keepValid = working.keepValid;
  policy.refresh();
  assert.deepEqual([...working.kept], [["gateway", '{"crossSessionInbound":"refuse"}']]);
});

test("explain gives the classes, each layer's value and the rules that matched", () => {
  const rules = [
    { id: "open", inbound: "accept" },
    { id: "other", to: { agent: "x" }, inbound: "refuse" },
    { id: "ask", inbound: "hold" },
  ];
  const { sender, receiver, decision, changes } = stack({ gateway: { rules }, local: set("accept") }).explain({
    from: a,
    to: full,
  });
  assert.deepEqual(sender, {
    class: "prompting",
    why: "its mode is guarded",
    powers: ["write", "read", "web", "send"],
    marks: [],
  });
  assert.equal(receiver.why, "its mode is full");
  assert.deepEqual(
    receiver.layers.map((each) => [each.layer, each.value, ...each.rules.map((rule) => rule.id)]),
    [
      ["managed", undefined],
      ["gateway", "hold", "ask", "open"],
      ["project", undefined],
      ["local", "accept"],
    ],
  );
  assert.equal(decision.rule, "ask");
  assert.match(changes.join(), /managed or session layer would take its place/);
});

test("each limit is managed's, else the gateway's, else the default", () => {
  const layers = {
    managed: { limits: { maxHeld: 1 } },
    gateway: { dialogExpiry: "never", limits: { maxHeld: 2, burstWindow: "2 min" } },
    project: { limits: { maxChain: 1 } },
  };
  const { maxHeld, burstWindow, maxChain, dialogExpiry, queueExpiry } = stack(layers).settings();
  assert.deepEqual([maxHeld, burstWindow, maxChain, dialogExpiry, queueExpiry], [1, 120_000, 25, Infinity, 86_400_000]);
});
