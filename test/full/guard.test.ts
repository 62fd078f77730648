/** The long cases of policy and of the gateway's own tools: whole tables, floods and a crash. */
import assert from "node:assert/strict";
import { test } from "node:test";
import {
  callAll,
  fixtures,
  gateway,
  model,
  pair,
  session,
  SILENT,
  statusesOf,
  under,
  untilLogged,
} from "../gateway/guard/setup.ts";

fixtures([
  "managed comes first, then session, then gateway",
  "managed stands over gateway, stricter or not",
  "a bad value holds, and in managed refuses",
  "one way only, and the strictest matching rule wins",
  "sameProject compares the two folders",
  "a change of mode judges held messages again",
  "the first decision stands",
  "a denied message still counts, and one refused at the send does not",
  "a sub-agent is no way around its parent's refusal",
  "may send without being able to read",
  "each value of reach",
]);

under("a flood", { limits: { repeatWindow: "1h" } }, () => {
  test("60 identical sends give one turn and 59 refusals that say why", { timeout: 180_000 }, async () => {
    const [from, to] = await pair();
    const step = { tool: "sessions_send", args: { sessionKey: to.key, message: `Again${SILENT}`, timeoutSeconds: 0 } };
    const results = await callAll(from, Array(60).fill(step));
    await untilLogged(from, "delivered");
    assert.equal(results.filter((result) => result.includes('"reason":"repeat"')).length, 59);
    assert.equal(model.turns(to).length, 1);
  });
});

under("a ring of three", { limits: { maxPingPongTurns: 1 } }, () => {
  test("stops within 25 messages, though every turn sends", async () => {
    const ring = [await session(), await session(), await session()];
    const results = [];
    ring.forEach((member, index) => {
      model.script(member, (seen) => {
        if (seen.results.length > 0) return void results.push(seen.results[0]);
        const args = { sessionKey: ring[(index + 1) % 3].key, message: `Lap ${model.log.length}`, timeoutSeconds: 0 };
        return { tool: "sessions_send", args };
      });
    });
    await gateway.turn(ring[0], "Go");
    await gateway.until(() => results.some((result) => result.includes("chain-limit")), { timeoutMs: 180_000 });
    for (let seen = 0; seen < results.length;) {
      seen = results.length;
      for (const member of ring) await gateway.idle(member);
    }
    assert.equal(results.filter((result) => result.includes('"accepted"')).length, 25);
    assert.equal(results.filter((result) => result.includes("chain-limit")).length, results.length - 25);
  });
});

test("each visibility binds the native reading tools", async () => {
  const [caller, sibling] = await pair();
  const stranger = await session({ agent: "ops" });
  const { childSessionKey } = await gateway.call(caller, "sessions_spawn", {
    task: "Work",
    expectsCompletionMessage: false,
  });
  const targets = [caller.key, childSessionKey, sibling.sessionId, stranger.key];
  const reads = ["sessions_history", "session_status", "sessions_search"].flatMap((tool) =>
    targets.map((sessionKey) => ({
      tool,
      args: tool === "sessions_search" ? { sessionKey, query: "work" } : { sessionKey },
    })),
  );
  const others = [
    { tool: "sessions", args: { action: "patch", targets: [{ sessionKey: sibling.key }], group: "seen" } },
    { tool: "sessions_list", args: { agentId: "main", limit: 1 } },
    { tool: "sessions_list", args: { limit: 1 } },
    { tool: "sessions_search", args: { query: "work", limit: 1 } },
  ];
  for (const [width, visibility] of ["self", "tree", "agent", "all"].entries()) {
    gateway.setPolicy({ visibility });
    const results = await callAll(caller, [...reads, ...others]);
    const inScope = targets.map((_, index) => index <= width);
    const expected = [...inScope, ...inScope, ...inScope, width >= 2, width >= 2, width === 3, width === 3];
    const allowed = results.map((result) => !result.includes('"reason":"unreachable"'));
    assert.deepEqual(allowed, expected, visibility);
    assert.deepEqual(
      results.filter((result) => /"status": "(error|forbidden)"/.test(result)),
      [],
    );
    if (width < 3) assert.match(results.at(-2), /peers_list/);
  }
});

test("after SIGKILL, each of 10 native sends was given once, or has failed and its sender is told", async () => {
  gateway.setPolicy({});
  const [from, to] = await pair();
  const texts = Array.from({ length: 10 }, (_, index) => `parcel ${index}.`);
  // The first is in the receiver's turn, and the others wait behind it.
  const release = Promise.withResolvers();
  model.script(to, () => release.promise.then(() => ({ say: "REPLY_SKIP" })));
  await callAll(
    from,
    texts.map((message) => ({ tool: "sessions_send", args: { sessionKey: to.key, message, timeoutSeconds: 0 } })),
  );
  await untilLogged(from, "delivered");
  await gateway.kill();
  release.resolve();
  await gateway.restart();

  const ends = async () => (await statusesOf(from)).filter((status) => status !== "handed-off");
  await gateway.until(async () => (await ends()).length === 10);
  assert.deepEqual(await ends(), ["delivered", ...Array(9).fill("failed")]);
  const transcript = (await gateway.history(to)).map(({ text }) => text).join("\n");
  assert.deepEqual(transcript.match(/parcel \d\./g), [texts[0]]);
  await gateway.turn(from, "Any news?");
  assert.equal(
    model
      .turns(from)
      .at(-1)
      .context.match(/ended as failed \(host-error\)/g).length,
    9,
  );
});
