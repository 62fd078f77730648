import defaults from "../../policies/defaults.json" with { type: "json" };
import { milliseconds } from "./duration.ts";
import { firstValue, type AgentValues, type Layers } from "./layer.ts";
import type { Announce, Settings, Threads } from "./policy.ts";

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
    remember: firstValue(layers, (layer) => layer.document.remember) ?? true,
    nativeSends:
      firstValue(layers, (layer) => layer.document.nativeSends) ?? (defaults.nativeSends as Settings["nativeSends"]),
  };
}

export function announceOf(layers: Layers, agent: string): Announce {
  return agentSetting(layers, agent, "announce", ["never", "answers", "all"]);
}

export function threadsOf(layers: Layers, agent: string): Threads {
  return agentSetting(layers, agent, "threads", ["refuse", "allow"]);
}

/** The value of `managed`, else of `gateway`, else the default, unless `project` or `local` has a stricter one. */
function agentSetting<Key extends "announce" | "threads", Value extends AgentValues[Key]>(
  layers: Layers,
  agent: string,
  key: Key,
  strictestFirst: [Value, ...Value[]],
): Value {
  const trusted = firstValue(layers, (layer) => (layer.trusted ? layer.forAgent(agent)[key] : undefined));
  const untrusted = layers.filter((layer) => !layer.trusted).map((layer) => layer.forAgent(agent)[key]);
  const given = new Set<unknown>([trusted ?? defaults[key], ...untrusted]);
  return strictestFirst.find((value) => given.has(value)) ?? strictestFirst[0];
}
