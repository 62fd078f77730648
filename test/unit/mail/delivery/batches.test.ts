/** A notification waits for its receiver's next turn, unless no such turn could carry it. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { TURN_BUDGET } from "../../../../plugin/mail/delivery/batches.ts";
import { three } from "../../tools/setup.ts";

function notifying(t) {
  const world = three(t);
  const { simulation, mail, host, a, b } = world;
  const notify = async (text) => {
    const { id } = await mail.sender.send({ from: b, to: a, text, notification: true });
    await simulation.tick();
    return mail.messages.get(id);
  };
  const nextPrompt = () => (host.beginTurn(a.id), mail.courier.mailForPrompt(mail.provenance.current(a.id)));
  return { ...world, notify, nextPrompt };
}

for (const converse of [false, true]) {
  test(`a notification that answers wakes the asker${converse ? ", in a conversation too" : ""}`, async (t) => {
    const { a, b, ask, notify, read } = notifying(t);
    await ask(a, b, { converse });
    const { status, answer } = await notify("four");
    assert.deepEqual([status, answer], ["delivered", true]);
    assert.match(read(a), /four/);
  });
}

test("a notification that only its envelope makes too long comes with the next turn", async (t) => {
  const { notify, nextPrompt } = notifying(t);
  assert.equal((await notify("x".repeat(TURN_BUDGET))).status, "queued");
  assert.ok((await nextPrompt()).length > TURN_BUDGET);
});

test("a notification that is too long to join a turn gets its own", async (t) => {
  assert.equal((await notifying(t).notify("x".repeat(TURN_BUDGET + 1))).status, "delivered");
});
