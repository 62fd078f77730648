import type { OpenClawConfig } from "openclaw/plugin-sdk/config-contracts";
import type { SessionEntry } from "openclaw/plugin-sdk/session-store-runtime";
import type { Address } from "./keys.ts";

/** What the gateway has stored of a session. One that has had no turn has little or nothing. */
export type Entry = Partial<SessionEntry>;

/** A session as the gateway describes it. */
export interface Facts extends Address {
  config: OpenClawConfig;
  entry: Entry;
}

/** Remembers answers for as long as a config lives. The gateway replaces its config object on every change. */
export function perConfig<T>(): (config: OpenClawConfig, question: string, answer: () => T) => T {
  const memories = new WeakMap<OpenClawConfig, Map<string, T>>();
  return (config, question, answer) => {
    const memory = memories.get(config) ?? new Map<string, T>();
    memories.set(config, memory);
    if (!memory.has(question)) memory.set(question, answer());
    return memory.get(question) as T;
  };
}
