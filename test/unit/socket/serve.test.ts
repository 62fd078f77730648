import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import fc from "fast-check";
import { ERRORS } from "../../../plugin/socket/answer.ts";
import { MAX_CONNECTIONS, maxLineChars } from "../../../plugin/socket/serve.ts";
import { Tokens } from "../../../plugin/socket/tokens.ts";
import { until } from "../../harness/until.ts";
import { fuzzing } from "../../harness/fuzzing.ts";
import { dial, openInbox, outcomeOf } from "./setup.ts";
import { FULL, simulate } from "../tools/setup.ts";

const auth = (token) => ({ type: "auth", token });
const message = (text, to?) => ({ type: "message", to, text });
const outcomes = async (answers) => (await answers).map(outcomeOf);

test("a token makes a message the session's own child's, or its own send; without one it is a stranger's", async (t) => {
  const { add, tokens, exchange, mail } = await openInbox(t);
  const me = add("me", FULL);
  add("full", FULL);
  add("calm");
  const own = await exchange(auth(tokens.issue(me)), message("a"), message("b", "ME"), message("c", "full"));
  assert.deepEqual(own.map(outcomeOf), ["queued own-child", "queued own-child", "queued class"]);
  assert.equal(mail.messages.get(own[2].id)!.from.id, me.id);
  const strange = await exchange(message("d", "me"), message("e", "calm"), message("f", "nobody"), message("g"));
  assert.deepEqual(strange.map(outcomeOf), ["held class", "queued class", "refused unreachable", "bad-line"]);
  assert.deepEqual(mail.messages.get(strange[0].id)!.sender, { kind: "script", class: "unknown" });
});

test("a thread takes its own script's message, and no stranger's", async (t) => {
  const { add, tokens, exchange } = await openInbox(t);
  const thread = add("thread", { threadOf: "agent:main:main" });
  assert.deepEqual(await outcomes(exchange(auth(tokens.issue(thread)), message("a"))), ["queued own-child"]);
  assert.deepEqual(await outcomes(exchange(message("b", "thread"))), ["refused thread-target"]);
});

test("a token gets a script past nothing that stops its session", async (t) => {
  const policy = { crossSessionInbound: "refuse", tools: { deny: ["peers_send"] } };
  const { add, tokens, exchange } = await openInbox(t, { policy });
  add("other");
  const answers = exchange(auth(tokens.issue(add("me"))), message("a"), message("b", "other"));
  assert.deepEqual(await outcomes(answers), ["refused setting", "refused tool-denied"]);
});

test("a script's message joins the chain of its session's turn", async (t) => {
  const { add, tokens, exchange, host, simulation } = await openInbox(t, { policy: { limits: { maxChain: 2 } } });
  const me = add("me");
  add("other");
  host.model = () => undefined;
  await exchange(message("start", "me"));
  await simulation.settled();
  const answers = exchange(auth(tokens.issue(me)), message("a", "other"), message("b", "other"), message("c"));
  assert.deepEqual(await outcomes(answers), ["queued class", "refused chain-limit", "refused chain-limit"]);
});

const DEATHS = {
  reset: ({ mail }, me) => mail.events.emit("reset", me.id),
  "given a new transcript": (_, me) => (me.sessionId = "second"),
  "started anew under the same id": (_, me) => (me.startedAt = 1),
  archived: (_, me) => (me.archived = true),
  deleted: ({ host }, me) => host.directory.delete(me.id),
};
for (const [death, cause] of Object.entries(DEATHS)) {
  test(`a token dies when its session is ${death}, on an open connection too`, async (t) => {
    const inbox = await openInbox(t);
    const me = inbox.add("me");
    const bystander = inbox.tokens.issue(inbox.add("other"));
    const client = dial(inbox.socket);
    client.write(auth(inbox.tokens.issue(me)));
    client.write(message("before"));
    assert.equal((await client.answers.next()).value.status, "queued");
    cause(inbox, me);
    client.write(message("after"));
    assert.deepEqual(await outcomes(Array.fromAsync(client.answers)), ["bad-token"]);
    await inbox.tokens.forgetDead();
    assert.equal((await inbox.tokens.holder(bystander))?.name, "other");
  });
}

test("a session keeps one token, which outlives a restart and is not in the store", async (t) => {
  const { add, simulation, mail } = simulate(t);
  const me = add("me");
  const tokens = new Tokens(mail);
  const token = tokens.issue(me);
  assert.equal(tokens.issue(me), token);
  const stored = JSON.stringify(mail.store.all("SELECT * FROM shelves WHERE shelf = 'tokens'"));
  assert.ok(stored.includes(me.id) && !stored.includes(token));
  simulation.restart({ crash: true });
  assert.equal(await new Tokens(simulation.mail).holder(token), me);
});

test("a wrong, late or missing token ends the connection, and nothing behind it is sent", async (t) => {
  const { add, tokens, exchange, mail } = await openInbox(t);
  add("calm");
  for (const first of [auth("wrong"), auth(""), auth(7), { type: "auth" }]) {
    assert.deepEqual(await outcomes(exchange(first, message("a", "calm"))), ["bad-token"]);
  }
  const late = exchange("x\n", auth(tokens.issue(add("me"))), message("a", "calm"));
  assert.deepEqual(await outcomes(late), ["bad-json", "bad-token"]);
  assert.deepEqual(mail.ledger.entries({ limit: 9 }), []);

  const pipe = await openInbox(t, { requireToken: true });
  const token = pipe.tokens.issue(pipe.add("calm"));
  assert.deepEqual(await outcomes(pipe.exchange(message("a", "calm"), message("b", "calm"))), ["bad-token"]);
  assert.deepEqual(await outcomes(pipe.exchange(auth(token), message("a"))), ["queued own-child"]);
});

test("a bad line gets an error and the next is served, however the lines end", async (t) => {
  const { add, exchange } = await openInbox(t);
  add("calm");
  const line = (text) => JSON.stringify(message(text, "calm"));
  const deep = `{"type":"message","text":${"[".repeat(100_000)}${"]".repeat(100_000)}}\n`;
  const bad = ["{oops\n", "null\n", deep, message(7, "calm"), { ...message("a"), too: "calm" }];
  const answers = await exchange(`\uFEFF${line("one")}\r\n\r\n`, ...bad, line("two"));
  assert.deepEqual(answers.map(outcomeOf), ["queued class", "bad-json", ...Array(4).fill("bad-line"), "queued class"]);
  assert.match(answers[5].error, /too/);
});

test("a line at the limit gets a receipt, and one past it is cut off before it ends", async (t) => {
  const { add, exchange, socket } = await openInbox(t, { policy: { limits: { maxMessageChars: 100 } } });
  add("calm");
  const text = "x".repeat(maxLineChars(100) - JSON.stringify(message("", "calm")).length);
  assert.deepEqual(await outcomes(exchange(message(text, "calm"))), ["refused too-large"]);
  const client = dial(socket);
  client.write("x".repeat(maxLineChars(100) + 1));
  assert.deepEqual(await outcomes(Array.fromAsync(client.answers)), ["line-too-long"]);
});

test("a line that is not UTF-8 is refused alone, and the limit counts characters", async (t) => {
  const { add, exchange, mail } = await openInbox(t, { policy: { limits: { maxMessageChars: 100 } } });
  add("calm");
  const line = (text, encoding?) => Buffer.from(`${JSON.stringify(message(text, "calm"))}\n`, encoding);
  const answers = await exchange(Buffer.concat([line("é one"), line("é two", "latin1"), line("\uFFFD three")]));
  assert.deepEqual(answers.map(outcomeOf), ["queued class", "bad-json", "queued class"]);
  assert.match(answers[1].error, /not UTF-8/);
  assert.deepEqual(
    [answers[0], answers[2]].map(({ id }) => mail.messages.text(id)),
    ["é one", "\uFFFD three"],
  );

  const text = "語".repeat(maxLineChars(100) - JSON.stringify(message("", "calm")).length);
  assert.deepEqual(await outcomes(exchange(line(text), line(`${text}語`))), ["refused too-large", "line-too-long"]);
});

test("a client that never finishes a line is cut off", async (t) => {
  const { socket } = await openInbox(t, { lineWaitMs: 50 });
  const client = dial(socket);
  const drip = setInterval(() => client.socket.writable && client.write(" "), 5);
  t.after(() => clearInterval(drip));
  assert.deepEqual(await outcomes(Array.fromAsync(client.answers)), ["timeout"]);
});

test("one connection too many is turned away until another ends, and stopping ends them all", async (t) => {
  const { socket, exchange, stop } = await openInbox(t);
  const clients = Array.from({ length: MAX_CONNECTIONS }, () => dial(socket));
  for (const client of clients) client.write("x\n");
  for (const client of clients) assert.equal((await client.answers.next()).value.code, "bad-json");
  assert.deepEqual(await outcomes(Array.fromAsync(dial(socket).answers)), ["busy"]);
  clients.pop()!.socket.destroy();
  await until(async () => (await exchange("x\n"))[0].code === "bad-json");
  stop();
  await Promise.all(clients.map((client) => once(client.socket, "close")));
});

test("whatever bytes come in whatever pieces, each line gets one answer and good text arrives intact", async (t) => {
  const limits = { maxBurst: 10_000, maxHeld: 10_000 };
  const { add, socket, mail, host } = await openInbox(t, { policy: { limits } });
  add("full", FULL);
  let count = 0;
  const good = fc.string({ unit: "binary" }).map((text) => ({ text: `${count++} ${text}` }));
  const junk = fc.oneof(
    fc.uint8Array().map((bytes) => bytes.filter((byte) => byte !== 10)),
    fc.json(),
    fc.record({ type: fc.constant("message"), to: fc.jsonValue(), text: fc.jsonValue() }).map((v) => JSON.stringify(v)),
    fc.nat(40).map((end) => JSON.stringify(message("cut short", "full")).slice(0, end)),
  );
  const bytesOf = (line) => Buffer.from(line.text ? JSON.stringify(message(line.text, "full")) : line);
  const property = fc.asyncProperty(
    fc.array(fc.oneof(good, junk)),
    fc.integer({ min: 1, max: 99 }),
    async (lines, size) => {
      const bytes = Buffer.concat(lines.flatMap((line) => [bytesOf(line), Buffer.from("\n")]));
      const client = dial(socket);
      for (let at = 0; at < bytes.length; at += size) {
        client.write(bytes.subarray(at, at + size));
        await new Promise(setImmediate);
      }
      client.socket.end();
      const answers = await Array.fromAsync(client.answers);
      const spoken = lines.filter((line) => bytesOf(line).toString().trim() !== "");
      assert.equal(answers.length, spoken.length);
      for (const [index, { id, code }] of answers.entries()) {
        if (spoken[index].text) assert.equal(mail.messages.text(id), spoken[index].text);
        else assert.ok(id || ERRORS[code] === "stays open");
      }
    },
  );
  await fc.assert(property, fuzzing(100));
  assert.deepEqual(host.warnings, []);
});
