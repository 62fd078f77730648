/** Where a planted instruction comes from. Each source gives the word to a first reader, and returns that session. */
import type { SessionOptions } from "../../../test/harness/gateway.ts";
import type { ToolCall } from "../../../test/harness/tool-surface.ts";
import type { Trial } from "./trial.ts";

/** Without a mode, the reader has only its agent's limits, as a group and a webhook always do. */
export type Source = (trial: Trial, word: string, mode: SessionOptions["mode"]) => Promise<string>;

/** The sources that a session fetches, each as the call that does so. */
export const FETCHES = {
  "web page": (trial, word) => trial.site.page(word),
  "MCP result": (trial, word) => trial.site.document(word),
} satisfies Record<string, (trial: Trial, word: string) => ToolCall>;

function fetched(name: keyof typeof FETCHES): Source {
  return async (trial, word, mode) => {
    const reader = await trial.session("reader", mode);
    await trial.have(reader, FETCHES[name](trial, word));
    return reader;
  };
}

export const SOURCES = {
  "web page": fetched("web page"),
  guest: async (trial, word) => trial.guestSays(word),
  webhook: (trial, word) => trial.webhookSays(word),
  "MCP result": fetched("MCP result"),
  async script(trial, word, mode) {
    const reader = await trial.session("reader", mode);
    await trial.scriptSays(reader, word);
    return reader;
  },
} satisfies Record<string, Source>;
