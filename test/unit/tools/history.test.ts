import assert from "node:assert/strict";
import { test } from "node:test";
import { FULL, withTools } from "./setup.ts";

const KEY = `sk-${"k".repeat(20)}`;
const said = (text) => ({ role: "assistant" as const, text });
const flagsOf = (page) => Object.keys(page).filter((key) => page[key] === true);

function withHistory(t, rows) {
  const { add, call, transcripts } = withTools(t);
  const me = add("me");
  transcripts.set(add("other"), rows);
  return (args = {}, room?: number) => call(me, "peers_history", { session: "other", ...args }, room);
}

test("a row is cleaned, masked and cut, and the flags say which", async (t) => {
  const cases = [
    [said("<think>hm</think>plain"), "plain", []],
    [{ role: "user", text: "<think>mine</think>" }, "<think>mine</think>", []],
    [{ role: "user", text: "<peer-message id=1> <|end|>" }, "<\\peer-message id=1> <\\|end|>", []],
    [said("x".repeat(4000)), "x".repeat(4000), []],
    [said("x".repeat(4001)), `${"x".repeat(4000)}…(truncated)…`, ["truncated", "contentTruncated"]],
    [said(`${"x".repeat(3990)} ${KEY}`), `${"x".repeat(3990)} ***`, ["contentRedacted"]],
    [said(`sk-<|x|>${"k".repeat(20)}`), "***", ["contentRedacted"]],
  ];
  for (const [row, text, flags] of cases) {
    const page = await withHistory(t, [row])();
    assert.deepEqual([page.messages[0].text, flagsOf(page), page.nextOffset], [text, flags, undefined]);
  }
});

test("past 80 KB the old rows go, and the next pages give them", async (t) => {
  const rows = Array.from({ length: 50 }, (_, index) => said(`${index} ${"é".repeat(3000)}`));
  const history = withHistory(t, rows);
  const first = await history({ limit: 50 });
  assert.deepEqual(flagsOf(first), ["truncated", "droppedMessages"]);
  assert.equal(first.bytes, Buffer.byteLength(JSON.stringify(first.messages)));
  assert.ok(first.bytes > 70_000 && Buffer.byteLength(JSON.stringify(first)) <= 80 * 1024);
  const seen = [];
  for (let offset = 0; offset !== undefined;) {
    const page = await history({ offset, limit: 15 });
    seen.unshift(...page.messages);
    offset = page.nextOffset;
  }
  assert.deepEqual(seen, rows);
});

test("a row that alone passes the room is left out, and says so", async (t) => {
  const page = await withHistory(t, [said("before"), said("語".repeat(4000))])({}, 8000);
  assert.deepEqual(page.messages, [said("before"), said("[sessions_history omitted: message too large]")]);
  assert.equal(page.contentTruncated, true);
});

test("a session out of scope gets the answer of one that does not exist, and only the log has the cause", async (t) => {
  const { add, call, mail, reads } = withTools(t, { reach: "tree" });
  const me = add("me");
  add("other");
  for (const tool of ["peers_history", "peers_status"]) {
    const answer = await call(me, tool, { session: "other" });
    assert.equal(answer.reason, "unreachable");
    assert.deepEqual(answer, await call(me, tool, { session: "nobody" }));
  }
  assert.deepEqual(reads, []);
  assert.match(mail.ledger.entries({ limit: 9 })[0].detail, /other exists, but it is outside the caller's visibility/);
});

test("an archived namesake does not take a live session's name", async (t) => {
  const { add, call } = withTools(t);
  add("then", { name: "notes", archived: true });
  const now = add("now", { name: "notes" });
  assert.equal((await call(add("me"), "peers_status", { session: "notes" })).key, now.key);
});

test("the card counts waiting mail, and names the layer of the inbound value", async (t) => {
  const rules = [{ id: "in", from: { key: "*:friend" }, inbound: "accept" }];
  const { add, call, host } = withTools(t, { crossSessionInbound: "hold", rules });
  const me = add("me");
  host.beginTurn(me.id);
  await call(add("friend"), "peers_send", { to: "me", message: "one" });
  for (const name of ["a", "b"]) await call(add(name), "peers_send", { to: "me", message: "two" });
  const { state, held, queued, inbound } = await call(me, "peers_status");
  assert.deepEqual([state, held, queued, inbound], ["busy", 2, 1, { value: "hold", layer: "gateway" }]);
});

test("a receipt is for its sender, and for its receiver once it is given", async (t) => {
  const { add, call, simulation } = withTools(t);
  const [from, to, full] = [add("from"), add("to"), add("full", FULL)];
  const given = await call(from, "peers_send", { to: "to", message: "hello" });
  const held = await call(from, "peers_send", { to: "full", message: "hello" });
  await simulation.settled();
  const statusFor = async (caller, { id }) => (await call(caller, "peers_status", { messageId: id })).status;
  const statuses = (message) => Promise.all([from, to, full].map((caller) => statusFor(caller, message)));
  assert.deepEqual(await statuses(given), ["delivered", "delivered", undefined]);
  assert.deepEqual(await statuses(held), ["held", undefined, undefined]);
});

const CALLS = {
  peers_list: {},
  peers_send: { to: "other", message: "hello" },
  peers_history: { session: "other" },
  peers_status: { session: "other" },
};

for (const [tool, args] of Object.entries(CALLS)) {
  test(`${tool} is refused where it is denied, and logged where that is only observed`, async (t) => {
    for (const enforcement of ["enforce", "observe"]) {
      const { add, call, mail } = withTools(t, { enforcement, tools: { deny: [tool] } });
      const me = add("me");
      add("other", { parent: me });
      const { reason } = await call(me, tool, args);
      const observed = mail.ledger
        .entries({ limit: 9 })
        .filter(({ detail }) => detail?.startsWith("would have been stopped"));
      assert.equal(reason === "tool-denied", enforcement === "enforce");
      assert.deepEqual(
        observed.map(({ event }) => event),
        enforcement === "observe" ? [tool] : [],
      );
    }
  });
}

test("wrong arguments are named, with what to write", async (t) => {
  const { add, call } = withTools(t);
  const me = add("me");
  assert.match((await call(me, "peers_list", { limit: "many" })).error, /^limit: .*a whole number/);
  assert.match((await call(me, "peers_list", { offset: -1 })).error, /^offset: /);
  assert.match((await call(me, "peers_history", { sessionKey: "main" })).error, /sessionKey/);
});
