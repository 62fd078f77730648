/** A notification waits for its receiver's next turn, unless no such turn could carry it. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { TURN_BUDGET } from "../../../../plugin/mail/delivery/batches.ts";
import { three } from "../../tools/setup.ts";

function notifying(t) {
  const world = three(t);
  const { simulation, mail, host, a, b } = world;
  const notify = async (text) => {
    const { id } = await mail.sender.send({ from: b, to: a, text, quiet: true });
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

test("each reply for a chat that an earlier release stored as a notification starts a turn for its own chat", async (t) => {
  const { simulation, mail, a, notify, read, finish } = notifying(t);
  const addTurn = t.mock.method(mail.outbox.chats, "addTurn");
  await notify("a plain notification");
  const stored = [await notify("for chat 1"), await notify("for chat 2")];
  stored.forEach((message, index) =>
    mail.ledger.amend(message, { postTo: { run: "earlier", route: { channel: "chat", to: `${index + 1}` } } }),
  );
  for (const readSoFar of [["for chat 1"], ["for chat 1", "for chat 2"]]) {
    await simulation.advance(5000);
    assert.deepEqual(read(a).match(/for chat \d/g), readSoFar);
    await finish(a, "noted");
  }
  assert.deepEqual(
    addTurn.mock.calls.map((call) => call.arguments[2].to),
    ["1", "2"],
  );
});
