/** Keeps the receiver's private notes out of a side session's prompts. */
import { LRUCache } from "lru-cache";
import type { OpenClawConfig } from "openclaw/plugin-sdk/config-contracts";
import type { OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";
import table from "../../../policies/confinement.json" with { type: "json" };
import { isSideKey } from "../../mail/confine/sides.ts";
import type { Peer } from "../../mail/sessions/directory.ts";
import { mayLeak } from "../../policy/confinement.ts";
import { isUntrusted, marksOfParty } from "../../policy/session.ts";
import { shared } from "../sdk/shared.ts";
import { running } from "../service/current-service.ts";

/** The confined sessions whose workspace files the plugin has been able to choose. */
const withoutNotes = shared("side sessions without notes", () => new LRUCache<string, true>({ max: 10_000 }));

export function registerNoteFilter(api: OpenClawPluginApi): void {
  api.registerHook(
    "agent:bootstrap",
    async ({ sessionKey, context }) => {
      if (!Array.isArray(context.bootstrapFiles)) return;
      const names = await workspaceFilesFor(sessionKey, context.agentId as string | undefined);
      if (!names) return;
      context.bootstrapFiles = (context.bootstrapFiles as { name: string }[]).filter(({ name }) =>
        names.includes(name),
      );
      withoutNotes.set(sessionKey, true);
    },
    { name: "peers-side-notes" },
  );
}

/**
 * Gives nothing for a session that is not confined. A confined one gets its agent's instructions only if it could pass
 * them neither to an untrusted sender nor to a tool that runs unasked.
 */
async function workspaceFilesFor(sessionKey: string, agentId?: string): Promise<string[] | undefined> {
  const service = running();
  const session = await service?.mail.background.attemptAsync("choosing workspace files", () =>
    service.directory.find(sessionKey, agentId),
  );
  if (!service || !session) return isSideKey(sessionKey) ? [] : undefined;
  const { confine, marks } = service.mail;
  if (!confine.sides.isConfined(session)) return undefined;
  const side = confine.sides.over(session);
  const names = [...marks.namesOf(session), ...(side?.cases.flatMap(({ from }) => marksOfParty(from)) ?? [])];
  return !side || mayLeak(side.terms) || isUntrusted(names) ? [] : table.workspaceFiles;
}

/** Whether a plugin puts memory notes into prompts, with no call. */
export function recallsNotes({ plugins: { entries, slots } = {} }: OpenClawConfig): boolean {
  return table.recallingPlugins.some((id) => entries?.[id]?.enabled === true || slots?.memory === id);
}

/** Whether the prompt of a confined session's turn may have private notes: from the workspace, or from a plugin. */
export function mayHaveNotes(config: OpenClawConfig, { key }: Peer): boolean {
  return recallsNotes(config) || !withoutNotes.has(key);
}
