/** What one sender can cost the store and the other senders. */
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { REFILL_MS, STORED_REFUSALS } from "../../../../plugin/mail/ledger/refusals.ts";
import { addressOf } from "../../../../plugin/mail/sessions/names.ts";
import { MAX_SETTLED_CHARS } from "../../../../plugin/mail/ledger/message-table.ts";
import { openContext } from "../../operator/setup.ts";

function open(t, gateway = {}) {
  const desk = openContext(t, { gateway: () => gateway });
  const { mail } = desk.simulation;
  const repeat = async (times, act) => {
    const results = [];
    for (let index = 0; index < times; index++) results.push(await act(index));
    return results;
  };
  return {
    ...desk,
    mail,
    repeat,
    entries: (event) => desk.simulation.mail.ledger.entries({ limit: 10_000 }).filter((entry) => entry.event === event),
    writes: () => mail.store.all("SELECT total_changes() AS changes")[0].changes,
  };
}

const counted = (entries) => entries.reduce((sum, { count }) => sum + count, 0);

test("notifications fill a queue of their own sender's, and real mail gets through", async (t) => {
  const { simulation, mail, add, web, send, repeat } = open(t, { limits: { maxBurst: 1000 } });
  const [idle, other] = [add("idle"), add("other")];
  const notify = (from, text) => mail.sender.send({ from, to: idle, text, notification: true, tool: "sessions_send" });
  const receipts = await repeat(51, (index) => notify(web, `note ${index}`));
  assert.deepEqual([receipts[49].status, receipts[50].reason], ["queued", "queue-full"]);
  assert.equal((await notify(other, "another's note")).status, "queued");
  await simulation.advance(1000);
  assert.equal(mail.messages.open(idle.id).length, 51);

  const real = await send("real mail", web, idle);
  await simulation.advance(1000);
  assert.equal(mail.messages.get(real.id).status, "delivered");
  assert.deepEqual(mail.messages.open(idle.id), []);
});

test("a flood of refused sends writes nothing past the allowance, and every one is counted", async (t) => {
  const { simulation, mail, add, web, ops, send, repeat, entries, writes } = open(t, { crossSessionInbound: "refuse" });
  const floods = [
    ["unreachable", () => send("hello", web, "nobody")],
    ["setting", () => send("hello")],
    ["setting", () => mail.sender.send({ to: ops, text: "hello" })],
  ];
  for (const [reason, act] of floods) {
    const stored = await repeat(STORED_REFUSALS, act);
    assert.ok(stored.every(({ id }) => mail.messages.get(id)?.reason === reason));
    const before = writes();
    const rest = await repeat(500, act);
    assert.ok(rest.every((receipt) => receipt.status === "refused" && receipt.reason === reason));
    assert.equal(writes(), before);
  }
  assert.ok(mail.messages.get((await send("hello", add("other"))).id));

  await simulation.advance(2000);
  assert.deepEqual(
    entries("flood").map(({ from, status, reason, count }) => [from.name, status, reason, count]),
    [
      ["web", "refused", "unreachable", 500],
      ["web", "refused", "setting", 500],
      ["script", "refused", "setting", 500],
    ],
  );
  assert.equal(entries("message").length, 3 * STORED_REFUSALS + 1);
});

test("a flood that goes on gets about one entry a minute, and a stop logs the rest", async (t) => {
  const { simulation, send, repeat, entries } = open(t, { crossSessionInbound: "refuse" });
  await repeat(STORED_REFUSALS, () => send("hello"));
  const seconds = (2 * REFILL_MS) / 1000 + 30;
  await repeat(seconds, async () => {
    await send("hello");
    await simulation.advance(1000);
  });
  assert.equal(entries("message").length, STORED_REFUSALS + 2);
  assert.ok(entries("flood").length < 20);
  assert.ok(counted(entries("flood")) < seconds - 2);
  await simulation.restart();
  assert.equal(counted(entries("flood")), seconds - 2);
});

test("refused tool calls are bounded in the same way, and other entries never are", async (t) => {
  const { simulation, mail, web, repeat, entries } = open(t);
  const from = addressOf(web);
  await repeat(150, () => mail.ledger.log({ event: "peers_history", from, status: "refused", reason: "unreachable" }));
  await repeat(150, () => mail.ledger.log({ event: "sessions_spawn", from, status: "held", reason: "class" }));
  await simulation.advance(2000);
  assert.deepEqual(
    [entries("peers_history").length, counted(entries("flood")), entries("sessions_spawn").length],
    [100, 50, 150],
  );
});

test("maxHeldPerSender drops only that sender's oldest; without it, anyone's oldest goes", async (t) => {
  const heldAfterFlood = async (limits) => {
    const { mail, add, send, repeat } = open(t, { limits });
    await send("theirs", add("other"));
    const [first] = await repeat(5, (index) => send(`mine ${index}`));
    assert.partialDeepStrictEqual(mail.messages.get(first.id), { status: "dropped", reason: "held-overflow" });
    return mail.messages.open().map(({ id }) => mail.messages.text(id));
  };
  assert.deepEqual(await heldAfterFlood({ maxHeld: 3, maxHeldPerSender: 2 }), ["theirs", "mine 3", "mine 4"]);
  assert.deepEqual(await heldAfterFlood({ maxHeld: 3 }), ["mine 2", "mine 3", "mine 4"]);
  assert.deepEqual(await heldAfterFlood({ maxHeld: 2, maxHeldPerSender: 3 }), ["mine 3", "mine 4"]);
  assert.deepEqual(await heldAfterFlood({ maxHeldPerSender: 0 }), []);
});

test("past the room for settled texts, the longest and oldest are forgotten, and no waiting one", async (t) => {
  const { simulation, mail, send, repeat } = open(t);
  const ids = (await repeat(6, (index) => send(`text ${index}`))).map(({ id }) => id);
  // The limit goes by each record's `chars`, so the test need not write hundreds of megabytes.
  const third = Math.floor(MAX_SETTLED_CHARS / 3) - 10;
  for (const id of ids.slice(1)) mail.ledger.amend(mail.messages.get(id), { chars: third });
  for (const id of ids.slice(0, 4)) await mail.holds.deny(id, { by: "the owner" });
  await simulation.advance(11_000);
  const kept = () => ids.map((id) => mail.messages.text(id) !== undefined);
  assert.deepEqual(kept(), [true, true, true, true, true, true]);
  await mail.holds.deny(ids[4], { by: "the owner" });
  await simulation.advance(1000);
  assert.deepEqual(kept(), [true, false, true, true, true, true]);
});

test("pruning finds settled texts that have outgrown their room by a little since they were measured", async (t) => {
  const { simulation, mail, send, repeat } = open(t);
  const ids = (await repeat(2, (index) => send(`text ${index}`))).map(({ id }) => id);
  const keptAfterSettling = async (id, chars) => {
    mail.ledger.amend(mail.messages.get(id), { chars });
    await mail.holds.deny(id, { by: "the owner" });
    await simulation.advance(11_000);
    mail.upkeep.prune({ texts: 3_600_000, log: 3_600_000 });
    return ids.map((each) => mail.messages.text(each) !== undefined);
  };
  assert.deepEqual(await keptAfterSettling(ids[0], MAX_SETTLED_CHARS - 10), [true, true]);
  assert.deepEqual(await keptAfterSettling(ids[1], 20), [false, true]);
});

test("the guide gives the limits that are in force", () => {
  const [, section] = readFileSync("docs/operating.md", "utf8").split("## What one sender can cost");
  const figures = [`first ${STORED_REFUSALS} `, `${REFILL_MS / 60_000} minutes`, `${MAX_SETTLED_CHARS / 2 ** 20} Mi `];
  for (const figure of figures) assert.ok(section.includes(figure), figure);
});
