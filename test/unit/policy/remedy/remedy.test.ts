/** The advice of `/peers explain` where a mark is in the way. Each piece is followed. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { applyEdit } from "../../../../plugin/policy/remedy/edit.ts";
import { openContext } from "../../operator/setup.ts";

function open(t, policy) {
  const desk = openContext(t, { gateway: () => policy });
  const explain = (from, to) => desk.run("explain", { from: from.id, to: to.id });
  /** Types the commands that the sentence gives, and makes its edits of the policy. */
  async function follow({ changes, remedy }) {
    for (const [, line] of changes.at(-1).matchAll(/run \/peers (.+?)(?:; and|\. It is)/g)) await desk.chat(line);
    policy = remedy.edits.filter(({ layer }) => layer === "gateway").reduce(applyEdit, policy);
    desk.simulation.mail.refreshPolicy();
  }
  return {
    ...desk,
    explain,
    follow,
    mark: (session, name) => desk.simulation.mail.marks.addSource(session, [name], "read a page"),
  };
}

test("a pair that is confined only for a mark is told to clear that mark and no other", async (t) => {
  const { add, web, explain, follow, mark } = open(t, { extends: "preset:recommended" });
  const desk = add("desk");
  for (const name of ["payroll", "untrusted", "seen"]) mark(web, name);
  const before = await explain(web, desk);
  assert.equal(before.outcome, "confined");
  assert.equal(
    before.changes.at(-1),
    `To get it through: run /peers marks clear ${web.key} --mark untrusted. It is then delivered.`,
  );
  await follow(before);
  assert.equal((await explain(web, desk)).outcome, "delivered");
});

test("a group's mark cannot be cleared, so the advice is the receiver's own setting, with its cost", async (t) => {
  const { add, web, explain, follow } = open(t, { extends: "preset:recommended" });
  const club = add("club", "guarded", { kind: "group" });
  const before = await explain(club, web);
  assert.equal(before.outcome, "confined");
  assert.match(before.changes.at(-1), /^To get it through: run \/peers inbound accept agent:main:web\..*every sender/);
  await follow(before);
  assert.equal((await explain(club, web)).outcome, "delivered");
});

for (const [inbound, outcome] of Object.entries({ refuse: "refused", hold: "held" })) {
  test(`mail that a departure rule has ${outcome} is told how to leave`, async (t) => {
    const rules = [{ id: "stays", from: { mark: "untrusted" }, to: { gateway: "*" }, inbound }];
    const { add, web, explain, follow, mark } = open(t, {
      reach: "all",
      rules,
      isolatePeerMachines: inbound === "hold",
    });
    const far = add("far", "guarded", { id: "agent:main:far@laptop", gateway: "laptop" });
    const club = add("club", "guarded", { kind: "group" });
    mark(web, "untrusted");
    for (const [from, advice] of [
      [web, /marks clear/],
      [club, /remove the rule stays/],
    ]) {
      const before = await explain(from, far);
      assert.equal(before.outcome, outcome);
      assert.match(before.changes.at(-1), advice);
      await follow(before);
      assert.equal((await explain(from, far)).outcome, "forwarded");
    }
  });
}
