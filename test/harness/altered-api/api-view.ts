import type { Json } from "../tool-surface.ts";
import { currentChanges, type Changes } from "./changes.ts";
import { laterReads } from "./later-reads.ts";

/** The `api` that the plugin is given. It follows the changes as they are at each access. */
export function viewOf(real: Json, name = "api"): Json {
  const get = (_target: object, key: string | symbol) =>
    typeof key === "string" ? memberOf(real, name, key, currentChanges()) : real[key];
  return new Proxy({}, { get, has: (target, key) => get(target, key) !== undefined });
}

function memberOf(real: Json, parent: string, key: string, changes: Changes): unknown {
  const { without = [], throwing = [], ignored = [], version } = changes;
  const name = `${parent}.${key}`;
  if (without.includes(name)) return undefined;
  if (throwing.includes(name)) return refuse;
  if (ignored.includes(name)) return () => undefined;
  if (name === "api.runtime.version" && version) return version;
  if (name === "api.on") {
    // Under a name that it does not know, the gateway treats the hook as it would any that it had dropped.
    return (hook: string, ...rest: unknown[]) => real.on(without.includes(`hook:${hook}`) ? "gone" : hook, ...rest);
  }
  const added: Json = changes.laterReads ? laterReads[parent]?.(real) : undefined;
  const value = added?.[key] ?? real[key];
  if (typeof value === "function") return value.bind(real);
  return value && typeof value === "object" && name.startsWith("api.runtime") ? viewOf(value, name) : value;
}

function refuse(): never {
  throw new Error("The gateway refused the call");
}
