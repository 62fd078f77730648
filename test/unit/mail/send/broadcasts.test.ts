/** One send to several sessions, by an agent or by a person. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { FULL, withTools } from "../../tools/setup.ts";

function team(t, policy = {}) {
  const world = withTools(t, { reach: "all", ...policy });
  const lead = world.add("lead");
  const coders = ["a", "b", "c"].map((name) => world.add(name, { agent: "code" }));
  const send = (to, more = {}) => world.call(lead, "peers_send", { to, message: "hello", ...more });
  return { ...world, lead, coders, send };
}

const verdicts = ({ receipts }) => receipts.map(({ status, reason }) => `${status} ${reason}`);

test("each copy is judged on its own, and each session gets one", async (t) => {
  const { mail, add, send } = team(t, { rules: [{ id: "no", to: { key: "*:b" }, inbound: "refuse" }] });
  add("root", { agent: "code", ...FULL });
  add("a:thread:1", { agent: "code", threadOf: "agent:code:a" });
  const result = await send(["agent:code:*", "a", "nobody"]);
  assert.deepEqual(verdicts(result), [
    "queued class",
    "refused rule",
    "queued class",
    "held class",
    "refused unreachable",
  ]);
  const copies = result.receipts.slice(0, 4).map(({ id }) => mail.messages.get(id));
  assert.equal(new Set(copies.map(({ broadcast }) => broadcast)).size, 1);
  assert.equal(new Set(copies.map(({ chain }) => chain)).size, 4);
});

test("a pattern covers only sessions within reach, and a session of exactly that name wins", async (t) => {
  const { add, send } = team(t, { reach: "agent" });
  add("other");
  assert.deepEqual(
    (await send("*")).receipts.map(({ to }) => to),
    ["other"],
  );
  assert.equal((await send("agent:code:*")).reason, "unreachable");
  add("star", { name: "o*" });
  assert.equal((await send("o*", { message: "again" })).to, "o*");
});

test("a pattern matches a name with or without its agent", async (t) => {
  const { send } = team(t);
  assert.equal((await send("code/*")).receipts.length, 3);
  assert.equal((await send("b*", { message: "again" })).receipts[0].to, "code/b");
});

test("a send reaches maxRecipients sessions, and with one more it reaches none", async (t) => {
  const { mail, add, send } = team(t, { limits: { maxRecipients: 3 } });
  assert.equal((await send("agent:code:*")).receipts.length, 3);
  add("d", { agent: "code" });
  for (const to of ["agent:code:*", ["a", "b", "c", "d"]]) {
    assert.equal((await send(to, { message: "again" })).reason, "too-many-recipients");
  }
  assert.equal(mail.ledger.entries({ status: "queued", limit: 100 }).length, 3);
});

test("a send to several counts once toward the chain that it joins", async (t) => {
  const { simulation, mail, host, lead, coders, send } = team(t, { limits: { maxChain: 2 } });
  host.model = () => undefined;
  await mail.sender.send({ from: coders[0], to: lead, text: "tell everyone" });
  await simulation.settled();
  assert.deepEqual(verdicts(await send("agent:code:*")), Array(3).fill("queued class"));
  assert.deepEqual(verdicts(await send("agent:code:*", { message: "again" })), Array(3).fill("refused chain-limit"));
});

test("a wait gathers the answers that fit in one result, and the others come as messages", async (t) => {
  const { simulation, host, lead, send } = team(t);
  host.model = ({ id, name }) => host.endTurn(id, name.repeat(3000));
  host.beginTurn(lead.id);
  const result = await send("agent:code:*", { timeoutSeconds: 60 });
  assert.deepEqual(
    result.receipts.map(({ reply }) => reply?.[0]),
    ["a", "b", undefined],
  );
  assert.match(result.next, /approves nothing/);
  await host.showToolResult(lead.id, JSON.stringify(result));
  await simulation.settled();
  assert.match(host.transcript(lead.id).at(-1).text, /\nc{3000}\n/);
});

test("a conversation is with one session", async (t) => {
  const { mail, send } = team(t);
  assert.match((await send(["a", "b"], { converse: true })).error, /one session only/);
  assert.deepEqual(mail.messages.open(), []);
});

test("a person's message passes a hold, yields to a refusal, and gets a turn of its own", async (t) => {
  const rules = [{ id: "no", to: { key: "*:b" }, inbound: "refuse" }];
  const { simulation, mail, host, coders } = team(t, { crossSessionInbound: "hold", rules });
  host.beginTurn(coders[0].id);
  const { receipts } = await mail.sender.sendToSeveral({
    to: "agent:code:*",
    text: "Stop for today.",
    person: "telegram:1001",
  });
  assert.deepEqual(verdicts({ receipts }), ["queued approved", "refused rule", "queued approved"]);
  await host.showToolResult(coders[0].id, "a result");
  host.endTurn(coders[0].id);
  await simulation.settled();
  const [result, prompt] = host.transcript(coders[0].id).map(({ text }) => text);
  assert.equal(result, "a result");
  assert.match(prompt, /A person who runs this gateway[^]*from="telegram:1001"[^]*Stop for today/);
});
