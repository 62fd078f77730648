import { readFileSync } from "node:fs";
import path from "node:path";

/** How the API that the plugin sees differs from the gateway's own. */
export interface Changes {
  /**
   * What is gone: a subpath (`plugin-sdk/routing`), an export (`plugin-sdk/routing#normalizeAgentId`), a member
   * (`api.runtime.tasks`) or a hook (`hook:before_agent_run`).
   */
  without?: string[];
  /** Members of `api` that throw when they are called, such as `api.registerTool`. */
  throwing?: string[];
  /** Members of `api` that do nothing and say nothing, as when the gateway turns a registration down. */
  ignored?: string[];
  /** Adds the reads of later releases. */
  laterReads?: boolean;
  /** Each asynchronous read posts itself to this URL once it has its answer, and resolves only after the response. */
  readsUrl?: string;
  /** What `api.runtime.version` says. */
  version?: string;
}

export const CHANGES_FILE = "changes.json";

/** For the preload, which is bundled into the folder that holds the file. */
export function currentChanges(): Changes {
  return JSON.parse(readFileSync(path.join(import.meta.dirname, CHANGES_FILE), "utf8"));
}
