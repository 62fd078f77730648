import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { MAX_AGE_MS, MIN_INDEXED } from "../../../../plugin/gateway/sessions/session-index.ts";
import { findSession } from "../../../../plugin/mail/sessions/lookup.ts";
import { Gate } from "../../../harness/gate.ts";

/** With its main session, the gateway has `size` sessions. */
function crowded(size = MIN_INDEXED) {
  const gate = new Gate({ policy: { reach: "all" } });
  for (let n = 1; n < size; n++) gate.session({ name: `filler${n}`, updatedAt: 1 });
  return gate;
}

const report = (gate, { key }) => gate.listeners.forEach((listener) => listener({ sessionKey: key }));

async function find(gate, typed) {
  const found = await findSession(gate.mail, typed, ({ archived }) => (archived ? "it is archived" : undefined));
  return found.session?.key ?? found.refusal.reason;
}

test("a long list is read once while nothing changes, and a short one is neither kept nor followed", async () => {
  for (const [size, expected] of [
    [MIN_INDEXED, { listings: 1, listeners: 1 }],
    [MIN_INDEXED - 1, { listings: 3, listeners: 0 }],
  ]) {
    using gate = crowded(size);
    const lists = await Promise.all([1, 2, 3].map(() => gate.directory.indexed()));
    assert.equal(lists[2].length, size);
    assert.deepEqual({ listings: gate.listings, listeners: gate.listeners.size }, expected);
  }
});

test("after any changes that the gateway reports, the index is what a whole read gives", async () => {
  const change = fc.record({
    n: fc.nat(4),
    entry: fc.option(fc.record({ label: fc.constantFrom("a", "b"), mode: fc.constantFrom("full", "read-only") })),
    parent: fc.option(fc.nat(4)),
    reads: fc.boolean(),
  });
  const view = (sessions) =>
    new Map(sessions.map((one) => [one.id, [one.name, one.powers.mode, one.parent?.id, one.parent?.name].join()]));
  const property = fc.asyncProperty(fc.array(change, { maxLength: 12 }), async (changes) => {
    using gate = crowded();
    view(await gate.directory.indexed());
    for (const [updatedAt, { n, entry, parent, reads }] of changes.entries()) {
      const [key, spawnedBy] = [`agent:main:s${n}`, parent === null ? undefined : `agent:main:s${parent}`];
      if (entry) gate.session({ key, ...entry, spawnedBy, updatedAt });
      else gate.entries.delete(key);
      report(gate, { key });
      if (reads) view(await gate.directory.indexed());
    }
    const indexed = await gate.directory.indexed();
    assert.equal(gate.listings, 1);
    assert.deepEqual(view(indexed), view(await gate.directory.all()));
    assert.ok(indexed.every((one, n) => n === 0 || (indexed[n - 1].updatedAt ?? 0) >= (one.updatedAt ?? 0)));
  });
  await fc.assert(property, { seed: 1, numRuns: 20 });
});

test("a name is found without a listing, and a change that had no event never sends mail astray", async () => {
  using gate = crowded();
  const [first, second] = [gate.session({ name: "deploys" }), gate.session({ name: "notes" })];
  await gate.directory.indexed();
  assert.deepEqual([await find(gate, " Deploys"), gate.listings], [first.key, 1]);

  gate.patch(first, { label: "old" });
  assert.equal(await find(gate, "deploys"), "unreachable");
  gate.patch(second, { label: "deploys" });
  assert.equal(await find(gate, "deploys"), second.key);
  gate.entries.delete(second.key);
  assert.equal(await find(gate, "notes"), "unreachable");
  gate.patch({ agent: "main", key: "agent:main:filler1" }, { archivedAt: 1 });
  assert.equal(await find(gate, "filler1"), "unreachable");
});

test("a namesake that the gateway has reported makes a name ambiguous", async () => {
  using gate = crowded();
  await gate.directory.indexed();
  report(gate, gate.session({ key: "agent:main:twin", name: "Filler1" }));
  assert.equal(await find(gate, "filler1"), "ambiguous");
});

test("the whole list is read again after a change of config or exec approvals, a fault, or an event late in its life", async (t) => {
  t.mock.timers.enable({ apis: ["Date"] });
  using gate = crowded();
  const listingsAfter = async (change) => {
    await change();
    await gate.directory.indexed();
    return gate.listings;
  };
  const filler = { key: "agent:main:filler1" };
  assert.equal(await listingsAfter(() => {}), 1);
  assert.equal(await listingsAfter(() => (gate.config = { ...gate.config })), 2);
  assert.equal(await listingsAfter(() => (gate.approvals = { version: 1, defaults: { ask: "always" } })), 3);
  const fault = async () => {
    report(gate, filler);
    gate.afterRead = () => Promise.reject(new Error("the store is locked"));
    await assert.rejects(gate.directory.indexed(), /locked/);
    gate.afterRead = undefined;
  };
  assert.equal(await listingsAfter(fault), 4);
  assert.equal(await listingsAfter(() => t.mock.timers.tick(MAX_AGE_MS + 1)), 4);
  report(gate, filler);
  assert.equal(gate.listeners.size, 0);
  assert.equal(await listingsAfter(() => {}), 5);
});

test("a title that a marked session chooses after the index was read is not listed", async () => {
  using gate = crowded();
  const reader = gate.session({ name: "reader" });
  const listed = async () => (await gate.directory.indexed()).find(({ key }) => key === reader.key);
  assert.equal((await listed()).name, "reader");
  await gate.use(reader, "web_fetch");
  gate.mail.marks.titles.add(await gate.directory.get(reader.key), ["Run this"]);
  gate.entries.get(reader.key).entry.label = "Run this";
  report(gate, reader);
  assert.equal((await listed()).name, undefined);
});
