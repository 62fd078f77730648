/** Real gateways that differ only in the plugin. Two are shared by the benchmarks that need them. */
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { startGateway, type Gateway } from "../../test/harness/gateway.ts";
import { packedPlugin } from "../../test/harness/packed-plugin.ts";
import { buildProbe } from "../../test/harness/probe.ts";

export interface Gateways {
  bare: Gateway;
  plugged: Gateway;
}

let shared: Gateways | undefined;

export async function gateways(): Promise<Gateways> {
  if (shared) return shared;
  const [bare, plugged] = await Promise.all([startProbed({ plugin: false }), startProbed({ plugin: true })]);
  return (shared = { bare, plugged });
}

export async function stopGateways(): Promise<void> {
  await Promise.all(Object.values(shared ?? {}).map((gateway) => gateway.stop()));
  shared = undefined;
}

/** Starts a gateway with probe.ts, and with at least this many sessions. */
export async function startProbed({ plugin, sessions }: { plugin: boolean; sessions?: number }): Promise<Gateway> {
  const probe = buildProbe(join(import.meta.dirname, "probe.ts"), {});
  const plugins = plugin
    ? { allow: ["peers", "probe"], load: { paths: [packedPlugin().folder, probe] } }
    : { allow: ["probe"], load: { paths: [probe] } };
  const gateway = await startGateway({
    plugin: plugin && {},
    policy: { reach: "all", limits: { maxBurst: 1000 } },
    config: { plugins, session: { maintenance: { maxEntries: 20_000 } } },
  });
  if (sessions) await fill(gateway, sessions);
  // A gateway loads much of itself in its first turn.
  await gateway.turn(await gateway.session(), "Hello");
  return gateway;
}

async function fill(gateway: Gateway, size: number): Promise<void> {
  await gateway.rpc("bench.addSessions", { labels: Array.from({ length: size }, (_, n) => `Session ${n}`) });
  // Thousands of sessions made at once keep a gateway busy for minutes, as sessions that it starts with do not.
  await gateway.kill();
  await gateway.restart();
  await gateway.rpc("sessions.list", { limit: 1 });
}

/** The milliseconds of CPU time that a gateway's process uses, on all its threads, during some work. */
export async function cpuDuring(gateway: Gateway, work: () => Promise<unknown>): Promise<number> {
  const before: number = await gateway.rpc("bench.cpu");
  await work();
  return (await gateway.rpc("bench.cpu")) - before;
}

/** Waits until no session has a turn, and the model has not been called for this long. */
export async function quiet(gateway: Gateway, ms: number): Promise<void> {
  for (;;) {
    const calls = gateway.model.log.length;
    await sleep(ms);
    if (gateway.model.log.length > calls) continue;
    const { sessions } = await gateway.rpc("sessions.list", { limit: 10 });
    const busy = sessions.some(({ hasActiveRun }: { hasActiveRun?: boolean }) => hasActiveRun);
    if (!busy && gateway.model.log.length === calls) return;
  }
}
