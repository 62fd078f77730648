// A fixture shows every hold to a person at once, so the wait before that is tested here.
import assert from "node:assert/strict";
import { test } from "node:test";
import { peerOf } from "../../../../plugin/simulator/fixtures/cast.ts";
import { Simulation } from "../../../../plugin/simulator/simulation.ts";

const MINUTE = 60_000;

async function assertLasts(ms, kind, before) {
  using simulation = new Simulation();
  const to = peerOf("ops", { mode: "full", kind });
  simulation.host.directory.add(to);
  const { id } = await simulation.mail.sender.send({ to, text: "hello" });
  await before?.(simulation);
  await simulation.advance(ms - 1);
  assert.equal(simulation.mail.messages.get(id).status, "held");
  await simulation.advance(1);
  assert.equal(simulation.mail.messages.get(id).status, "expired");
}

test("a class hold that nobody has seen waits for queueExpiry", () => assertLasts(24 * 60 * MINUTE, "other"));

test("its clock starts when it is first listed", () =>
  assertLasts(4 * MINUTE, "other", async (simulation) => {
    await simulation.advance(60 * MINUTE);
    await simulation.mail.holds.list();
    await simulation.advance(MINUTE);
    await simulation.mail.holds.list();
  }));

for (const kind of ["cron", "hook"])
  test(`for a ${kind} session it starts at once`, () => assertLasts(5 * MINUTE, kind));
