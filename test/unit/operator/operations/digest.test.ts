import assert from "node:assert/strict";
import { test } from "node:test";
import { openContext } from "../setup.ts";

const HOUR = 3_600_000;

test("a digest puts an answer with its question, even if the question is older than since", async (t) => {
  const { run, add, send, simulation, web } = openContext(t);
  const docs = add("docs");
  await send("old news", web, docs);
  const question = await send("Is it done?", web, docs);
  await simulation.advance(2 * HOUR);
  const other = await send("the key is sk-secret", docs, web);
  await simulation.advance(1000);
  const answer = await simulation.mail.sender.send({ from: docs, to: web, text: "Yes", replyTo: question.id });
  await simulation.advance(1000);

  const { exchanges, total } = await run("digest", { since: "1h" });
  assert.deepEqual(
    exchanges.map(({ messages }) => messages.map(({ id, preview }) => [id, preview])),
    [
      [[other.id, "the key is ***"]],
      [
        [question.id, "Is it done?"],
        [answer.id, "Yes"],
      ],
    ],
  );
  assert.equal(total, 2);
  assert.partialDeepStrictEqual(await run("digest", { limit: 1 }), { total: 3, exchanges: [exchanges[1]] });
  await assert.rejects(run("digest", { since: "lately" }), /is not a time/);
});

test("a digest in chat quotes what was delivered, and lists what waits however old it is", async (t) => {
  const { answer, run, add, send, simulation, web } = openContext(t);
  const held = await send("zebra");
  const { task } = await send("Lunch is at noon", web, add("docs"));
  await simulation.advance(1000);
  await simulation.advance(2 * HOUR);
  const { markdown, next } = await answer("digest");
  assert.deepEqual(markdown.split("\n").slice(-13, -1), [
    "",
    "Tue 1 Jan (Asia/Tokyo)",
    "09:00 web → ops",
    "  held (class)",
    "09:00 web → docs",
    '  "Lunch is at noon"',
    `  Task ${task}: 1 model call,`,
    "  tokens unknown",
    "",
    "Still waiting:",
    "web → ops",
    `  2h for approval · ${held.id}`,
  ]);
  assert.deepEqual(next, [{ label: "1 held", command: "/peers held" }]);
  assert.partialDeepStrictEqual(await run("digest", { since: "1h" }), { total: 0, waiting: [{ id: held.id }] });
});
