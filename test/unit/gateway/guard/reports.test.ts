/** Under the recommended preset, text that reaches a session outside plain mail confines the turn that reads it. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { followBackground, followWake } from "../../../../plugin/gateway/guard/call-results.ts";
import { followJobResults } from "../../../../plugin/gateway/guard/job-results.ts";
import { followReports } from "../../../../plugin/gateway/guard/reports.ts";
import { addressOf } from "../../../../plugin/mail/sessions/names.ts";
import { Team } from "../../../harness/team.ts";

for (const [when, key, between] of [
  ["in the turn that spawned it", "subagent:a", () => {}],
  ["though the sub-agent is visible", "dashboard:a", () => {}],
  ["in a later turn that the gateway may steer it into", "subagent:a", (team) => team.again(team.main)],
]) {
  test(`another agent's report confines its reader ${when}`, async () => {
    using team = new Team();
    followReports(team);
    team.turn(team.main);
    const child = team.spawn(team.main, { agent: "research", key: `agent:research:${key}` });
    await team.use(child, "web_fetch");
    await between(team);
    assert.equal(await team.runs(team.main), "passes");
    await team.finish(child);
    assert.equal(await team.runs(team.main), "asks");
    await team.again(team.main);
    assert.equal(await team.runs(team.main), "passes", "in its person's next request");
  });
}

test("so does reading that sub-agent's history before it has reported", async () => {
  using team = new Team();
  team.turn(team.main);
  const child = team.spawn(team.main, { agent: "research" });
  await team.use(child, "web_fetch");
  await team.use(team.main, "sessions_history", { sessionKey: child.key });
  assert.equal(await team.runs(team.main), "asks");
});

for (const [mode, expected] of [
  ["read-only", "asks"],
  ["full", "passes"],
]) {
  test(`after the result of a ${mode} job that read a page, the next turn's command ${expected}`, async () => {
    using team = new Team();
    followJobResults(team);
    const [main, job] = [team.session({ key: "agent:main:main" }), team.session({ key: "agent:main:cron:j1", mode })];
    team.jobs.set("j1", { delivery: { mode: "announce" } });
    team.turn(job, "job");
    await team.use(job, "web_fetch");
    await team.finish(job);
    for (const status of [expected, "passes"]) {
      await team.again(main);
      team.mail.confine.bonds.turnStarts(addressOf(await team.directory.get(main.key)));
      assert.equal(await team.runs(main), status);
    }
  });
}

for (const [what, by, before] of [
  ["that has just read a page", "owner", (team) => team.use(team.main, "web_fetch")],
  ["of a stranger's", "stranger", () => {}],
]) {
  test(`a task ${what} confines an earlier sub-agent in another agent that it writes to`, async () => {
    using team = new Team();
    team.turn(team.main);
    const child = team.spawn(team.main, { agent: "ops" });
    await team.finish(child);
    await team.again(team.main, by);
    await before(team);
    assert.equal(await team.runs(await team.send(team.main, child)), "asks");
  });
}

test("a page stays fresh in the turn that a background command wakes", async () => {
  using team = new Team();
  const { main, mail, simulation } = team;
  team.turn(main);
  await team.use(main, "web_fetch");
  const running = { status: "running", sessionId: "abcdefgh", pid: 5 };
  simulation.host.inTurn(main.key, (run) => followBackground(mail, run, "exec", {}, running));
  await team.again(main, "job");
  simulation.host.inTurn(main.key, (run) => followWake(mail, run, "command", "An async command abcdefgh"));
  assert.equal(await team.runs(await team.send(main, team.ops)), "asks");
});

test("an answer from a guest's turn confines its asker, even if that turn has a shell", async () => {
  using team = new Team();
  const { main, simulation } = team;
  const group = team.session({ agent: "ops", key: "agent:ops:telegram:group:-1" });
  team.turn(group, "stranger");
  team.mail.marks.addStranger(await team.directory.get(group.key), "heard from a guest");
  team.turn(main);
  await team.send(main, group, { wantsReply: true });
  await simulation.host.showToolResult(group.key, "done");
  await team.send(group, main);
  await simulation.host.showToolResult(main.key, "done");
  assert.equal(await team.runs(main), "asks");
});

test("a session that once read a page still hears its own script, and asks before it acts on that", async () => {
  using team = new Team();
  team.turn(team.main);
  await team.use(team.main, "web_fetch");
  await team.finish(team.main);
  const to = await team.directory.get(team.main.key);
  assert.equal((await team.mail.sender.send({ to, text: "built", ownChild: true })).inPlace, true);
  await team.simulation.tick();
  assert.equal(await team.runs(team.main), "asks");
});
