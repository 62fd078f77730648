import assert from "node:assert/strict";
import { test } from "node:test";
import { StartLimiter } from "../../../../plugin/mail/delivery/start-limiter.ts";
import { simulate } from "../../tools/setup.ts";

test("two turns start at a time; the next goes when one is under way, or has taken too long", async (t) => {
  const { simulation, add, mail, host } = simulate(t);
  const taken = [];
  host.startTurn = async (session, request) => void taken.push({ session, request });
  host.trace = async () => "pending";
  const names = () => taken.map(({ session }) => session.name).join("");
  for (const name of "abcde") await mail.sender.send({ to: add(name), text: "hello" });
  await simulation.tick();
  assert.equal(names(), "ab");

  host.beginTurn(taken[0].session.id, taken[0].request);
  await simulation.settled();
  assert.equal(names(), "abc");
  await simulation.advance(3000);
  assert.equal(names(), "abcde");
});

test("a flood stands back for a person's turn, but not for long, and a single message never does", () => {
  const limiter = new StartLimiter();
  const start = (receiver, now) => limiter.allows(receiver, now) && (limiter.begin(receiver, now), true);
  limiter.notePerson("person", 0);
  assert.deepEqual([start("a", 0), start("b", 0), start("c", 0)], [true, true, false]);
  limiter.finish("a", 0);
  limiter.finish("b", 0);
  assert.equal(start("c", 300), false);
  assert.deepEqual(limiter.finish("person", 300), ["c"]);
  assert.deepEqual([start("c", 549), start("c", 550), start("d", 550)], [false, true, false]);
  limiter.finish("c", 600);

  limiter.notePerson("person", 700);
  assert.deepEqual([start("d", 2699), start("d", 2700)], [false, true]);
  limiter.finish("d", 2800);
  limiter.notePerson("person", 5000);
  assert.deepEqual([start("e", 5699), start("e", 5700)], [false, true]);
});

test("receivers that always have mail take turns, even if each asks again during the pause after its start", () => {
  const limiter = new StartLimiter();
  const started = [];
  const ask = (name, now) => limiter.allows(name, now) && (limiter.begin(name, now), started.push(name));
  limiter.notePerson("person", 0);
  limiter.finish("person", 0);
  for (const name of "abcdef") ask(name, 0);
  limiter.finish("a", 0);
  for (let now = 1000; started.length < 11; now += 1000) {
    const line = limiter.finish(started.at(-1), now);
    ask(started.at(-1), now + 10);
    for (const name of line) ask(name, now + 300);
  }
  assert.equal(started.join(""), "abcdefbcdef");
});
