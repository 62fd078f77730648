import assert from "node:assert/strict";
import { test } from "node:test";
import { openContext } from "../setup.ts";

test("a short number is no time, and milliseconds since 1970 still are", async (t) => {
  const { chat, send, simulation } = openContext(t);
  const { id } = await send("hello");
  for (const line of ["digest 2", "log --since 20260105", "log --until 90"])
    assert.match(await chat(line), /is not a time; give a date such as .*, or a duration such as 2h/, line);
  const now = simulation.clock.now();
  for (const since of [0, now]) assert.ok((await chat(`log --since ${since}`)).includes(id));
  assert.ok(!(await chat(`log --since ${now + 1}`)).includes(id));
});

test("the entries of one message are found without reading the rest of the log", async (t) => {
  const { run, send, desk } = openContext(t);
  const [{ id }] = [await send("one"), await send("two")];
  const { store } = desk.mail;
  const records = t.mock.method(store, "records");
  assert.deepEqual(
    (await run("log", { id })).entries.map((entry) => entry.id),
    [id],
  );
  const [sql, ...values] = records.mock.calls.findLast(({ arguments: [text] }) =>
    text.includes("FROM audit"),
  ).arguments;
  assert.match(
    store.all(`EXPLAIN QUERY PLAN ${sql}`, ...values)[0].detail,
    /^SEARCH audit USING INDEX audit_by_message/,
  );
});
