import assert from "node:assert/strict";
import { test } from "node:test";
import { withTools } from "./setup.ts";

test("a session that the list shows is not said to be missing, and the rest of it stays private", async (t) => {
  const { add, call } = withTools(t, { reach: "all", visibility: "self" });
  const [asker] = [add("asker"), add("ops", { root: "/secret" })];
  const [row] = (await call(asker, "peers_list")).sessions;
  const { readable, next, ...shown } = await call(asker, "peers_status", { session: "ops" });
  assert.deepEqual([shown, readable], [row, false]);
  assert.match(next, /^The rest is private/);
  assert.deepEqual(await call(asker, "peers_history", { session: "ops" }), {
    error: 'that session is outside your visibility, which is "self"',
    reason: "unreachable",
    next: "To ask it, use peers_send.",
  });
});

for (const [why, policy] of Object.entries({
  "is out of reach": { reach: "self" },
  "cannot be listed": { reach: "all", tools: { deny: ["peers_list"] } },
})) {
  test(`a session that ${why} is told of as one that does not exist`, async (t) => {
    const { add, call } = withTools(t, { visibility: "self", ...policy });
    const [asker] = [add("asker"), add("ops")];
    for (const tool of ["peers_status", "peers_history"])
      assert.deepEqual(await call(asker, tool, { session: "ops" }), await call(asker, tool, { session: "nobody" }));
  });
}
