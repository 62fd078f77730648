import assert from "node:assert/strict";
import { test } from "node:test";
import { simulate } from "./tools-setup.ts";

test("two turns start at a time; the next goes when one is under way, or has taken too long", async (t) => {
  const { simulation, add, mail, host } = simulate(t);
  const taken = [];
  host.startTurn = async (session, request) => void taken.push({ session, request });
  host.trace = async () => "pending";
  const names = () => taken.map(({ session }) => session.name).join("");
  for (const name of "abcde") await mail.scripts.post({ to: add(name), text: "hello" });
  await simulation.tick();
  assert.equal(names(), "ab");

  host.beginTurn(taken[0].session.id, taken[0].request);
  await simulation.settled();
  assert.equal(names(), "abc");
  await simulation.advance(3000);
  assert.equal(names(), "abcde");
});
