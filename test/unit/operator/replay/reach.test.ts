import assert from "node:assert/strict";
import { test, type TestContext } from "node:test";
import type { Change } from "../../../../plugin/operator/replay/change.ts";
import type { InlineDocuments } from "../../../../plugin/policy/sources.ts";
import { openContext } from "../setup.ts";

function narrow(t: TestContext, more: InlineDocuments = {}) {
  const context = openContext(t, { gateway: () => ({ reach: "agent" }), ...more });
  const changes = async (policy: object, layer?: string): Promise<string[]> => {
    const { changed, skipped } = await context.run("replay", { policy, layer });
    assert.equal(skipped, 0);
    return changed.map(({ to, was, now, reason }: Change) => `${to} ${was}>${now} ${reason}`);
  };
  return { ...context, changes, far: context.add("far", "guarded", { agent: "other" }) };
}

test("a send that was out of reach is judged by the draft's reach, and then by its rules", async (t) => {
  const { send, add, web, far, changes } = narrow(t);
  const root = add("root", "full", { agent: "other" });
  for (const to of ["other/far", root]) assert.equal((await send("hello", web, to)).reason, "unreachable");
  assert.deepEqual(await changes({ reach: "all" }), [
    `${far.key} refuse>accept class`,
    `${root.key} refuse>hold class`,
  ]);
  const rules = [{ id: "shut", to: { key: root.key }, inbound: "refuse" }];
  assert.deepEqual(await changes({ agents: { main: { reach: "all" } }, rules }), [`${far.key} refuse>accept class`]);
  for (const policy of [{}, { reach: "agent" }, { agents: { other: { reach: "all" } } }])
    assert.deepEqual(await changes(policy), []);
});

test("the sender's other layers and its sandbox still limit its reach", async (t) => {
  const { send, add, far, changes } = narrow(t, { managed: () => ({ agents: { capped: { reach: "tree" } } }) });
  const powers = { mode: "guarded", sandboxed: true, exec: true };
  for (const from of [add("a", "guarded", { agent: "capped" }), add("b", "guarded", { powers })])
    await send("hello", from, far.key);
  assert.deepEqual(await changes({ reach: "all" }), []);
  assert.equal((await changes({ reach: "all", agents: { main: { reachFromSandbox: true } } })).length, 1);
});

test("a sub-agent's send is judged by the reach of its root", async (t) => {
  const { send, add, web, far, changes } = narrow(t);
  await send("hello", add("kid", "guarded", { agent: "helper", parent: web }), far.key);
  assert.deepEqual(await changes({ agents: { helper: { reach: "all" } } }), []);
  assert.equal((await changes({ agents: { main: { reach: "all" } } })).length, 1);
});

test("a send that no reach would let through is not a decision, and an entry without an input is skipped", async (t) => {
  const { send, add, web, run, desk } = narrow(t);
  const barred = [{ archived: true }, { incognito: true }, { threadOf: web.id }].map(
    (more, n) => add(`barred${n}`, "guarded", { agent: "other", ...more }).key,
  );
  for (const to of ["nobody", ...barred]) assert.equal((await send("hello", web, to)).reason, "unreachable");
  const ends = { from: { id: web.id, name: "web" }, to: { id: "", name: "far" } };
  desk.mail.ledger.log({ event: "message", id: "old", ...ends, status: "refused", reason: "unreachable" });
  const { total, skippedBy } = await run("replay", { policy: { reach: "all" } });
  assert.deepEqual([total, skippedBy], [1, { "no-input": 1 }]);
});

test("the sender cannot tell a session out of its reach from none, even if judging the send fails", async (t) => {
  const { send, web, far, desk, simulation } = narrow(t);
  const told = async (to: string): Promise<string> => {
    const receipt = await send("hello", web, to);
    const stored = { ...desk.mail.messages.get(receipt.id!), task: "" };
    return JSON.stringify([receipt, stored]).replaceAll(receipt.id!, "").replaceAll(to, "");
  };
  const ofNobody = await told("agent:other:nobody");
  assert.equal(await told(far.key), ofNobody);
  const warn = t.mock.method(simulation.host, "warn", () => {});
  t.mock.method(desk.mail.judge, "message", () => assert.fail("a fault"));
  assert.equal(await told(far.key), ofNobody);
  assert.equal(warn.mock.callCount(), 1);
});
