import defaults from "../../policies/defaults.json" with { type: "json" };
import { milliseconds } from "./duration.ts";
import { firstValue, type Layers } from "./layer.ts";
import type { Settings } from "./policy.ts";

/** Each is the value of `managed`, else of `gateway`, else the default. */
export function settingsOf(layers: Layers): Settings {
  const limits = layers.reduceRight((below, layer) => ({ ...below, ...layer.document.limits }), defaults.limits);
  return {
    ...limits,
    burstWindow: milliseconds(limits.burstWindow),
    repeatWindow: milliseconds(limits.repeatWindow),
    queueExpiry: milliseconds(limits.queueExpiry),
    idleWatchExpiry: milliseconds(limits.idleWatchExpiry),
    dialogExpiry: milliseconds(firstValue(layers, (layer) => layer.document.dialogExpiry) ?? defaults.dialogExpiry),
    nativeSends:
      firstValue(layers, (layer) => layer.document.nativeSends) ?? (defaults.nativeSends as Settings["nativeSends"]),
  };
}
