import assert from "node:assert/strict";
import { test } from "node:test";
import { openContext } from "../setup.ts";

test("the list tells the caller's name, whom it can reach, folders and failed runs", async (t) => {
  const { run, chat, add, desk, web } = openContext(t);
  add("far", "guarded", { agent: "dev", root: "/elsewhere", lastRun: { status: "timeout" } });
  add("calm");
  desk.here = web.id;
  const { self, sessions } = await run("list");
  assert.equal(self, "web");
  assert.deepEqual(
    sessions.map(({ name, reach, folder, lastRun }) => [name, reach, folder, lastRun]),
    [
      ["web", "self", "/project", undefined],
      ["ops", "held", "/project", undefined],
      ["dev/far", "unreachable", "/elsewhere", "timeout"],
      ["calm", "delivered", "/project", undefined],
    ],
  );
  assert.match(await chat("list"), /You are web\.[^]*if approved[^]*idle \(timeout\)[^]*\/elsewhere/);
});

test("outside a chat there is a caller only with from", async (t) => {
  const { run, desk } = openContext(t);
  desk.here = undefined;
  const seenBy = async (params) => {
    const { self, sessions } = await run("list", params);
    return [self, ...sessions.map(({ reach }) => reach)];
  };
  assert.deepEqual(await seenBy({}), [undefined, undefined, undefined]);
  assert.deepEqual(await seenBy({ from: "web" }), ["web", "self", "held"]);
  await assert.rejects(run("list", { from: "nobody" }), /no session answers/);
});
