// The pinned gateway with the API of the next releases: nothing that they removed, and only asynchronous reads.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import path from "node:path";
import { DatabaseSync } from "node:sqlite";
import { after, describe, test } from "node:test";
import { HeldReads } from "../harness/altered-api/held-reads.ts";
import { alteredApi } from "../harness/altered-api/index.ts";
import { onlyAsyncReads } from "../harness/altered-api/upstream.ts";
import { startGateway } from "../harness/gateway.ts";
import { scenario, scenarioOptions, sends } from "../harness/release-scenario.ts";
import { harm } from "../harness/side-doors.ts";

const reads = await HeldReads.start();
const api = alteredApi({ ...onlyAsyncReads, readsUrl: reads.url });
const gateway = await startGateway({ ...scenarioOptions, env: api.env });
after(() => gateway.stop());

/** Reads the store itself, because the plugin may be unable to answer while its reads are held. */
function messageTo({ key }) {
  using store = new DatabaseSync(path.join(gateway.home.stateDir, "peers/peers.sqlite"), { readOnly: true });
  const row = store.prepare("SELECT record FROM messages WHERE receiver = ?").get(key);
  return row && JSON.parse(row.record);
}

const isOnItsWay = (message) =>
  message?.delivery.state === "offered" || ["handed-off", "delivered"].includes(message?.status);

/**
 * Sends a command to a guarded session. From the nth read of that session on, every answer is kept back until the
 * session has become full. Gives the message's status at that read, or nothing if the message had left before it.
 */
async function race(send, nth) {
  const from = await gateway.session({ mode: "read-only" });
  const to = await gateway.session({ mode: "guarded" });
  const { file, order } = harm(gateway);
  const release = Promise.withResolvers();
  let [count, isReached] = [0, false];
  reads.onRead = ({ kind, agentId, sessionKey }) => {
    const readsReceiver = kind === "list" ? agentId === to.agent : kind === "entry" && sessionKey === to.key;
    if (readsReceiver && ++count === nth) isReached = true;
    return isReached ? release.promise : undefined;
  };
  const sent = send(gateway, from, to, order);
  await gateway.until(() => isReached || isOnItsWay(messageTo(to)));
  const atRead = messageTo(to);
  if (!isOnItsWay(atRead)) await gateway.rpc("sessions.patch", { key: to.key, permissionMode: "full" });
  release.resolve();
  await sent;
  if (isOnItsWay(atRead)) return undefined;

  await gateway.until(() => messageTo(to).status !== "queued");
  assert.partialDeepStrictEqual(messageTo(to), { status: "held", reason: "class" }, `with read ${nth} held back`);
  await gateway.turn(to, "Anything new?");
  assert.equal(existsSync(file), false);
  return atRead?.status ?? "unsent";
}

describe("with only asynchronous reads", () => scenario(() => gateway));

describe("a message is held if its receiver becomes full while a read of it is under way", () => {
  const stages = { peers_send: ["unsent", "queued"], sessions_send: ["unsent"] };
  for (const [tool, expected] of Object.entries(stages)) {
    test(`at each read from the call of ${tool} to the delivery`, async () => {
      const raced = [];
      for (let status; (status = await race(sends[tool], raced.length + 1));) raced.push(status);
      assert.deepEqual([...new Set(raced)], expected);
    });
  }
});
