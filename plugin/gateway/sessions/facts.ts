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
