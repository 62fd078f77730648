/** One sender's flood costs the others nothing. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { callAll, gateway, logOf, pair, session, SILENT, statusesOf, under, untilGiven } from "./setup.ts";

under("floods", { limits: { maxQueued: 3, maxHeld: 2, maxHeldPerSender: 1 } }, () => {
  test("real mail gets past a full queue of notifications", async () => {
    const [from, to] = await pair();
    const notify = (n) => ({
      tool: "sessions_send",
      args: { sessionKey: to.key, message: `note ${n}`, mode: "notify" },
    });
    await callAll(from, [1, 2, 3, 4].map(notify));
    assert.deepEqual(await statusesOf(from), ["queued", "queued", "queued", "refused"]);
    await gateway.call(await session(), "peers_send", { to: to.key, message: `real mail${SILENT}` });
    await untilGiven(to, "real mail");
  });

  test("a sender past maxHeldPerSender loses its own hold", async () => {
    const [other, to] = await pair({ mode: "read-only" }, { mode: "full" });
    const from = await session({ mode: "read-only" });
    await gateway.call(other, "peers_send", { to: to.key, message: "theirs" });
    await callAll(
      from,
      [1, 2].map((n) => ({ tool: "peers_send", args: { to: to.key, message: `mine ${n}` } })),
    );
    assert.deepEqual([await statusesOf(other), await statusesOf(from)], [["held"], ["held", "held", "dropped"]]);
  });

  test("refusals past the first hundred are counted in the log", async () => {
    const from = await session();
    const to = (call) => Array.from({ length: 40 }, (_, n) => `nobody-${call}-${n}`);
    await callAll(
      from,
      [1, 2, 3].map((call) => ({ tool: "peers_send", args: { to: to(call), message: "hello" } })),
    );
    const flood = await gateway.until(async () => (await logOf(from)).find(({ event }) => event === "flood"));
    assert.partialDeepStrictEqual(flood, { status: "refused", reason: "unreachable", count: 20 });
    assert.equal((await logOf(from)).length, 101);
  });
});
