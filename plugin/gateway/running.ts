/**
 * The gateway loads this plugin several times, each in a fresh copy of the module: the service runs in one copy, and
 * tools and hooks in others. They meet here.
 */
import { setTimeout as sleep } from "node:timers/promises";
import type { Service } from "./service.ts";

const SLOT = Symbol.for("openclaw-peers.service");
const shared = globalThis as { [SLOT]?: Service };

/** A config reload leaves a short gap between one service and the next. */
const RELOAD_WAIT_MS = 5000;

export function running(): Service | undefined {
  return shared[SLOT];
}

export function setRunning(service: Service | undefined): void {
  shared[SLOT] = service;
}

/** For a call that cannot go on without the service. */
export async function whenRunning(): Promise<Service> {
  for (let waited = 0; waited < RELOAD_WAIT_MS; waited += 100) {
    const service = running();
    if (service) return service;
    await sleep(100);
  }
  throw new Error(
    "the peers service is not running; it runs only inside a gateway, whose log says why it did not start",
  );
}
