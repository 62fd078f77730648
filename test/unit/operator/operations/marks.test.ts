import assert from "node:assert/strict";
import { test } from "node:test";
import { openContext } from "../setup.ts";

test("clearing says which marks went, and why any other did not", async (t) => {
  const { chat, run, add, web, desk } = openContext(t);
  const group = add("family", "guarded", { kind: "group" });
  for (const session of [web, group]) desk.mail.marks.addSource(session, ["untrusted"], "read a page");

  assert.match(
    await chat("marks clear web --mark untrustd"),
    /untrustd was not cleared, because the session has no such/,
  );
  assert.deepEqual(desk.mail.marks.namesOf(web), ["untrusted"]);
  assert.match(await chat("marks clear web"), /Cleared the mark untrusted from web\.\nweb has no marks/);
  assert.match(await chat("marks clear web"), /Nothing was cleared/);

  const { cleared, removed, kept } = await run("marks", { action: "clear", session: "family" });
  const why = "the policy gives it to every such session";
  assert.deepEqual([cleared, removed, kept], [false, [], [{ mark: "untrusted", why }]]);
});
