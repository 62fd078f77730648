/** Two real gateways that differ only in the plugin, shared by the benchmarks that need them. */
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { startGateway, type Gateway } from "../../test/harness/gateway.ts";
import { packedPlugin } from "../../test/harness/packed-plugin.ts";
import { throwawayFolder } from "../../test/harness/throwaway.ts";

export interface Gateways {
  bare: Gateway;
  /** Has the plugin, inside probe.js. */
  plugged: Gateway;
}

let shared: Gateways | undefined;

export async function gateways(): Promise<Gateways> {
  if (shared) return shared;
  const config = { plugins: { load: { paths: [probedPlugin()] } }, session: { maintenance: { maxEntries: 20_000 } } };
  const [bare, plugged] = await Promise.all([
    startGateway({ plugin: false }),
    startGateway({ config, policy: { limits: { maxBurst: 1000 } } }),
  ]);
  shared = { bare, plugged };
  // A gateway loads much of itself in its first turn.
  await Promise.all([bare, plugged].map(async (gateway) => gateway.turn(await gateway.session(), "Hello")));
  return shared;
}

export async function stopGateways(): Promise<void> {
  await Promise.all(Object.values(shared ?? {}).map((gateway) => gateway.stop()));
  shared = undefined;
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

function probedPlugin(): string {
  const folder = throwawayFolder();
  cpSync(packedPlugin().folder, folder, { recursive: true });
  cpSync(join(import.meta.dirname, "probe.js"), join(folder, "probe.js"));
  const manifest = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  manifest.openclaw.extensions = ["./probe.js"];
  writeFileSync(join(folder, "package.json"), JSON.stringify(manifest));
  return folder;
}
