/** Native sends, in the cases that a real gateway is hard to bring about. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { judgeArrival } from "../../plugin/mail/native-replies.ts";
import { send } from "../../plugin/mail/send.ts";
import { simulate } from "./tools-setup.ts";

test("a turn whose message went unnoticed in its prompt is borrowed all the same, or does not run", (t) => {
  const { mail, add } = simulate(t);
  const [from, to] = [add("a"), add("b")];
  const message = mail.store.messages.get(send(mail, { from, to, text: "hello", handOff: () => true }).id);
  const turn = mail.turns.enter(to.id, "run");
  const judge = () => judgeArrival(mail, turn, { from, to, text: "hello" }, [message]);

  const locked = t.mock.method(mail.store.messages, "update", () => assert.fail("the store is locked"));
  assert.throws(judge, /locked/);
  locked.mock.restore();
  assert.deepEqual([judge().status, judge().status], ["handed-off", "handed-off"]);
  assert.deepEqual([turn.borrowed, turn.causes.map(({ id }) => id)], [true, [message.id]]);
});
