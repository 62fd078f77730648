/** The four guarantees of the recommended policy, over random sessions, tasks, grants, stops and restarts. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { soakGuarded } from "../../../scripts/soak/guarded/run.ts";
import { Confinement } from "../../../plugin/mail/confine/confinement.ts";
import { Tasks } from "../../../plugin/mail/tasks/tasks.ts";

const long = { seed: 1, operations: 50_000 };

test("no guarantee is broken, every task ends, and nothing of a stopped task runs", async () => {
  const counts = await soakGuarded({ seed: 1, operations: 4000 });
  for (const met of [
    ...["mail queued", "mail held", "mail for a side session", "stops", "crashes", "reloads"],
    ...["commands that ran freely", "commands that ran by an approval", "commands that ran under a grant"],
  ]) {
    assert.ok(counts[met] > 0, `the run never met: ${met}`);
  }
});

for (const [rule, broken] of Object.entries({
  "untrusted-was-not-asked-for": /untrusted text that nobody asked for entered/,
  "fresh-text-asks": /untrusted text ran a command unasked/,
  "strangers-stay-outside": /a stranger's request entered/,
  "untrusted-answers-ask": /untrusted text ran a command unasked/,
})) {
  test(`it fails without the rule ${rule}`, () => assert.rejects(soakGuarded({ ...long, omit: [rule] }), broken));
}

for (const [owner, method, broken] of [
  [Tasks, "isStopped", /a command of a stopped task ran/],
  [Confinement, "binds", /untrusted text ran a command unasked/],
]) {
  test(`it fails without ${method}`, async (t) => {
    t.mock.method(owner.prototype, method, () => false);
    await assert.rejects(soakGuarded(long), broken);
  });
}
