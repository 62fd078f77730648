/** The hooks and run events come in the order in which the gateway sends them. */
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { test } from "node:test";
import { noteRun } from "../../../../plugin/gateway/service/turn-notes.ts";
import {
  awaitsReport,
  followSubagentReports,
  registerSubagentReports,
} from "../../../../plugin/gateway/service/subagent-reports.ts";

function family(t) {
  const hooks = {};
  let listener;
  let now = 0;
  t.mock.method(performance, "now", () => now);
  const onAgentEvent = (each) => ((listener = each), () => {});
  const api = { on: (name, hook) => (hooks[name] = hook), runtime: { events: { onAgentEvent } } };
  registerSubagentReports(api);
  followSubagentReports({ api, onStop() {} });
  const parent = randomUUID();
  const emit = (sessionKey, data, runId = "run") => listener({ stream: "lifecycle", runId, sessionKey, data });
  return {
    waits: () => awaitsReport([parent]),
    pass: (ms) => (now += ms),
    spawn(mode = "run") {
      const childSessionKey = randomUUID();
      hooks.subagent_spawned({ childSessionKey, mode }, { requesterSessionKey: parent });
      return childSessionKey;
    },
    parentYields: () => emit(parent, { phase: "end", yielded: true }),
    ends: (child) => emit(child, { phase: "end" }),
    release: (targetSessionKey) => hooks.subagent_ended({ targetSessionKey }),
    report(sourceSessionKey, sourceTool = "subagent_announce") {
      noteRun("report", { provenance: { kind: "inter_session", sourceSessionKey, sourceTool } });
      emit(parent, { phase: "start" }, "report");
    },
  };
}

test("a parent waits from the spawn until the report's turn starts", (t) => {
  const { spawn, ends, report, waits } = family(t);
  const child = spawn();
  assert.ok(waits());
  ends(child);
  assert.ok(waits());
  report(child);
  assert.ok(!waits());
});

test("a child that leaves no report is not waited for", (t) => {
  const { spawn, ends, release, waits } = family(t);
  const child = spawn();
  ends(child);
  release(child);
  assert.ok(!waits());
});

test("a parent that yielded waits until it is woken", (t) => {
  const { spawn, parentYields, ends, release, report, waits } = family(t);
  const child = spawn();
  parentYields();
  ends(child);
  release(child);
  assert.ok(waits());
  report(child, "subagent_settle");
  assert.ok(!waits());
});

test("after the reports of two children, the parent waits for the turn that sums them up", (t) => {
  const { spawn, ends, release, report, waits } = family(t);
  const children = [spawn(), spawn()];
  for (const child of children) for (const step of [ends, report, release]) step(child);
  assert.ok(waits());
  report(children[1], "subagent_settle");
  assert.ok(!waits());
});

for (const [mode, ms] of Object.entries({ run: 30 * 60_000, session: 30_000 })) {
  test(`the wait for a report that never comes ends, in mode ${mode}`, (t) => {
    const { spawn, ends, pass, waits } = family(t);
    ends(spawn(mode));
    pass(ms - 1);
    assert.ok(waits());
    pass(1);
    assert.ok(!waits());
  });
}
