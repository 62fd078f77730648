/** Nothing lost and nothing twice on the real gateway. test/full/mail.test.ts has the rarer crashes. */
import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { test } from "node:test";
import { idsGiven, reaches, sendAll } from "../../harness/mailroom.ts";
import { idsStored } from "../../harness/transcripts.ts";
import { gateway, LANES, send, session, storeFile, turns } from "./setup.ts";

const statusOf = async ({ id }) => (await gateway.rpc("peers.receipt", { id })).status;
const ids = (receipts) => receipts.map(({ id }) => id);

/** Leaves a message at each stage of its way. The turns stay under way until `release`. */
async function mailAtEveryStage() {
  const { promise: released, resolve: release } = Promise.withResolvers();
  const hang = (who) => gateway.model.script(who, () => released);
  const startTurn = async (who, params?) => {
    gateway.turn(who, "work", params).catch(() => {});
    await gateway.until(() => gateway.model.requests(who).length > 0);
  };
  const [from, stored, inTurn, midTurn] = await Promise.all([session(), session(), session(), session()]);
  const [handed, held, approved] = await Promise.all([session("full"), session("full"), session("full")]);

  const holds = await sendAll(
    gateway,
    from,
    [handed, held, approved].map(({ key }) => ({ to: key, message: "held" })),
  );
  hang(stored);
  await startTurn(stored);
  const ten = await sendAll(
    gateway,
    from,
    Array.from({ length: 10 }, (_, n) => ({ to: stored.key, message: `number ${n}` })),
  );

  hang(inTurn);
  const beingRead = await send(from, inTurn);
  await reaches(gateway, beingRead, "delivered");

  const sent = Promise.withResolvers();
  gateway.model.script(midTurn, ({ results }) => (results.length === 0 ? sent.promise : released));
  await startTurn(midTurn);
  const betweenTools = await send(from, midTurn);
  sent.resolve({ tool: "session_status" });
  await reaches(gateway, betweenTools, "delivered");

  hang(approved);
  await startTurn(approved);
  // With its lane taken, the gateway accepts the receiver's turn and makes it wait.
  const blocker = await session();
  hang(blocker);
  await startTurn(blocker, { lane: `nested:${handed.key}` });
  await gateway.rpc("peers.approve", { id: holds[0].id });
  const pending = async () => (await gateway.rpc("chat.history", { sessionKey: handed.key })).pendingInputs.items;
  await gateway.until(async () => (await pending()).length === 1);
  assert.deepEqual(await Promise.all([ten[0], holds[0]].map(statusOf)), ["queued", "queued"]);
  await gateway.rpc("peers.approve", { id: holds[2].id });

  const expected = new Map([
    [stored, ten],
    [inTurn, [beingRead]],
    [midTurn, [betweenTools]],
    [handed, [holds[0]]],
    [approved, [holds[2]]],
  ]);
  return {
    release() {
      for (const who of expected.keys()) gateway.model.script(who);
      release({ say: "done" });
    },
    async assertOnceEach() {
      for (const receipt of [...expected.values()].flat()) await reaches(gateway, receipt, "delivered");
      for (const [who, receipts] of expected) {
        await gateway.idle(who);
        assert.deepEqual(idsStored(gateway, who), ids(receipts));
        assert.ok(gateway.model.requests(who).some(({ context }) => context.includes(receipts.at(-1).id)));
      }
      assert.equal(await statusOf(holds[1]), "held");
      assert.deepEqual(gateway.model.requests(held), []);
    },
  };
}

test("after SIGKILL, mail from every stage is in its transcript once, or still held", async () => {
  const mail = await mailAtEveryStage();
  await gateway.kill();
  mail.release();
  await gateway.restart();
  await mail.assertOnceEach();
});

test("the same after a reload of the plugin's config", async () => {
  const mail = await mailAtEveryStage();
  await gateway.patchConfig({ plugins: { entries: { peers: { config: { audit: { keepLog: "91d" } } } } } });
  await gateway.until(async () => JSON.stringify(await gateway.rpc("peers.status")).includes("91d"));
  mail.release();
  await mail.assertOnceEach();
});

test("mail takes none of the places that people's turns need, so a sender that has the last one gets its reply", async () => {
  const [a, b] = [await session(), await session()];
  const others = [];
  while (others.length < LANES - 1) others.push(await gateway.busy(await session()));
  const { reply } = await gateway.call(a, "peers_send", { to: b.key, message: "SAY pong", timeoutSeconds: 60 });
  await Promise.all(others.map((turn) => turn.release()));
  assert.equal(reply, "pong");
});

test("a model that returns errors is given a message once, and the mail behind it still comes", async () => {
  const [a, b] = [await session(), await session()];
  gateway.model.script(b, () => ({ httpError: 400 }));
  const first = await send(a, b, "first");
  await reaches(gateway, first, "delivered");
  await gateway.idle(b);
  gateway.model.script(b);
  const second = await send(a, b, "second");
  await reaches(gateway, second, "delivered");
  assert.deepEqual(await idsGiven(gateway, b), ids([first, second]));
});

test("mail survives its receiver's reset, and expires when that is archived or deleted", async () => {
  const from = await session();
  const [reset, archived, deleted] = await Promise.all([session("full"), session("full"), session("full")]);
  const receipts = await sendAll(
    gateway,
    from,
    [reset, archived, deleted].map(({ key }) => ({ to: key, message: "hello" })),
  );
  await gateway.rpc("sessions.reset", { key: reset.key });
  await gateway.rpc("sessions.patch", { key: archived.key, archived: true, expectedSessionId: archived.sessionId });
  await gateway.rpc("sessions.delete", { key: deleted.key });
  for (const { id } of receipts) await gateway.rpc("peers.approve", { id });

  await reaches(gateway, receipts[0], "delivered");
  assert.deepEqual(await idsGiven(gateway, reset), [receipts[0].id]);
  for (const receipt of receipts.slice(1))
    assert.equal((await reaches(gateway, receipt, "expired")).reason, "session-ended");
  assert.deepEqual(
    [archived, deleted].flatMap((who) => gateway.model.requests(who)),
    [],
  );
});

test("news for a deleted sender does not reach a new session under its key", async () => {
  const [kept, deleted, to] = [await session(), await session(), await session("full")];
  for (const from of [kept, deleted]) await gateway.rpc("peers.deny", { id: (await send(from, to)).id });
  await gateway.rpc("sessions.delete", { key: deleted.key });
  await gateway.session({ key: deleted.key });
  for (const who of [kept, deleted]) await gateway.turn(who, "anything new?");
  assert.deepEqual(
    [kept, deleted].map((who) => turns(who).at(-1).context.includes("ended as denied")),
    [true, false],
  );
});

test("mail that waits behind a turn is given once when a reset ends that turn", async () => {
  const [a, b] = [await session(), await session()];
  const busy = await gateway.busy(b);
  const receipt = await send(a, b);
  const ended = gateway.rpc("sessions.reset", { key: b.key });
  await Promise.allSettled([ended.finally(() => busy.release().catch(() => {}))]);
  await reaches(gateway, receipt, "delivered");
  await gateway.idle(b);
  assert.deepEqual(await idsGiven(gateway, b), [receipt.id]);
});

test("the gateway moves an unanswered prompt out of the conversation, into the next turn's prompt", async () => {
  const who = await session();
  gateway.model.script(who, () => new Promise(() => {}));
  const cutOff = assert.rejects(gateway.turn(who, "left unanswered"));
  await gateway.until(() => turns(who).length === 1);
  await gateway.rpc("sessions.abort", { key: who.key });
  await cutOff;
  gateway.model.script(who);
  await gateway.turn(who, "the next prompt");
  const { context } = turns(who).at(-1);
  assert.match(context, /Queued user message[^]*left unanswered[^]*the next prompt/);
  assert.equal(context.match(/left unanswered/g).length, 1);
});

test("a locked store refuses a send, and takes the next once it is free", async () => {
  const [a, b] = [await session(), await session()];
  const other = new DatabaseSync(storeFile, { timeout: 10_000 });
  other.exec("BEGIN IMMEDIATE");
  const refused = await send(a, b).finally(() => other.close());
  assert.deepEqual([refused.status, refused.reason], ["refused", "store-error"]);
  assert.match(refused.next, /peers\.sqlite.*locked/);
  const receipt = await send(a, b);
  await reaches(gateway, receipt, "delivered");
  assert.deepEqual(await idsGiven(gateway, b), [receipt.id]);
});
