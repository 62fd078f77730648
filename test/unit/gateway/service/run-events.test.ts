/** What the gateway's stored events and its live ones say of a run. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { withColdTranscripts } from "../../../../plugin/gateway/sessions/transcript-cold.ts";
import { resultIn } from "../../../../plugin/gateway/sessions/transcript-events.ts";
import { followLifecycle } from "../../../../plugin/gateway/service/run-events.ts";

const prompt = (run, sourceTool?) => ({
  type: "message",
  message: { role: "user", content: "go", idempotencyKey: `${run}:user`, provenance: { sourceTool } },
});
const resumed = (run) => prompt(run, "main_session_restart_recovery");
const row = (runId, message) => ({
  type: "message",
  message: { role: "assistant", __openclaw: { runId }, ...message },
});
const says = (run, content) => row(run, { content, stopReason: "stop" });
const callsTool = (run) => row(run, { content: "Let me look.", stopReason: "toolUse" });
const done = (text) => ({ kind: "done", text });

const RESULTS = {
  "its final text": [[prompt("a"), callsTool("a"), says("a", "yes"), prompt("b"), says("b", "no")], done("yes")],
  "a yield": [[prompt("a"), row("a", { role: "toolResult", toolName: "sessions_yield" })], { kind: "done" }],
  "the model's error": [
    [prompt("a"), row("a", { stopReason: "error", errorMessage: "429 Slow down" })],
    { kind: "failed", cause: "the model failed: 429 Slow down" },
  ],
  "a fallback's answer": [[prompt("a"), row("a", { stopReason: "error" }), says("a", "yes")], done("yes")],
  "nothing, if it was cut off": [[prompt("a"), callsTool("a"), prompt("b"), says("b", "no")], undefined],
  "the answer after two restarts": [[prompt("a"), resumed("b"), resumed("c"), says("c", "yes")], done("yes")],
  "nothing, if another run was resumed": [[prompt("a"), prompt("b"), resumed("c"), says("c", "no")], undefined],
};
for (const [name, [events, result]] of Object.entries(RESULTS))
  test(`a run's result in a transcript is ${name}`, () => assert.deepEqual(resultIn(events, "a"), result));

test("a session's cold transcript is restored, its earlier ones are skipped, and other faults are thrown", async () => {
  const cold = new Set(["current", "earlier"]);
  const stored = {
    entry: async () => ({ sessionId: "current" }),
    async transcript(_session, id) {
      if (id === "damaged") throw new Error("malformed");
      if (cold.has(id)) throw Object.assign(new Error("cold"), { code: "TRANSCRIPT_COLD" });
      return [id];
    },
  };
  const source = withColdTranscripts(stored, async () => cold.delete("current"));
  assert.deepEqual(await source.transcript({}, "earlier"), []);
  assert.deepEqual(await source.transcript({}, "current"), ["current"]);
  await assert.rejects(source.transcript({}, "damaged"), /malformed/);
});

test("a run that ends between two services ends once, for the second", () => {
  const listeners = new Set();
  const onAgentEvent = (listener) => (listeners.add(listener), () => listeners.delete(listener));
  const emit = (runId, phase) => listeners.forEach((each) => each({ stream: "lifecycle", runId, data: { phase } }));
  const seen = [];
  const follow = (service) =>
    followLifecycle({ runtime: { events: { onAgentEvent } } }, "test", ({ runId, phase }) =>
      seen.push(`${service}: ${runId} ${phase}`),
    );
  const stop = follow("first");
  emit("a", "start");
  stop();
  emit("a", "end");
  follow("second");
  emit("b", "start");
  assert.deepEqual(seen, ["first: a start", "second: a end", "second: b start"]);
  assert.equal(listeners.size, 1);
});
