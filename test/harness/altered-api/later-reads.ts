/** The reads of later releases, with their signatures, made from the pinned release's synchronous ones. */
import { once } from "node:events";
import { request } from "node:http";
import { setImmediate as nextTurn } from "node:timers/promises";
import type { Json } from "../tool-surface.ts";
import { currentChanges } from "./changes.ts";

const SNAPSHOT_FIELDS = ["sessionDiffBaseline", "skillsSnapshot", "systemPromptReport"];

/** By the subpath or member that gains them. Each function takes that module or member as it really is. */
export const laterReads: Record<string, (real: Json) => object> = {
  "api.runtime.agent.session": sessionReads,
  "plugin-sdk/session-store-runtime": (real) => ({
    ...sessionReads(real),
    loadTranscriptEvents: (params: Json) => later("transcript", params, () => real.loadTranscriptEventsSync(params)),
  }),
  "plugin-sdk/exec-approvals-runtime": (real) => ({
    readExecApprovalsSnapshotAsync: () => later("approvals", {}, () => real.readExecApprovalsSnapshot()),
  }),
  "plugin-sdk/runtime-config-snapshot": (real) => ({ readRuntimeConfig: () => real.getRuntimeConfig() }),
};

function sessionReads(real: Json): object {
  return {
    getSessionEntryAsync: (params: Json) => later("entry", params, () => real.getSessionEntry(params)),
    listSessionEntriesAsync: ({ agentId, storePath, env }: Json) =>
      later("list", { agentId }, () => {
        if (!agentId) throw new Error("listSessionEntriesAsync needs an agentId");
        return real.listSessionEntries({ agentId, storePath, env, readOnly: true }).map(metadataOf);
      }),
  };
}

function metadataOf({ sessionKey, entry }: Json): object {
  const metadata = Object.entries(entry).filter(([field]) => !SNAPSHOT_FIELDS.includes(field));
  return { sessionKey, entry: Object.fromEntries(metadata) };
}

/** Reads on a later turn of the event loop and answers on yet another, as a worker thread would. */
async function later(kind: string, { agentId, sessionKey }: Json, read: () => unknown): Promise<unknown> {
  await nextTurn();
  const answer = structuredClone(read());
  const { readsUrl } = currentChanges();
  if (readsUrl) {
    const post = request(readsUrl, { method: "POST", agent: false });
    const [response] = await once(post.end(JSON.stringify({ kind, agentId, sessionKey })), "response");
    response.resume();
  }
  await nextTurn();
  return answer;
}
