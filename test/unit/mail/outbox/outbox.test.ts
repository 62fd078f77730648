import assert from "node:assert/strict";
import { test } from "node:test";
import { three } from "../../tools/setup.ts";

test("a surface that fails waits longer each time, up to a limit, and delays no other", async (t) => {
  const { simulation, mail, host } = three(t);
  t.mock.method(host, "warn", () => {});
  const tries = { broken: [], sound: [] };
  const began = host.now();
  let isBroken = true;
  const note = (name) => tries[name].push((host.now() - began) / 1000);
  mail.outbox.addSurface("broken", () => note("broken") && isBroken && assert.fail("the channel is down"));
  mail.outbox.addSurface("sound", () => note("sound"));
  for (let second = 0; second < 48; second++) {
    isBroken = second < 40;
    mail.outbox.flush();
    await simulation.settled();
    await simulation.advance(1000);
  }
  assert.deepEqual(tries.broken, [0, 1, 3, 7, 15, 30, 45, 46, 47]);
  assert.equal(tries.sound.length, 48);
});

test("a post that fails keeps no later one from its chat, and is made once the channel is back", async (t) => {
  const { simulation, mail, host, a } = three(t);
  t.mock.method(host, "warn", () => {});
  for (const to of ["down", "up"]) mail.outbox.chats.addLine(to, a.id, { route: { channel: "chat", to } }, "hello");
  const posted = [];
  const postDue = (down) =>
    mail.outbox.postDue(async (_key, { to }) => (to === down ? assert.fail("no route") : posted.push(to)));
  await postDue("down");
  await postDue();
  assert.deepEqual(posted, ["up"]);
  await simulation.advance(1000);
  await postDue();
  assert.deepEqual([posted, mail.outbox.chats.due.all()], [["up", "down"], []]);
});
