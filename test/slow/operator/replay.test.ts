import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Replay } from "../../../plugin/operator/replay/replay.ts";
import { soakSimulated } from "../../../scripts/soak/simulated/run.ts";
import { command } from "../../harness/command.ts";
import { throwawayFolder } from "../../harness/throwaway.ts";
import { openContext } from "../../unit/operator/setup.ts";

test("replaying the policy that was in force changes nothing in the soak's log", async () => {
  const sql = "SELECT seq, record FROM audit WHERE seq > ? ORDER BY seq";
  const counts = { judged: 0, skipped: 0, changedByAnother: 0 };
  const met = new Set();
  let [seen, before] = [0, {}];

  function replay(layer, document, entry) {
    const run = new Replay(layer, document);
    run.add(entry, () => ({}));
    return run.result();
  }

  function onStep(world) {
    const rows = world.witness.disk.all(sql, seen);
    seen = rows.at(-1)?.seq ?? seen;
    const inForce = (file) => (file.known && !file.invalid ? file.document : undefined);
    const now = { managed: inForce(world.managed), gateway: inForce(world.gateway) };
    for (const entry of rows.map(({ record }) => JSON.parse(record)).filter(({ input }) => input)) {
      for (const layer of ["managed", "gateway"].filter((name) => now[name] && now[name] === before[name])) {
        const { total, skipped, changed } = replay(layer, world[layer].read(), entry);
        assert.deepEqual(changed, [], JSON.stringify(entry));
        counts.judged += total - skipped;
        counts.skipped += skipped;
        counts.changedByAnother += replay(layer, { crossSessionInbound: "hold" }, entry).totalChanged;
        met.add(entry.layer);
      }
    }
    before = now;
  }

  await soakSimulated({ seed: 2, operations: 6000, onStep });
  const { judged, skipped, changedByAnother } = counts;
  assert.ok(judged > 500 && changedByAnother > 100 && skipped < judged / 50, JSON.stringify(counts));
  for (const layer of ["managed", "session", "gateway", "project"]) assert.ok(met.has(layer), layer);
});

test("openclaw-peers replay gives from an export what the gateway gives, and names a bad line", async (t) => {
  const { send, run, add, web } = openContext(t);
  await run("inbound", { session: add("shy", "full").key, value: "hold" });
  for (const to of ["ops", "shy"]) await send("hello", web, to);
  const { entries } = await run("log");
  const policy = { crossSessionInbound: "accept" };
  const files = {
    "draft.json": JSON.stringify(policy),
    "bad.yaml": "raech: all",
    "log.jsonl": entries.map((entry) => `${JSON.stringify(entry)}\n`).join(""),
    "table.txt": "\nTIME ID",
  };
  const replay = (draft, log, ...more) => command(["replay", draft, "--log", log, ...more], files);
  const { calls, ...live } = JSON.parse(JSON.stringify(await run("replay", { policy })));
  assert.deepEqual(calls, { unasked: 0, denied: 0 });
  assert.equal(live.totalOpened, 1);
  assert.deepEqual(JSON.parse((await replay("draft.json", "log.jsonl", "--json")).stdout), live);
  const latin1 = join(throwawayFolder(), "latin1.jsonl");
  writeFileSync(latin1, JSON.stringify({ ...entries[0], fromName: "café" }), "latin1");
  for (const [args, code, message] of [
    [["bad.yaml", "log.jsonl"], 1, /bad.yaml:1:1: /],
    [["draft.json", "table.txt"], 1, /table.txt:2: this is not a line of/],
    [["draft.json", latin1], 1, /latin1.jsonl:1: .*not UTF-8/],
    [["draft.json", "log.jsonl", "--since", "soon"], 2, /is not a time/],
  ]) {
    const result = await replay(...args);
    assert.deepEqual([result.code, message.test(result.stderr)], [code, true], result.stderr);
  }
});
