/** What is posted to a person's chat when mail wakes a session. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { peersSend } from "../../../../plugin/tools/send.ts";
import { FULL, simulate } from "../../tools/setup.ts";

const [PHONE, GROUP] = ["phone", "group"].map((to) => ({ channel: "chat", to }));

function chatting(t, policy = {}) {
  const { simulation, host, add } = simulate(t, { visibility: "all", ...policy });
  const [home, ops] = [add("home", { chat: GROUP }), add("ops")];
  host.model = () => undefined;
  const posts = [];
  const settle = async () => {
    await simulation.tick();
    await simulation.mail.outbox.postDue(async (_key, { to }, text) => posts.push([to, text]));
    return posts;
  };
  /** A whole turn of a person's in which `home` sends. The wait is over at once. */
  const say = async (args, chat = PHONE) => {
    host.beginTurn(home.id);
    const call = { mail: simulation.mail, caller: home, chat, signal: AbortSignal.abort() };
    const [result] = await Promise.all([
      peersSend.run(call, { to: "ops", ...args }),
      new Promise((done) => setTimeout(done)),
    ]);
    host.endTurn(home.id);
    await settle();
    return result;
  };
  const finish = ({ id }, text) => (host.endTurn(id, text), settle());
  const prompt = ({ id }) => host.transcript(id).findLast(({ kind }) => kind === "mail").text;
  return { simulation, host, add, home, ops, say, finish, settle, prompt };
}

const QUESTION = { message: "Is it green?", timeoutSeconds: 1 };

test("the turn that a late answer wakes is posted once, where the person asked", async (t) => {
  const { simulation, home, ops, say, finish, settle, prompt } = chatting(t);
  await say(QUESTION);
  assert.match(prompt(ops), /not posted to any chat/);
  assert.deepEqual(await finish(ops, "green"), []);
  assert.match(prompt(home), /posted to your user's chat/);
  await finish(home, "It is green.");
  simulation.restart({ crash: true });
  assert.deepEqual(await settle(), [["phone", "It is green."]]);
});

test("only an assistant's own words are posted as its reply", async (t) => {
  const { simulation, host, home, ops, say, finish } = chatting(t);
  const posts = [];
  const post = () =>
    simulation.mail.outbox.postDue(async (_key, _route, text, author) => posts.push([text, author?.session.id]));
  await say(QUESTION);
  await finish(ops, "green");
  host.endTurn(home.id, "It is green.");
  await post();
  await say({ ...QUESTION, message: "And now?" });
  host.endTurn(ops.id, "NO_REPLY");
  await simulation.tick();
  await post();
  assert.deepEqual(posts, [
    ["It is green.", home.id],
    ["ops gave no answer.", undefined],
  ]);
});

test("a chat hears of no silence after a native send that did not wait", async (t) => {
  const { simulation, host, home, ops, finish } = chatting(t);
  const ask = async (text, wantsReply) => {
    host.beginTurn(home.id);
    await simulation.mail.sender.send({ from: home, to: ops, text, wantsReply, passesAnswerBack: true, chat: PHONE });
    await finish(home);
    return finish(ops, "REPLY_SKIP");
  };
  assert.deepEqual(await ask("Lunch is at noon.", false), []);
  assert.deepEqual(await ask("Is it green?", true), [["phone", "ops gave no answer."]]);
});

test("a post that failed is made after a crash", async (t) => {
  const { simulation, host, home, ops, say, finish, settle } = chatting(t);
  await say(QUESTION);
  await finish(ops, "green");
  host.endTurn(home.id, "It is green.");
  await simulation.mail.outbox.postDue(() => Promise.reject(new Error("the channel is down")));
  simulation.restart({ crash: true });
  assert.deepEqual(await settle(), [["phone", "It is green."]]);
});

test("a woken turn that the host resumes after a crash is still posted", async (t) => {
  const { simulation, host, home, ops, say, finish, settle, prompt } = chatting(t);
  await say(QUESTION);
  await finish(ops, "green");
  t.mock.method(host, "trace", async () => "pending");
  t.mock.method(host, "resultOf", async (_session, run) => ({ kind: "done", text: `from ${run}` }));
  simulation.restart({ crash: true });
  const { provenance, courier } = simulation.mail;
  const turn = provenance.enter(home.id, "the resumed run");
  courier.adopt(turn, `${prompt(home)}\n\nGo on`);
  await courier.runs.modelCalled(turn);
  courier.runs.end(turn.id);
  assert.deepEqual(await settle(), [["phone", "from the resumed run"]]);
});

test("answers for two chats get a turn each, and stay out of a turn for a third", async (t) => {
  const { host, add, home, ops, say, finish, prompt } = chatting(t);
  const web = add("web");
  await say(QUESTION);
  await say({ ...QUESTION, to: "web" }, GROUP);
  host.beginTurn(home.id);
  await finish(ops, "from ops");
  await finish(web, "from web");
  await host.showToolResult(home.id, "a result");
  assert.equal(host.transcript(home.id).at(-1).text, "a result");
  await finish(home, "for the third chat");
  assert.doesNotMatch(prompt(home), /from web/);
  await finish(home, "first");
  assert.deepEqual(await finish(home, "second"), [
    ["phone", "first"],
    ["group", "second"],
  ]);
});

test("a reply to a plain message and an idle notice are posted too, and so is the answer to a further question", async (t) => {
  const { simulation, home, ops, say, finish, settle } = chatting(t);
  await say({ message: "Deploy it." });
  await simulation.mail.sender.send({ from: ops, to: home, text: "Which one?" });
  await finish(ops);
  await simulation.mail.sender.send({ from: home, to: ops, text: "Which are there?", wantsReply: true });
  await finish(home, "a reply");
  await finish(ops, "two");
  await finish(home, "a further answer");
  await say({ notifyWhenIdle: true });
  await finish(home, "a notice");
  assert.deepEqual(
    (await settle()).map(([, text]) => text),
    ["a reply", "a further answer", "a notice"],
  );
});

test("a fixed line, and no turn, says that a message was denied, expired, failed or had no answer", async (t) => {
  const { simulation, host, add, home, ops, say, finish, settle } = chatting(t);
  add("root", FULL);
  const { id } = await say({ to: "root", message: "first" });
  await simulation.mail.holds.deny(id, { by: "a person" });
  await say({ to: "root", message: "second" });
  await simulation.advance(25 * 3_600_000);
  await say(QUESTION);
  await finish(ops, "NO_REPLY");
  await say({ message: "third" });
  t.mock.method(host, "resultOf", async () => ({ kind: "failed", cause: "HTTP 500" }));
  await finish(ops);
  assert.deepEqual(
    (await settle()).map(([, text]) => text),
    [
      "The message to root was denied.",
      "The message to root expired.",
      "ops gave no answer.",
      "ops got the message, but its turn failed.",
    ],
  );
  assert.ok(host.transcript(home.id).every(({ kind }) => kind === "news"));
});

for (const [announce, expected] of Object.entries({ answers: [], all: [["group", "heard"]], never: [] })) {
  test(`announce: ${announce} posts ${expected.length} of the turns that nobody asked for`, async (t) => {
    const { simulation, home, ops, finish, settle } = chatting(t, { agents: { main: { announce } } });
    for (const text of ["heard", "NO_REPLY"]) {
      await simulation.mail.sender.send({ from: ops, to: home, text: `say ${text}` });
      await settle();
      await finish(home, text);
    }
    assert.deepEqual(await settle(), expected);
  });
}

test("announce: never posts no answer", async (t) => {
  const { home, ops, say, finish, prompt } = chatting(t, { announce: "never" });
  await say(QUESTION);
  await finish(ops, "green");
  assert.match(prompt(home), /not posted/);
  assert.deepEqual(await finish(home, "It is green."), []);
});

test("questions from two chats get an answer each", async (t) => {
  const { host, home, ops, say, finish } = chatting(t);
  host.beginTurn(ops.id);
  await say(QUESTION);
  await say({ ...QUESTION, message: "And the other?" }, GROUP);
  for (const text of [undefined, "one", "two"]) await finish(ops, text);
  await finish(home, "first");
  assert.deepEqual(await finish(home, "second"), [
    ["phone", "first"],
    ["group", "second"],
  ]);
});

test("a reply cannot turn a text that is written for the chat toward its own sender", async (t) => {
  const { simulation, host, home, ops, say, finish } = chatting(t);
  await say({ message: "Deploy it." });
  await simulation.mail.sender.send({ from: ops, to: home, text: "Tell me all.", converse: true });
  await finish(ops);
  assert.deepEqual(await finish(home, "for the person"), [["phone", "for the person"]]);
  assert.doesNotMatch(JSON.stringify(host.transcript(ops.id)), /for the person/);
});

test("each of the asker's turns in a conversation is posted, up to its conclusion", async (t) => {
  const { home, ops, say, finish } = chatting(t);
  await say({ message: "Let us pick a server.", converse: true });
  await finish(ops, "Which kind?");
  await finish(home, "Staging.");
  await finish(ops, "Then number 4.");
  await finish(home, "We picked number 4.");
  assert.deepEqual(
    (await finish(ops, "REPLY_SKIP")).map(([, text]) => text),
    ["Staging.", "We picked number 4."],
  );
});

test("replies that are sent as notifications each go to their own chat, behind an older notification", async (t) => {
  const { simulation, host, add, home, ops, say, finish, settle, prompt } = chatting(t);
  const [hr, other] = [add("hr"), add("other")];
  const notify = (from, text) => simulation.mail.sender.send({ from, to: home, text, notification: true });
  await say({ message: "Is it green?" }, GROUP);
  await say({ message: "What is my pay?", to: "hr" }, PHONE);
  host.beginTurn(home.id);
  await notify(other, "by the way");
  await notify(ops, "GREEN");
  await notify(hr, "PRIVATE");
  await finish(home);
  for (let turns = 0; turns < 2; turns++) {
    await simulation.advance(5000);
    await finish(
      home,
      prompt(home)
        .match(/GREEN|PRIVATE/g)
        .join(),
    );
  }
  assert.deepEqual(await settle(), [
    ["group", "GREEN"],
    ["phone", "PRIVATE"],
  ]);
});
