/** Where tools and hooks find the service, which runs in another copy of the plugin. */
import { setTimeout as sleep } from "node:timers/promises";
import { allGaps } from "./gaps.ts";
import type { Service } from "./service.ts";
import { shared } from "./shared.ts";

const slot = shared<{ service?: Service; stoppedAt?: number }>("service", () => ({}));

/** A config reload leaves a short gap between one service and the next. */
const RELOAD_WAIT_MS = 5000;

export function running(): Service | undefined {
  return slot.service;
}

export function setRunning(service: Service | undefined): void {
  slot.service = service;
  if (!service) slot.stoppedAt = performance.now();
}

/** Whether the service stopped so lately that the next one is worth waiting for. */
export function isReloading(): boolean {
  return performance.now() - (slot.stoppedAt ?? -Infinity) < RELOAD_WAIT_MS;
}

/** For a call that cannot go on without the service. */
export async function whenRunning(): Promise<Service> {
  for (let waited = 0; waited < RELOAD_WAIT_MS; waited += 100) {
    const service = running();
    if (service) return service;
    await sleep(100);
  }
  const why = allGaps()[0]?.text ?? "it runs only inside a gateway, whose log says why it did not start";
  throw new Error(`the peers service is not running; ${why}`);
}
