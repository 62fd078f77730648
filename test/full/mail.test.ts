/** Floods of mail, kills at the worst moments, and a damaged store. */
import assert from "node:assert/strict";
import { globSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { DatabaseSync } from "node:sqlite";
import { describe, test } from "node:test";
import { gateway, pair, send, session, setPolicy, storeFile, turns } from "../gateway/mail/setup.ts";
import { idsGiven, reaches, sendAll } from "../harness/mailroom.ts";
import { databaseOf, idsIn } from "../harness/transcripts.ts";

/** Stores what a crash leaves of a turn that had yet to begin. A real one would need a second turn, which the gateway resumes. */
function leaveQueuedInput({ agent, key, sessionId }) {
  using database = databaseOf(gateway, agent, { readOnly: false });
  database
    .prepare(
      "INSERT INTO session_pending_inputs VALUES (NULL, :id, :key, :id, :id, :id, '', :message, '', 'queued', 1, NULL)",
    )
    .run({ id: sessionId, key, message: JSON.stringify({ role: "user", content: "left behind" }) });
}

for (const [part, read] of Object.entries({ transcript: "before the second crash", queue: "given" })) {
  test(`reading a ${part} does not fail a write that waits for the gateway to open its database`, async () => {
    const created = await gateway.session();
    const { key } = created;
    // The gateway takes long to open its database only after a second crash, when it checks the whole file.
    for (const crash of ["first", "second"]) {
      await gateway.turn(key, `SAY before the ${crash} crash`);
      await gateway.idle(key);
      if (part === "queue" && crash === "second") leaveQueuedInput(created);
      await gateway.kill();
      await gateway.restart();
    }
    await gateway.until(() => gateway.rpc("peers.held"));
    const outcome = await gateway.rpc("probe.readDuringWrite", { key, part });
    assert.deepEqual(outcome, { overlapped: true, write: "written", read });
  });
}

describe("loops", () => {
  test("a ring of three stops at 25 messages", async () => {
    const ring = [...(await pair()), await gateway.session({ mode: "guarded" })];
    const receipts = [];
    let sent = 0;
    ring.forEach((session, index) =>
      gateway.model.script(session, ({ results }) => {
        if (results.length > 0) return void receipts.push(JSON.parse(results[0].split("\n")[0]));
        return { tool: "peers_send", args: { to: ring[(index + 1) % 3].key, message: `pass it on ${sent++}` } };
      }),
    );
    await gateway.turn(ring[0], "start");
    await gateway.until(() => receipts.some(({ reason }) => reason === "chain-limit"), { timeoutMs: 180_000 });
    assert.equal(receipts.filter(({ status }) => status === "queued").length, 25);
  });

  test("60 identical sends give one turn and 59 refusals that say why", async () => {
    const [a, b] = await pair();
    await setPolicy({ limits: { repeatWindow: "1h" } });
    const receipts = await sendAll(gateway, a, Array(60).fill({ to: b.key, message: "are you there?" }));
    assert.equal(receipts.filter(({ reason, next }) => reason === "repeat" && /do not resend/.test(next)).length, 59);
    assert.equal(turns(b).length, 1);
  });
});

const approve = ({ id }) => gateway.rpc("peers.approve", { id });
const seenBy = (session) => gateway.model.requests(session).map(({ context }) => idsIn(context));

test("mail reaches its model once, whatever the gateway does with a prompt that a kill left unanswered", async () => {
  const from = await session("read-only");
  const hold = (to, message) => send(from, to, message);
  const receiver = () => gateway.session({ mode: "full" });
  const [resumed, folded, dropped] = [await receiver(), await receiver(), await receiver()];
  const [first, second] = [await hold(resumed, "first"), await hold(resumed, "second")];
  const [forFolded, forDropped] = [await hold(folded, "folded"), await hold(dropped, "dropped")];
  const never = new Promise(() => {});
  gateway.model.script("*", () => never);
  for (const receipt of [forFolded, forDropped]) await approve(receipt);
  await gateway.until(() => [folded, dropped].every((session) => seenBy(session).length > 0));

  await gateway.rpc("probe", { key: resumed.key, trap: "kill before the request" });
  await approve(first);
  await gateway.until(() => gateway.rpc("peers.status").then(() => false, Boolean));
  await gateway.kill();
  assert.deepEqual(seenBy(resumed), []);
  gateway.model.log.length = 0;
  gateway.model.script("*");
  await gateway.restart();

  // Before the gateway resumes anything, a person's turn takes the unanswered prompt out of the conversation.
  await gateway.rpc("probe", { key: dropped.key, trap: "hold before the prompt is stored" });
  gateway.turn(dropped, "Hello").catch(() => {});
  await Promise.all([approve(second), gateway.turn(folded, "Hello")]);
  await gateway.until(async () => (await gateway.rpc("probe", { key: dropped.key })).sprung);
  await gateway.kill();
  await gateway.restart();

  await reaches(gateway, second, "delivered");
  await gateway.until(() => seenBy(dropped).flat().length > 0);
  for (const session of [resumed, folded, dropped]) await gateway.idle(session);
  assert.deepEqual(seenBy(resumed).at(-1), [first.id, second.id]);
  assert.deepEqual(seenBy(folded).flat(), [forFolded.id]);
  assert.deepEqual(seenBy(dropped).flat(), [forDropped.id]);
});

test("an answer that SIGKILL kept from being stored is read from the transcript, and goes back once", async () => {
  const [a, b] = [await session(), await session()];
  const answer = Promise.withResolvers();
  gateway.model.script(b, () => answer.promise);
  await gateway.call(a, "peers_send", { to: b.key, message: "ping", timeoutSeconds: 1 });
  const alterStore = (sql) => {
    using store = new DatabaseSync(storeFile, { timeout: 10_000 });
    store.exec(sql);
  };
  alterStore("CREATE TRIGGER jam BEFORE INSERT ON messages BEGIN SELECT RAISE(ABORT, 'jammed'); END");
  answer.resolve({ say: "a late pong" });
  await gateway.until(() => /passing on a reply failed.*jammed/.test(readFileSync(gateway.home.logFile, "utf8")));
  await gateway.kill();
  alterStore("DROP TRIGGER jam");
  await gateway.restart();

  await gateway.until(() => gateway.model.turns(a).some(({ prompt }) => prompt.includes("a late pong")));
  await gateway.idle(a);
  assert.equal((await idsGiven(gateway, a)).length, 1);
});

test("answers that were owed at a SIGKILL go back once, from a resumed turn and from a sub-agent's report", async () => {
  const askers = await pair();
  const [resumed, delegating] = await pair();
  const steps = [
    { tool: "sessions_spawn", args: { task: "Count the crates." } },
    { tool: "sessions_yield", args: {} },
  ];
  gateway.model.script("*", ({ prompt }) => (/crates/.test(prompt) ? new Promise(() => {}) : undefined));
  gateway.model.script(delegating, () => steps.shift());
  for (const [index, to] of [resumed, delegating].entries())
    await gateway.call(askers[index], "peers_send", { to: to.key, message: "How many crates?", timeoutSeconds: 1 });
  await gateway.until(() =>
    gateway.model.log.some(({ session, prompt }) => /subagent/.test(session) && /crates/.test(prompt)),
  );
  await gateway.idle(delegating);
  await gateway.kill();
  gateway.model.script("*");
  for (const session of [resumed, delegating]) gateway.model.script(session, () => ({ say: "88 in all" }));
  await gateway.restart();

  for (const asker of askers) {
    await gateway.until(() => turns(asker)[1]?.prompt.includes("\n88 in all\n"), { timeoutMs: 180_000 });
    await gateway.idle(asker);
    assert.equal((await idsGiven(gateway, asker)).length, 1);
  }
});

test("a transcript in cold storage is restored for a session that reads it", async () => {
  const [reader, old] = await pair();
  await gateway.turn(old, "SAY from long ago");
  await setPolicy({ visibility: "all" });
  await gateway.stop();
  {
    const [file] = globSync(path.join(gateway.home.stateDir, "agents", "main", "**", "openclaw-agent.sqlite"));
    using sessions = new DatabaseSync(file);
    const at = Date.now() - 3 * 86_400_000;
    sessions.exec(`
      UPDATE session_windows SET updated_at = ${at}, transcript_updated_at = ${at} WHERE session_key = '${old.key}';
      UPDATE session_nodes SET updated_at = ${at}, last_activity_at = ${at}, last_interaction_at = ${at},
        entry_json = json_set(entry_json, '$.updatedAt', ${at}, '$.lastActivityAt', ${at}, '$.lastInteractionAt', ${at})
        WHERE session_key = '${old.key}';
      UPDATE session_nodes SET entry_valid = 1 WHERE session_key = '${old.key}'`);
  }
  await gateway.restart();
  await gateway.patchConfig({ session: { maintenance: { coldStorage: { enabled: true, afterDays: 1 } } } });
  await gateway.rpc("sessions.storage.run");
  await gateway.until(
    async () => (await gateway.rpc("sessions.preview", { keys: [old.key] })).previews[0].status === "cold",
  );

  const { messages } = await gateway.call(reader, "peers_history", { session: old.key });
  assert.equal(messages.at(-1).text, "from long ago");
});

test("a damaged store refuses sends, stays as it is, and blocks no person", async () => {
  const [a, b] = [await session(), await session()];
  await gateway.stop();
  const damage = "this is no database\n".repeat(500);
  for (const suffix of ["-wal", "-shm"]) rmSync(storeFile + suffix, { force: true });
  writeFileSync(storeFile, damage);
  await gateway.restart();

  const refused = await send(a, b);
  assert.deepEqual([refused.status, refused.reason], ["refused", "store-error"]);
  assert.match(refused.next, /peers\.sqlite.*not a database/);
  assert.match(
    JSON.stringify(await gateway.call(a, "sessions_send", { sessionKey: b.key, message: "hi" })),
    /not a database/,
  );
  assert.deepEqual(gateway.model.requests(b), []);
  await gateway.turn(b, "a person's turn");
  assert.match(JSON.stringify(await gateway.rpc("peers.status")), /not a database/);
  assert.equal(readFileSync(storeFile, "utf8"), damage);
});
