import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { activity } from "../../../../plugin/operator/queries/activity.ts";
import { openContext } from "../setup.ts";

const OPEN = { gateway: () => ({ crossSessionInbound: "accept", limits: { maxBurst: 1000, maxQueued: 1000 } }) };

function searching(t, policy = OPEN) {
  const context = openContext(t, policy);
  const found = async (params) => {
    const { exchanges } = await activity.run(context.desk, params);
    return exchanges.map(({ parts }) => parts.find(({ matches }) => matches).preview);
  };
  return { ...context, found };
}

test("any word of a text finds it, in any case or script, and no typed sign is read as a query", async (t) => {
  const { send, found, desk } = searching(t);
  const long = `Start. ${"filler ".repeat(500)}the Café's needle-17 東京タワーのKubernetes集群`;
  const { id } = await send(long);
  await send("another needle");
  for (const text of [
    "cafe",
    "NEEDLE-17",
    " filler  start ",
    "東京",
    "kubernetes",
    "タワー café",
    "fill",
    '"needle-17"',
    "needle-17*",
    "(start)",
  ])
    assert.match((await found({ text })).join("|"), /^Start\. filler[^|]*$/, text);
  assert.equal((await found({ text: "needle" })).length, 2);
  for (const text of ["haystack", "needle OR start", "words: start", 'a"b', "NEAR(a b)", "hay\0"])
    assert.deepEqual(await found({ text }), [], text);
  assert.deepEqual(await found({ text: "another start" }), []);
  await assert.rejects(found({ text: "*" }), /only words of letters or digits/);
  assert.equal((await activity.run(desk, { id, whole: true })).exchanges[0].parts[0].text, long);
});

test("the index forgets a text with the store, and leaves no word of it in the file", async (t) => {
  const { send, found, simulation, desk } = searching(t);
  await send("zymurgy\\nquokka");
  await simulation.tick();
  assert.equal((await found({ text: "quokka" })).length, 1);
  await simulation.advance(60_000);
  desk.mail.upkeep.prune({ texts: 0, log: Infinity });
  assert.deepEqual(await found({ text: "zymurgy" }), []);
  desk.mail.store.all("PRAGMA wal_checkpoint(TRUNCATE)");
  assert.doesNotMatch(readFileSync(simulation.file, "latin1"), /zymurgy|quokka/);
});

test("a part of a name or of an id finds a message, and an unknown id is told", async (t) => {
  const { send, found, add, web } = searching(t);
  const { id } = await send("first", web, add("deployments", "full"));
  await send("second");
  for (const params of [{ session: "DEPLOY" }, { id: id.slice(0, -1) + id.at(-1).toUpperCase() }])
    assert.deepEqual(await found(params), ["first"]);
  assert.ok((await found({ id: id.slice(0, -1) })).includes("first"));
  await assert.rejects(found({ id: "zzzz" }), /no message or task has an id that starts with/);
});

for (const params of [{}, { text: "step" }]) {
  test(`the pages of ${JSON.stringify(params)} have each task once`, async (t) => {
    const { send, desk, simulation } = searching(t);
    for (let n = 0; n < 120; n++) await send(`step ${n}`);
    await simulation.tick();
    const keys = [];
    let before;
    do {
      const page = await activity.run(desk, { ...params, limit: 7, ...(before && { before }) });
      keys.push(...page.exchanges.map(({ key }) => key));
      before = page.cursor;
    } while (before);
    assert.deepEqual([keys.length, new Set(keys).size], [120, 120]);
  });
}

test("a replay judges a change of reach in both directions, and gives each changed text", async (t) => {
  let reach = "all";
  const { send, run, add, web, desk } = searching(t, { gateway: () => ({ reach, crossSessionInbound: "accept" }) });
  desk.here = undefined;
  const far = add("far", "full", { agent: "other" });
  await Promise.all([send("near"), send("across", web, far)]);
  reach = "agent";
  assert.equal((await send("too far", web, far.key)).reason, "unreachable");
  const under = (scope) => run("replay", { policy: { reach: scope, crossSessionInbound: "accept" } });
  const narrow = await under("agent");
  assert.deepEqual(
    narrow.changed.map(({ preview, now, reason }) => [preview, now, reason]),
    [["across", "refuse", "unreachable"]],
  );
  const wide = await under("all");
  assert.deepEqual(
    wide.changed.map(({ to, was, now }) => [to, was, now]),
    [[far.key, "refuse", "accept"]],
  );
  assert.deepEqual([narrow.skippedBy, wide.skippedBy], [{}, {}]);
});

test("a whole word in another session's text does not hide a longer one, and words with an id are refused", async (t) => {
  const { send, found, web, add } = searching(t);
  const { id } = await send("deploy");
  await send("deployment", web, add("other", "full").key);
  assert.deepEqual(await found({ text: "deploy", session: "other" }), ["deployment"]);
  await assert.rejects(found({ text: "deploy", id }), /not for both/);
});

for (const part of ["TRIGGER messages_text_added", "TABLE messages_words", "INDEX tasks_beyond_ascii"]) {
  test(`a copy of the store that lacks ${part} gets a whole index again`, async (t) => {
    const { send, simulation } = searching(t);
    const { id } = await send("a quokka");
    simulation.mail.store.run(`DROP ${part}`);
    simulation.restart({ crash: true });
    const query = { words: ["quokka"], match: "whole", limit: 5 };
    assert.deepEqual(
      simulation.mail.texts.find("messages", query).map((row) => row.id),
      [id],
    );
    assert.equal(simulation.mail.store.all("SELECT 1 FROM sqlite_schema WHERE name = ?", part.split(" ")[1]).length, 1);
  });
}
