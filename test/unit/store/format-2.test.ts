/**
 * The step to format 2, shelf by shelf. It starts from a store that a real gateway left, which test/full/upgrade.test.ts
 * wrote. The records that exist only for a moment are added here as format 1 had them.
 */
import assert from "node:assert/strict";
import { copyFileSync } from "node:fs";
import path from "node:path";
import { DatabaseSync } from "node:sqlite";
import { test } from "node:test";
import { Simulation } from "../../../plugin/simulator/simulation.ts";
import { query } from "../../stores/harm.ts";
import { FULL, peer } from "../tools/setup.ts";

const KEPT = path.join(import.meta.dirname, "../../stores/format-1-gateway.sqlite");
const POLICY = { reach: "all", visibility: "all", dialogExpiry: "never" };
const [a, b, c] = ["a", "b", "c"].map((name) => peer(name));
const addressOf = ({ id, key, name }) => ({ id, key, name });
const partyOf = ({ id, key }) => ({ id, key, agent: "main", kind: "other", class: "prompting" });

const recordsOf = (file, where) =>
  query(file, `SELECT * FROM ${where}`).map((row) => ({ ...row, record: JSON.parse(row.record) }));

/** `fill` adds to the old store. Gives a simulation that has migrated it, and whose turns last until they are ended. */
function upgrade(t, fill?) {
  let now;
  const simulation = new Simulation({ now: () => now, policy: { gateway: () => POLICY } });
  t.after(() => simulation[Symbol.dispose]());
  simulation.mail.stop();
  copyFileSync(KEPT, simulation.file);
  {
    using database = new DatabaseSync(simulation.file);
    now = database.prepare("SELECT max(at) AS at FROM audit").get().at;
    const shelve = (shelf, owner, key, record) =>
      database
        .prepare("INSERT INTO shelves VALUES (?, ?, ?, ?, ?)")
        .run(shelf, owner, key, now, JSON.stringify(record));
    const message = (id, from, to, fields = {}) => {
      const ends = { from: addressOf(from), to: addressOf(to), sender: partyOf(from), replyAddress: from.id };
      const record = {
        id,
        at: now,
        ...ends,
        chars: 1,
        chain: id,
        via: [],
        status: "delivered",
        reason: "class",
        ...fields,
      };
      const [pair, ended] = [
        record.status === "refused" ? null : "pair",
        /delivered|refused/.test(record.status) ? now : null,
      ];
      const sql = "INSERT INTO messages (id, at, receiver, pair, ended, record, text) VALUES (?, ?, ?, ?, ?, ?, ?)";
      database.prepare(sql).run(id, now, to.id, pair, ended, JSON.stringify(record), `text of ${id}`);
    };
    fill?.({ shelve, message });
  }
  const old = { messages: recordsOf(simulation.file, "messages"), shelves: recordsOf(simulation.file, "shelves") };
  const { host } = simulation;
  host.model = () => undefined;
  for (const session of [a, b, c]) host.directory.add({ ...session });
  simulation.restart({ crash: true });
  simulation.mail.messages.open();
  const read = ({ id }) =>
    host
      .transcript(id)
      .map(({ text }) => text)
      .join("\n");
  return { simulation, host, mail: simulation.mail, old, read };
}

test("each message keeps every column and field, but for the four that become states", (t) => {
  const { simulation, old } = upgrade(t);
  const migrated = recordsOf(simulation.file, "messages");
  assert.equal(migrated.length, 17);
  for (const [place, { record, ended, ...columns }] of old.messages.entries()) {
    const { run, opens, approved, away, quiet, ...kept } = record;
    const { delivery, approval, reply, notification, task, causes, ...rest } = migrated[place].record;
    assert.deepEqual([task, causes.map(({ id }) => id)], [record.chain, [record.id]]);
    assert.equal(notification, quiet);
    assert.deepEqual(rest, kept);
    assert.partialDeepStrictEqual(migrated[place], columns);
    assert.deepEqual(
      [delivery.run, delivery.opens, Boolean(approval), away],
      [run, opens, Boolean(approved), undefined],
    );
    assert.equal(migrated[place].ended, delivery.state === "reading" || reply ? null : ended);
  }
  const stateOf = (text) => migrated.find((row) => row.text === text).record.delivery.state;
  assert.deepEqual(["still held ✓", "number 0", "handed over", "being read", "first"].map(stateOf), [
    "waiting",
    "waiting",
    "offered",
    "reading",
    "done",
  ]);
});

test("the log, and the shelves whose records did not change, are as they were", (t) => {
  const { simulation, old } = upgrade(t, ({ shelve }) => {
    shelve("chains", "chain", "", 5);
    shelve("remote-departures", "sent", "", { heardAt: 1 });
  });
  const changed = /^(news|session-layers|trust|turns|unread|watches)$/;
  const kept = old.shelves.filter(({ shelf }) => !changed.test(shelf));
  const names = new Set(kept.map(({ shelf }) => shelf));
  assert.equal(names.size, 8);
  assert.deepEqual(
    recordsOf(simulation.file, "shelves").filter(({ shelf }) => names.has(shelf)),
    kept,
  );
  assert.deepEqual(
    query(simulation.file, "SELECT * FROM audit"),
    query(path.join(path.dirname(simulation.file), "format-1.sqlite"), "SELECT * FROM audit"),
  );
  assert.deepEqual(
    recordsOf(simulation.file, "shelves WHERE shelf = 'outbox'").map(({ key, record }) => [key, record.line]),
    old.shelves.filter(({ shelf }) => shelf === "news").map(({ key, record }) => [key, record.line]),
  );
  assert.deepEqual(recordsOf(simulation.file, "shelves WHERE shelf IN ('session-layers', 'turns', 'unread')"), []);
});

test("a grant stays bound to its sessions' classes and resets", (t) => {
  const { mail, old } = upgrade(t);
  const { from, to } = old.shelves.find(({ shelf }) => shelf === "trust").record;
  const sessionOf = ({ id, life }, more = {}) => {
    const [sessionId, startedAt] = life.split(" ");
    return peer("any", { id, sessionId, startedAt: Number(startedAt), ...more });
  };
  const covers = (receiver) => mail.judge.grants.covers({ from, sender: from }, receiver, sessionOf(from));
  assert.deepEqual(
    [FULL, {}, { ...FULL, startedAt: 1 }].map((more) => covers(sessionOf(to, more))),
    [true, false, false],
  );
});

test("an answer that was owed by a turn which had ended goes back once, with all that the turn had read", async (t) => {
  const { simulation, host, mail, read } = upgrade(t, ({ shelve, message }) => {
    message("question", a, b, { repliesLeft: 1, run: "run", opens: true });
    message("aside", c, b, { run: "run" });
    shelve("debts", b.id, "run", {
      session: b.id,
      run: "run",
      owes: "question",
      causes: ["question", "aside"],
      unanswered: ["question"],
    });
  });
  host.transcript(b.id).push({ kind: "answer", run: "run", text: "forty-two" });
  await simulation.tick();
  await simulation.tick();
  assert.equal(read(a).match(/forty-two/g).length, 1);
  const answer = mail.messages.get(mail.messages.get("question").reply.by);
  assert.deepEqual([answer.answer, answer.via], [true, [partyOf(a), partyOf(c)]]);
});

test("a question's first reply is its answer, so that a second one is not", async (t) => {
  const { mail } = upgrade(t, ({ message }) => {
    message("question", a, b, { repliesLeft: 1 });
    message("refused", b, a, { replyTo: "question", status: "refused" });
    message("to another", b, c, { replyTo: "question" });
    message("first", b, a, { replyTo: "question", status: "held", repliesLeft: 5, converse: true });
    message("second", b, a, { replyTo: "question" });
  });
  assert.deepEqual(mail.messages.get("question").reply, { state: "answered", by: "first" });
  const { id } = await mail.sender.send({ from: b, to: a, text: "third", replyTo: "question" });
  const answers = ["refused", "to another", "first", "second", id].filter((each) => mail.messages.get(each).answer);
  assert.deepEqual([answers, mail.messages.get("first").converse], [["first"], undefined]);
});

test("in a conversation, only the receiver's turns become answers", (t) => {
  const { mail } = upgrade(t, ({ message }) => {
    for (const n of [0, 1, 2, 3]) {
      message(`${n}`, ...(n % 2 ? [b, a] : [a, b]), { converse: true, repliesLeft: 5 - n, replyTo: `${n - 1}` });
    }
  });
  const turns = ["0", "1", "2", "3"].map((id) => mail.messages.get(id));
  assert.deepEqual(
    turns.map(({ answer = false }) => answer),
    [false, true, false, true],
  );
  assert.ok(turns.every(({ converse }) => converse));
});

test("a question that was answered before its delivery was recorded is not answered again", async (t) => {
  const { simulation, host, read } = upgrade(t, ({ message }) => {
    message("question", a, b, { status: "queued", repliesLeft: 1, run: "run", opens: true });
    message("answer", b, a, { replyTo: "question" });
  });
  host
    .transcript(b.id)
    .push(
      { kind: "mail", run: "run", text: "<peer-message id=question" },
      { kind: "answer", run: "run", text: "again" },
    );
  await simulation.tick();
  await simulation.tick();
  assert.deepEqual([simulation.mail.messages.get("question").status, read(a)], ["delivered", ""]);
});

test("a resumed turn, a sub-agent, its report, a native reply and a watch keep what led to them", (t) => {
  const [task, report, reply] = ["task", "report", "reply"].map((name) => peer(name));
  const { mail } = upgrade(t, ({ shelve, message }) => {
    message("cause", a, b, { via: [partyOf(c)], chain: "chain" });
    shelve("turns", b.id, "", { run: "cut off", borrowed: true, causes: ["cause"], unanswered: [] });
    shelve("lineages", task.id, "task", ["cause"]);
    shelve("lineages", task.id, "report", ["cause"]);
    shelve("exchanges", c.id, "run", {
      session: c.id,
      run: "run",
      peer: reply.id,
      replies: 2,
      causes: ["cause"],
      state: "ended",
    });
    shelve("watches", c.id, b.id, { id: "watch", asker: addressOf(b), target: addressOf(c), causes: ["cause"] });
  });
  const { provenance, native, replies } = mail;
  const runs = [b, task, report, reply].map(({ id }) => provenance.enter(id, `run of ${id}`));
  provenance.noteTask(runs[1]);
  provenance.noteReport(runs[2], task.id);
  native.exchanges.noteReply(runs[3], c.id, { isAnnounceStep: false });
  const sources = {
    via: [partyOf(c), partyOf(a)],
    chains: ["chain"],
    foreign: true,
    place: { task: "chain", causes: [] },
  };
  for (const run of runs)
    assert.deepEqual([provenance.sourcesOfRun(run), provenance.hasPeerInput(run)], [sources, true]);
  assert.deepEqual(replies.watches.all().find(({ id }) => id === "watch").sources, sources);
  assert.equal(native.exchanges.answered(c.id, reply.id).replies, 2);
});

test("mail that the gateway or another gateway carries stays theirs, and a job's mail names its job", (t) => {
  const { mail } = upgrade(t, ({ message }) => {
    message("native", a, b, { status: "handed-off" });
    message("away", a, b, { status: "held", away: true });
    message("job's", peer("cron:nightly:run:1"), b, { status: "held" });
  });
  const [native, away, jobs] = ["native", "away", "job's"].map((id) => mail.messages.get(id));
  assert.deepEqual(
    [native.delivery.state, away.delivery.state, jobs.jobId],
    ["offered", "remote", "agent:main:cron:nightly"],
  );
});

test("an old hold and an old setting end with the session that they were for", async (t) => {
  const { simulation, host, mail } = upgrade(t, ({ shelve, message }) => {
    shelve("session-layers", b.id, "", "hold");
    message("held", a, b, { status: "held", reason: "setting", layer: "session" });
  });
  await simulation.reconsider();
  assert.equal(mail.messages.get("held").status, "held");
  host.directory.delete(b.id);
  host.directory.add({ ...b });
  await simulation.reconsider();
  assert.equal(mail.messages.get("held").reason, "session-ended");
  assert.equal((await mail.sender.send({ from: a, to: b, text: "hello" })).status, "queued");
});
