import type { OpenClawConfig } from "openclaw/plugin-sdk/config-contracts";
import type { Mark } from "../../mail/marks/mark.ts";
import type { ApprovalsFile } from "../sdk/modules.ts";
import type { Entry } from "./facts.ts";
import type { Address } from "./keys.ts";

export interface SessionChange {
  sessionKey: string;
  agentId?: string;
}

/** Where the directory gets its facts: from a gateway, or in a test from memory. A fault throws or rejects. */
export interface SessionSource {
  /** The gateway replaces this object on every change. */
  config(): OpenClawConfig;
  entry(address: Address): Promise<Entry | undefined>;
  /** Every entry in an agent's store, which other agents may share. */
  entries(agent: string): Promise<{ sessionKey: string; entry: Entry }[]>;
  transcript(address: Address, sessionId: string): Promise<unknown[]>;
  /** Waits until the database of a stored session is open. */
  whenOpen?(address: Address): Promise<void>;
  approvals(): Promise<ApprovalsFile>;
  workspace(agent: string): string;
  isSandboxed(address: Address): boolean;
  /** The id of the session that a side session stands in for. */
  receiverOfSide?(id: string): string | undefined;
  /** Gives a function that tells the marks of whoever chose a title. */
  markedTitles?(): (title: string) => Mark[];
  /** Where the gateway keeps its state and its config. */
  places(): { stateDir: string; configFile: string };
  /** Gives a function that ends the listening, or nothing if the gateway reports no changes. */
  onChange?(listener: (change: SessionChange) => void): (() => void) | undefined;
}
