/** That a real gateway reports each kind of change on which the index of a long list of sessions depends. */
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { MIN_INDEXED } from "../../plugin/gateway/sessions/session-index.ts";
import { startProbed } from "../../scripts/bench/gateways.ts";
import { reaches } from "../harness/mailroom.ts";

const gateway = await startProbed({ plugin: true, sessions: MIN_INDEXED });
after(() => gateway.stop());
const caller = await gateway.session({ mode: "read-only" });
const rowsWith = async (search) => (await gateway.call(caller, "peers_list", { search })).sessions;
const namesWith = async (search) => (await rowsWith(search)).map(({ name }) => name);

test("a session that came with no event is not in the index, and still gets its mail", async () => {
  assert.deepEqual(await namesWith("Session 499"), ["Session 499"]);
  await gateway.rpc("bench.addSessions", { labels: ["unannounced"] });
  assert.deepEqual(await namesWith("unannounced"), []);
  const { status, to } = await gateway.call(caller, "peers_send", { to: "unannounced", message: "hi" });
  assert.deepEqual([status, to], ["held", "unannounced"]);
});

test("the next list shows that a session was created, renamed, given another mode, archived or deleted", async () => {
  const { key, sessionId } = await gateway.session({ name: "moving first", mode: "full" });
  assert.deepEqual(await namesWith("moving"), ["moving first"]);
  await gateway.rpc("sessions.patch", { key, label: "moving second", permissionMode: "read-only" });
  const [{ name, send }] = await rowsWith("moving");
  assert.deepEqual([name, send.status], ["moving second", "queued"]);
  await reaches(gateway, await gateway.call(caller, "peers_send", { to: name, message: "hi" }), "delivered");
  await gateway.idle(key);
  await gateway.rpc("sessions.patch", { key, archived: true, expectedSessionId: sessionId });
  assert.deepEqual(await namesWith("moving"), []);

  const doomed = await gateway.session({ name: "doomed" });
  assert.deepEqual(await namesWith("doomed"), ["doomed"]);
  await gateway.rpc("sessions.delete", { key: doomed.key });
  assert.deepEqual(await namesWith("doomed"), []);
});

test("a sub-agent, and a session that a first turn made, are listed", async () => {
  await gateway.turn("agent:main:by-a-turn", "Hello");
  assert.equal((await rowsWith("by-a-turn")).length, 1);
  const { childSessionKey } = await gateway.call(caller, "sessions_spawn", { task: "SAY done" });
  assert.equal((await rowsWith(childSessionKey))[0].relation, "child");
});
