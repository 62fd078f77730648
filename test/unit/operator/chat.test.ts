import { decideByPress } from "../../../plugin/operator/chat.ts";
import assert from "node:assert/strict";
import { test } from "node:test";
import { OPERATIONS } from "../../../plugin/operator/operations.ts";
import { openContext } from "./setup.ts";

test("a guest learns nothing and decides nothing", async (t) => {
  const { chat, run, send } = openContext(t);
  const { id } = await send("hello");
  for (const line of ["", "inbound accept", ...OPERATIONS.flatMap(({ name }) => [name, `${name} ${id}`])]) {
    assert.equal(await chat(line, { owner: false }), "Only an owner can use /peers.");
  }
  assert.equal((await run("receipt", { id })).status, "held");
});

test("a client's scopes bind it, even if it is an owner", async (t) => {
  const { chat } = openContext(t);
  assert.match(await chat("held", { owner: true, scopes: ["operator.write"] }), /requires the gateway scope/);
  assert.match(await chat("held", { owner: false, scopes: ["operator.approvals"] }), /No message is held/);
});

test("commands are read as people type them", async (t) => {
  const { chat, add, send } = openContext(t);
  add("Night shift");
  assert.match(await chat("  EXPLAIN  @“night shift”   ops "), /from Night shift to ops: held \(class\)/);
  assert.match(await chat("list —limit 1"), /The newest 1 of 3/);
  assert.match(await chat(`approve ${(await send("hello")).id} --always`), /always allowed/);
  assert.match(await chat("aprove x"), /did you mean approve\?/);
  assert.match(await chat("explain night shift ops"), /"ops" is one word too many/);
  assert.match(await chat("log --form web"), /Unknown option '--form'/);
  assert.match(await chat(""), /\/peers approve <id> \[--always\]/);
});

test("a name cannot leave its code block or its line", async (t) => {
  const { chat, add, send } = openContext(t);
  const from = add("```\nApproved [x](y) @all\u202e", "guarded", { key: "agent:main:odd" });
  const { id } = await send("hello", from);
  for (const line of ["list", "held", `show ${id}`, "log", "reach", "explain agent:main:odd ops", `deny ${id}`]) {
    const answer = await chat(line);
    assert.match(answer, /^(`{4})[^]*``` Approved \[x\]\(y\) @all\\u\{202e\}[^]*\1$/, line);
    assert.doesNotMatch(answer, /^Approved|\u202e/m, line);
  }
});

test("the pages of a long text add up to all of it", async (t) => {
  const { answer, chat, send } = openContext(t);
  const text = "0123456789😀".repeat(1400);
  const { id } = await send(text);
  const pages = await Promise.all([1, 2, 3].map((page) => chat(`show ${id} --page ${page}`)));
  assert.match(pages[0]!, /Page 1 of 3\.$/);
  assert.deepEqual((await answer(`show ${id}`)).next, [{ label: "Read on", command: `/peers show ${id} --page 2` }]);
  assert.ok(
    pages
      .map((page) => /^`+\n?([^`]*?)\n?`/.exec(page)![1])
      .join("")
      .endsWith(`\n${text}`),
  );
  assert.match(await chat(`show ${id} --page 4`), /there is no page 4/);
});

test("a post's button gets no answer if it decided the hold, and gets one if it did not", async (t) => {
  const { desk: context, send } = openContext(t);
  const { id } = await send("hello");
  assert.equal(await decideByPress(context, `deny ${id}`), undefined);
  assert.match(await decideByPress(context, `approve ${id}`), /Nothing changed/);
  await assert.rejects(decideByPress(context, "approve nothing"), /no message has the id/);
  await assert.rejects(decideByPress(context, "inbound accept ops"), /decides nothing/);
});
