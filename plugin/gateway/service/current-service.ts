/** Where tools and hooks find the service, which runs in another copy of the plugin. */
import { EventEmitter } from "node:events";
import { allGaps } from "../sdk/gaps.ts";
import { shared } from "../sdk/shared.ts";
import { waitFor } from "../sdk/wait.ts";
import type { Service } from "./service.ts";

interface Slot {
  service?: Service;
  stoppedAt?: number;
  /** Until the first start is over, it tells whether this process is a gateway, and so will start the service. */
  isDue?: () => Promise<boolean>;
}

const slot = shared<Slot>("service", () => ({}));
const changes = shared("service changes", () => new EventEmitter().setMaxListeners(0));

/** The gateway starts its channels and other plugins' services first. */
const START_WAIT_MS = 60_000;

/** A config reload leaves a short gap between one service and the next. */
const RELOAD_WAIT_MS = 5000;

export function running(): Service | undefined {
  return slot.service;
}

export function setRunning(service: Service | undefined): void {
  slot.service = service;
  slot.isDue = undefined;
  if (!service) slot.stoppedAt = performance.now();
  changes.emit("set");
  if (service) changes.emit("running");
}

/** The plugin is being registered. A command such as `openclaw agent --local` does that too, and starts no service. */
export function expectService(isGateway: () => Promise<boolean>): void {
  if (!slot.service && slot.stoppedAt === undefined) slot.isDue = isGateway;
}

/** Waits while the gateway has yet to start the service for the first time, and says whether that wait is over. */
export async function whenFirstStarted(): Promise<boolean> {
  if (!(await slot.isDue?.())) return true;
  if (slot.isDue) await waitFor(changes, "set", START_WAIT_MS);
  return !slot.isDue;
}

/** Whether the service stopped so lately that the next one is worth waiting for. */
export function isReloading(): boolean {
  return performance.now() - (slot.stoppedAt ?? -Infinity) < RELOAD_WAIT_MS;
}

/** For a call that cannot go on without the service. */
export async function whenRunning(): Promise<Service> {
  if (!slot.service) await waitFor(changes, "running", RELOAD_WAIT_MS);
  if (slot.service) return slot.service;
  const why = allGaps()[0]?.text ?? "it runs only inside a gateway, whose log says why it did not start";
  throw new Error(`the peers service is not running; ${why}`);
}
