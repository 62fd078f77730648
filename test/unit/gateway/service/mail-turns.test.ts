// What the real gateway's Host makes of requests that got no answer, and of sends that a crash interrupted.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { test } from "node:test";
import { GatewayHost } from "../../../../plugin/gateway/service/host.ts";
import { Service } from "../../../../plugin/gateway/service/service.ts";

const session = { id: "agent:ops:a", key: "agent:ops:a", agent: "ops" };
const timeOut = () => Object.assign(new Error("gateway request timeout for agent"), { code: "CLIENT_TIMEOUT" });
const refusal = (retryable = false) => Object.assign(new Error("refused"), { gatewayCode: "UNAVAILABLE", retryable });

/** `answers` are those to its `agent` requests, in order. The message is never in the transcript. */
function hostWith({ answers = [], inputs = [], version = "2026.9.6" }) {
  const requests = [];
  const connection = {
    async request(method, params) {
      if (method === "chat.history") return { pendingInputs: { items: inputs } };
      requests.push(params);
      const answer = answers.shift();
      if (answer instanceof Error) throw answer;
      return answer;
    },
  };
  const directory = { whenOpen() {}, transcripts: { fate: () => "lost", lastTurn: () => "ended" } };
  const host = new GatewayHost({
    api: { runtime: { version } },
    directory,
    connection,
    connectionWith: () => connection,
  });
  return { host, requests };
}

const cases = {
  "a refusal loses the message": [[refusal()], ["lost"]],
  "a time-out does not, until the gateway has admitted the run": [
    [timeOut(), { admissionPending: true }, { status: "in_flight" }],
    ["pending", "pending", "lost"],
  ],
  "nor does a lost connection": [
    [new Error("gateway closed (1006)"), { status: "accepted" }],
    ["pending", "lost"],
  ],
  "a refusal that comes late loses it": [
    [timeOut(), refusal()],
    ["lost", "lost"],
  ],
  "a gateway that is too busy to say leaves it in doubt": [
    [timeOut(), timeOut(), refusal(true), { admissionPending: true }],
    ["fault", "fault", "pending"],
  ],
};
for (const [name, [answers, expected]] of Object.entries(cases)) {
  test(name, async () => {
    const { host, requests } = hostWith({ answers: [...answers] });
    const run = randomUUID();
    await assert.rejects(host.startTurn(session, { run, prompt: "hello" }));
    const found = [];
    while (found.length < expected.length)
      found.push(await host.trace(session, { run, marker: "m" }).catch(() => "fault"));
    assert.deepEqual(found, expected);
    assert.deepEqual(
      requests,
      answers.map(() => requests[0]),
    );
  });
}

test("a native send that a crash interrupted is lost only on a release that does not recover it", async (t) => {
  const inputs = [{ state: "interrupted" }];
  const trace = ({ host }, sentAt = 0) => host.trace(session, { marker: "m", sentAt });
  const later = hostWith({ inputs, version: "2026.11.12" });
  assert.equal(await trace(hostWith({ inputs })), "lost");
  assert.equal(await trace(hostWith({ inputs: [{ state: "cancelled" }], version: "2026.11.12" })), "lost");
  assert.equal(await trace(later, Date.now()), "lost");
  assert.equal(await trace(later), "pending");
  const now = performance.now();
  t.mock.method(performance, "now", () => now + 120_000);
  assert.equal(await trace(later), "interrupted");
});

test("a service that has stopped opens no connection", async () => {
  const service = { isStopped: true };
  await assert.rejects(Service.prototype.connectionWith.call(service, "operator.admin"), /has stopped/);
});
