/** Only the plugin confines a side session, so the gateway must run no turn there while the plugin is absent. */
import { randomUUID } from "node:crypto";
import type { OpenClawConfig } from "openclaw/plugin-sdk/config-contracts";
import type { OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";
import type { SessionEntry } from "openclaw/plugin-sdk/session-store-runtime";
import { isSideKey } from "../../mail/confine/sides.ts";
import { messageOf } from "../../policy/document/diagnostic.ts";
import { sdk } from "../sdk/sdk.ts";
import type { Address } from "./keys.ts";
import { storeOf } from "./runtime.ts";

/** After a crash the gateway resumes the turns of sessions at depth 0, and of no others. */
export const NEVER_RESUMED = { spawnDepth: 1 };

/** For when the plugin stops. The gateway starts no turn in an archived session. */
export function archiveSides(api: OpenClawPluginApi): Promise<void> {
  const archivedBy = { type: "system", id: api.id } as const;
  return updateConfined(api, (entry) =>
    entry.archivedAt === undefined ? { ...entry, archivedAt: Date.now(), archiveReason: "manual", archivedBy } : null,
  );
}

/** For when it starts. A session that a person archived stays so, and one that an older release stored gets its depth. */
export function restoreSides(api: OpenClawPluginApi): Promise<void> {
  return updateConfined(api, (entry) => {
    const isOurs = entry.archivedBy?.type === "system" && entry.archivedBy.id === api.id;
    if (!isOurs && entry.spawnDepth) return null;
    const restored = isOurs && { archivedAt: undefined, archiveReason: undefined, archivedBy: undefined };
    return { ...entry, ...restored, ...(!entry.spawnDepth && NEVER_RESUMED) };
  });
}

/** Removes a side session with its transcript, which `sessions.delete` alone would keep as an archive. */
export async function eraseSide(config: OpenClawConfig, { agent, key }: Address): Promise<void> {
  await sdk.cleanupSessionLifecycleArtifacts?.({
    ...storeOf(config, agent),
    sessionKeySegmentPrefix: sdk.parseAgentSessionKey(key)!.rest,
    archiveRemovedEntryTranscripts: false,
    orphanTranscriptMinAgeMs: 0,
    // The call also removes any session's earlier transcript that has this text, so it is one that none has.
    transcriptContentMarker: randomUUID(),
  });
}

/** Replaces the entries of side sessions and of all that they spawned. A fault is logged, and the others go on. */
async function updateConfined(
  { runtime, logger }: OpenClawPluginApi,
  update: (entry: SessionEntry) => SessionEntry | null,
): Promise<void> {
  const config = runtime.config.current() as OpenClawConfig;
  const warn = (error: unknown): void => logger.warn(`peers: storing a side session failed: ${messageOf(error)}`);
  const sessions = new Map<string, { agent: string; entry: SessionEntry }>();
  for (const agent of sdk.listAgentIds(config)) {
    try {
      for (const { sessionKey, entry } of await sdk.listEntries({ ...storeOf(config, agent), readOnly: true }))
        sessions.set(sessionKey, { agent: sdk.parseAgentSessionKey(sessionKey)?.agentId ?? agent, entry });
    } catch (error) {
      warn(error);
    }
  }
  const children = Map.groupBy(sessions.keys(), (key) => sessions.get(key)!.entry.spawnedBy);
  const confined = new Set(sessions.keys().filter(isSideKey));
  for (const sessionKey of confined) {
    for (const child of children.get(sessionKey) ?? []) confined.add(child);
    const { agent, entry } = sessions.get(sessionKey)!;
    if (!update(entry)) continue;
    const options = { replaceEntry: true, preserveActivity: true, skipMaintenance: true };
    await sdk.patchSessionEntry?.({ ...storeOf(config, agent), sessionKey, update, ...options }).catch(warn);
  }
}
