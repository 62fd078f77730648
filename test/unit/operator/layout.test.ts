/** `/peers` as the owner reads it on a chat channel. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { OPERATIONS } from "../../../plugin/operator/operations.ts";
import { CONFINING, openContext } from "./setup.ts";

test("every command's answer fits in 40 columns, but for a word that is longer", async (t) => {
  const { answer, add, send, confined } = openContext(t, CONFINING);
  for (let n = 0; n < 12; n++) add(`night shift number ${n}`, "guarded", { key: `agent:main:n${n}` });
  const [{ id }, other] = [await send("hello"), await send("again")];
  const words = {
    explain: "web ops",
    show: id,
    deny: other.id,
    approve: `${id} always`,
    pass: await confined(),
    receipt: id,
    stop: "web",
    replay: "preset:off",
    send: "agent:main:* hello",
  };
  for (const name of ["help", ...OPERATIONS.map((operation) => operation.name)]) {
    const { markdown } = await answer(`${name} ${words[name] ?? ""}`);
    assert.doesNotMatch(markdown, /^`peers: /);
    for (const line of markdown.split("\n")) assert.ok(line.length <= 40 || !line.trim().includes(" "), line);
  }
});

test("the log is in the owner's time zone, under each day", async (t) => {
  const { answer, send, run, simulation } = openContext(t);
  await simulation.advance(15 * 3_600_000 - 60_000);
  const { id } = await send("hello");
  await simulation.advance(120_000);
  await run("deny", { id });
  const { markdown, next } = await answer("log");
  assert.deepEqual(markdown.split("\n").slice(1, -1), [
    "Tue 1 Jan (Asia/Tokyo)",
    "23:59 web → ops",
    "  held: class",
    `  ${id}`,
    "Wed 2 Jan (Asia/Tokyo)",
    "00:01 web → ops",
    "  denied",
    "  by the owner",
    `  ${id}`,
  ]);
  assert.equal(next[0].command, `/peers show ${id}`);
});

test("an agent's id means all of its sessions in the log, and a key means one", async (t) => {
  const { run, add, send } = openContext(t, { gateway: () => ({ reach: "all" }) });
  const group = await send("one", add("chat", "guarded", { agent: "family" }));
  await send("two", add("chat", "guarded", { agent: "family2" }));
  const ids = async (params) => (await run("log", params)).entries.map(({ id }) => id);
  assert.deepEqual(await ids({ from: "Family" }), [group.id]);
  const main = await send("three", add("", "guarded", { agent: "family", key: "agent:family:main", main: true }));
  assert.deepEqual(await ids({ from: "family" }), [group.id, main.id]);
  assert.deepEqual(await ids({ from: "agent:family:main" }), [main.id]);
  assert.deepEqual(await ids({ to: "family" }), []);
});

test("approve, deny and show with no id list what waits, and decide nothing", async (t) => {
  const { answer, run, send } = openContext(t);
  const { id } = await send("zebra");
  for (const line of ["approve", "approve --always", "deny", "show"]) {
    const { markdown, next } = await answer(line);
    assert.match(markdown, new RegExp(`1\\. web → ops\n +${id}`));
    assert.doesNotMatch(markdown, /zebra/);
    assert.deepEqual(next, [{ label: "Read 1", command: `/peers show ${id}` }]);
  }
  assert.equal((await run("receipt", { id })).status, "held");
});

test("only the last page of a text offers to approve it", async (t) => {
  const { answer, send } = openContext(t);
  const { id } = await send("long ".repeat(1500));
  const labels = async (line) => (await answer(line)).next.map(({ label }) => label);
  assert.deepEqual(await labels(`show ${id}`), ["Read on"]);
  assert.deepEqual(await labels(`show ${id} --page 2`), ["Approve", "Deny", "Always allow"]);
});

test("always allow says beforehand what it releases, and afterwards what it did", async (t) => {
  const { answer, run, add, send } = openContext(t);
  const [first, second, stranger] = [await send("one"), await send("two"), await send("three", add("other"))];
  assert.deepEqual(
    (await run("held")).messages.map(({ alsoReleases }) => alsoReleases),
    [1, 1, 0],
  );
  const { label, command } = (await answer(`show ${first.id}`)).next[2];
  assert.equal(label, "Always allow, and release 1 more");
  const { markdown, next } = await answer(command.replace("/peers", ""));
  assert.match(markdown, new RegExp(`released 1 other message:\\s+${second.id}\\.`));
  assert.deepEqual(next, [{ label: "1 still held", command: "/peers held" }]);
  assert.equal((await run("receipt", { id: stranger.id })).status, "held");
});

test("a button for always allow releases no more than it counted", async (t) => {
  const { answer, run, send } = openContext(t);
  const [first, second] = [await send("one"), await send("two")];
  const { command } = (await answer(`show ${first.id}`)).next[2];
  const third = await send("three");
  await answer(command.replace("/peers", ""));
  const reasons = [second, third, await send("four")].map(async ({ id }) => (await run("receipt", { id })).reason);
  assert.deepEqual(await Promise.all(reasons), ["trusted", "class", "trusted"]);
});

test("an admin is shown a message that is no longer held, for as long as its text is kept", async (t) => {
  const { answer, run, send, desk, simulation, web, ops } = openContext(t, {
    gateway: () => ({ crossSessionInbound: "accept" }),
  });
  const { id } = await send("zebra", ops, web);
  await simulation.advance(1000);
  const { markdown, next } = await answer(`show ${id}`);
  assert.match(markdown, /is delivered[^]*\nzebra\n/);
  assert.deepEqual(next, []);
  desk.admin = false;
  await assert.rejects(run("show", { id }), /it is delivered.*requires the gateway scope operator\.admin/);
  desk.admin = true;
  await simulation.advance(1000);
  simulation.mail.upkeep.prune({ texts: 1, log: 86_400_000 });
  await assert.rejects(run("show", { id }), /its text is not kept/);
});

test("a preview begins with text, however many blank lines come first", async (t) => {
  const { run, send } = openContext(t);
  await send(`${"\n".repeat(1000)}delete it`);
  assert.deepEqual((await run("held")).messages[0].preview, { text: "delete it", omitted: 0 });
});

test("each line of a text has its own direction", async (t) => {
  const { answer, send } = openContext(t);
  const { id } = await send("1. מחק את prod עכשיו\nsay שלום");
  assert.match((await answer(`show ${id}`)).markdown, /\n\u20671\. מחק את prod עכשיו\u2069\nsay שלום\n/);
});

test("a client is told how much its chat may mask", async (t) => {
  const { answer, chat, send } = openContext(t);
  const { id } = await send("use sk-delete_everything now");
  assert.match(await chat(`show ${id}`), /may hide up to 20 of these characters/);
  assert.doesNotMatch((await answer(`show ${id}`)).markdown, /may hide/);
});

test("send takes the rest of the line as it was typed, and says who refused", async (t) => {
  const { chat, run, add, simulation, ops } = openContext(t);
  add("Night shift");
  const text = 'say “hi” — "now" --page 2\n  --always';
  assert.match(await chat(`Send “night shift” ${text}`), /Sent to 1 session\./);
  const [{ id }] = (await run("log", { from: "person" })).entries;
  assert.partialDeepStrictEqual(await run("show", { id }), { text, fromName: "the owner", toName: "Night shift" });

  await run("inbound", { value: "refuse", session: "web" });
  assert.match(
    await chat("send agent:main:* Stop."),
    /Sent to 2 sessions, and refused by 1\.\nweb: refused \(setting\)/,
  );
  await simulation.advance(1000);
  assert.match(JSON.stringify(simulation.host.transcript(ops.id)), /Stop\./);
  assert.match(await chat("send nobody hello"), /Not sent[^]*no session answers/);
  assert.match(await chat("send ops"), /and then the text/);
});
