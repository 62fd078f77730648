import assert from "node:assert/strict";
import { test } from "node:test";
import { three } from "../tools/setup.ts";

const chat = (to) => ({ channel: "chat", to });

/** Gives the store these fields and rows, calls it a store of format 2, and opens it again. */
function upgraded({ simulation }, { messages = {}, shelves = [] }) {
  const { store } = simulation.mail;
  for (const [id, fields] of Object.entries(messages))
    store.run("UPDATE messages SET record = json_patch(record, ?) WHERE id = ?", JSON.stringify(fields), id);
  for (const [shelf, owner, key, record] of shelves)
    store.run("INSERT INTO shelves VALUES (?, ?, ?, ?, ?)", shelf, owner, key, store.now(), JSON.stringify(record));
  for (const added of ["INDEX audit_by_message", "INDEX audit_by_task", "TABLE tasks"]) store.run(`DROP ${added}`);
  store.run("PRAGMA user_version = 2");
  simulation.restart({ crash: true });
  return simulation.mail;
}

test("each reply for a chat that was stored as quiet starts a turn for its own chat", async (t) => {
  const world = three(t);
  const { simulation, a, b, read, finish } = world;
  const notify = async (text) => (await world.mail.sender.send({ from: b, to: a, text, notification: true })).id;
  const [plain, first, second] = [await notify("plain"), await notify("for chat 1"), await notify("for chat 2")];
  const old = (to) => ({ notification: null, quiet: true, postTo: to && { run: "earlier", route: chat(to) } });
  const mail = upgraded(world, { messages: { [plain]: old(), [first]: old("1"), [second]: old("2") } });
  assert.equal(mail.messages.get(plain).notification, true);

  const addTurn = t.mock.method(mail.outbox.chats, "addTurn");
  for (const readSoFar of [["for chat 1"], ["for chat 1", "for chat 2"]]) {
    await simulation.advance(5000);
    assert.deepEqual(read(a).match(/for chat \d/g), readSoFar);
    await finish(a, "noted");
  }
  assert.deepEqual(
    addTurn.mock.calls.map((call) => call.arguments[2].to),
    ["1", "2"],
  );
});

test("news, lines, turns and reports are still due", async (t) => {
  const world = three(t);
  const session = world.a.id;
  const announcement = (key, fields) => ["announcements", session, key, { key, session, ...fields }];
  const mail = upgraded(world, {
    shelves: [
      ["news", session, "m1", { id: "m1", line: "It expired." }],
      announcement("end m1", { route: chat("1"), text: "It was denied." }),
      announcement("report m3", { reportOn: [], run: "r" }),
      announcement("turn m2", { route: chat("1"), message: "m2", run: "r" }),
    ],
  });
  assert.deepEqual(
    mail.outbox.chats.due.all().map(({ key, kind }) => `${key}: ${kind}`),
    ["end m1: line", "report m3: report", "turn m2: turn"],
  );
  const posts = [];
  await mail.outbox.postDue(async (key, { to }, text) => posts.push([key, to, text]));
  assert.deepEqual(posts, [["end m1", "1", "It was denied."]]);

  const run = { session, id: "next" };
  assert.equal(mail.outbox.news.show(run), "[peers] It expired.");
  mail.outbox.news.markTold(run);
  assert.equal(mail.outbox.news.has(session), false);
});

test("a message without an envelope, and a mark from an asker, keep their meaning", async (t) => {
  const world = three(t);
  const { a, b } = world;
  const { id } = await world.mail.sender.send({ from: b, to: a, text: "hello" });
  const mark = { name: "untrusted", steps: [], lent: true };
  const mail = upgraded(world, {
    messages: { [id]: { bare: true, marks: [mark] } },
    shelves: [["marks", a.id, "untrusted", { session: a.id, key: "untrusted", mark, at: 0 }]],
  });
  const renamed = [{ name: "untrusted", steps: [], fromAsker: true }];
  const { withoutEnvelope, marks } = mail.messages.get(id);
  assert.deepEqual([withoutEnvelope, marks, mail.marks.of(a)], [true, renamed, renamed]);
});

test("each chain that is under way becomes a task, which finishes and can be stopped", async (t) => {
  const world = three(t);
  const { simulation, host, a, b, c, ask, read, finish } = world;
  const question = await ask(a, b);
  host.beginTurn(c.id);
  const { id: posted } = await world.mail.sender.send({ to: c, text: "from a script" });
  const old = { task: null, causes: null };
  const mail = upgraded(world, { messages: { [question]: old, [posted]: old } });
  assert.deepEqual(
    mail.tasks.allOpen().map(({ id, origin }) => [id, origin.by, origin.session.name]),
    [
      [question, "job", "a"],
      [posted, "stranger", "script"],
    ],
  );
  await mail.control.stop(posted, "the owner");
  assert.equal(mail.messages.get(posted).reason, "stopped");
  host.transcript(b.id).push({ kind: "answer", run: mail.messages.get(question).reply.runs[0], text: "four" });
  await simulation.advance(5000);
  await finish(a);
  await simulation.advance(5000);
  assert.match(read(a), /four/);
  assert.deepEqual(mail.tasks.allOpen(), []);
});
