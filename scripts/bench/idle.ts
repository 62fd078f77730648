/** What a gateway with many sessions does while nothing changes, with an idle watch open and `remote` on. */
import assert from "node:assert/strict";
import type { Profiler } from "node:inspector";
import { setTimeout as sleep } from "node:timers/promises";
import { remoteConfigs, startBroker } from "../../test/harness/broker.ts";
import type { Gateway, Session } from "../../test/harness/gateway.ts";
import { short, type Row } from "./figures.ts";
import { cpuDuring, type Gateways } from "./gateways.ts";

/** Each span is longer than a heartbeat to other gateways. */
const SPAN_MS = 32_000;

export async function benchIdle({ bare, plugged }: Gateways): Promise<Row> {
  const broker = await startBroker();
  const { here: remote } = remoteConfigs(broker, ["here", "there"]);
  await plugged.patchConfig({ plugins: { entries: { peers: { config: { remote } } } } });
  await plugged.until(async () => /"connected to/.test(JSON.stringify(await plugged.rpc("peers.status"))));
  const [watched] = await Promise.all([waitingForSubagent(plugged), waitingForSubagent(bare)]);
  const asker = await plugged.session();
  assert.equal((await plugged.call(asker, "peers_send", { to: watched.key, notifyWhenIdle: true })).watching, true);

  // A listing takes many of the profiler's samples, so none can hide. An operator's list shows that one is seen.
  const [control] = await Promise.all([listsWithin(plugged, 8000), sleep(2000).then(() => plugged.rpc("peers.list"))]);
  assert.ok(control, "the profile does not show a listing");
  const listed = await listsWithin(plugged, SPAN_MS);
  const share = async (gateway: Gateway): Promise<string> =>
    `${short((100 * (await cpuDuring(gateway, () => sleep(SPAN_MS)))) / SPAN_MS)}% of a core`;
  const [own, beside] = await Promise.all([share(plugged), share(bare)]);
  assert.equal(plugged.model.turns(asker).length, 1, "the watch has ended");
  await broker.kill();
  return {
    work: "The idle gateway, with 10,000 sessions, an idle watch and `remote`",
    plugin: own,
    beside: `no plugin ${beside}`,
    result: listed ? "lists its sessions" : "no listing",
    goal: "no listing",
    met: !listed,
  };
}

/** A session that has no turn, and whose sub-agent never ends. A watch on it must keep looking at the sessions below it. */
async function waitingForSubagent(gateway: Gateway): Promise<Session> {
  const session = await gateway.session();
  const asked = Promise.withResolvers<void>();
  const task = gateway.model.task(() => (asked.resolve(), new Promise(() => {})));
  await gateway.call(session, "sessions_spawn", { task });
  await asked.promise;
  return session;
}

async function listsWithin(gateway: Gateway, ms: number): Promise<boolean> {
  const { nodes }: Profiler.Profile = await gateway.rpc("bench.profile", { ms });
  return nodes.some(({ callFrame }) => callFrame.functionName === "listSessionEntries");
}
