/** The pinned gateway waits for its own card within the call, so the turn that follows a later approval is tried here. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { followBackground, followWake } from "../../../../plugin/gateway/guard/call-results.ts";
import { three } from "../../tools/setup.ts";

test("an answer waits for the turn that the gateway starts after its own approval of a command", async (t) => {
  const { mail, host, a, b, ask, finish, read } = three(t);
  await ask(a, b);
  const pending = { status: "approval-pending", approvalId: "0123456789", expiresAtMs: host.now() + 60_000 };
  host.inTurn(b.id, (run) => followBackground(mail, run, "exec", {}, pending));
  await finish(b, "It waits for approval.");
  assert.equal(read(a), "");

  host.beginTurn(b.id, undefined, { follow: (run) => followWake(mail, run, "approval", "Approval 01234567 ran.") });
  await finish(b, "It has run.");
  assert.deepEqual(read(a).match(/^It (waits|has run).*/gm), ["It has run."]);
});
