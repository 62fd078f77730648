/** Makes and ends side sessions on the gateway, and keeps the receiver's private notes out of their prompts. */
import { LRUCache } from "lru-cache";
import type { OpenClawConfig } from "openclaw/plugin-sdk/config-contracts";
import type { OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";
import table from "../../policies/confinement.json" with { type: "json" };
import { isSideKey, MAX_SIDES } from "../mail/confine/sides.ts";
import type { SideRequest } from "../mail/host.ts";
import type { Peer } from "../mail/sessions/directory.ts";
import type { Connection } from "./connection.ts";
import type { GatewayDirectory } from "./directory/directory.ts";
import { shared } from "./shared.ts";
import { NEVER_RESUMED } from "./side-storage.ts";

/** The side sessions whose workspace files the plugin has been able to choose. */
const withoutNotes = shared("side sessions without notes", () => new LRUCache<string, true>({ max: MAX_SIDES.inAll }));

export function registerNoteFilter(api: OpenClawPluginApi): void {
  api.registerHook(
    "agent:bootstrap",
    ({ sessionKey, context }) => {
      if (!isSideKey(sessionKey) || !Array.isArray(context.bootstrapFiles)) return;
      const files = context.bootstrapFiles as { name: string }[];
      context.bootstrapFiles = files.filter(({ name }) => table.workspaceFiles.includes(name));
      withoutNotes.set(sessionKey, true);
    },
    { name: "peers-side-notes" },
  );
}

/** Whether the prompt of a side session's turn may have private notes: from the workspace, or from a plugin that recalls them. */
export function mayHaveNotes(config: OpenClawConfig, { key }: Peer): boolean {
  const { entries, slots } = config.plugins ?? {};
  const recalls = table.recallingPlugins.some((id) => entries?.[id]?.enabled === true || slots?.memory === id);
  return recalls || !withoutNotes.has(key);
}

export async function createSide(
  admin: Connection,
  directory: GatewayDirectory,
  receiver: Peer,
  { key, title, copy }: SideRequest,
): Promise<void> {
  const { agent: agentId, root, powers } = receiver;
  // A main session that has had no turn is not stored, and could not be a parent.
  if (!receiver.sessionId) await admin.request("sessions.create", { key: receiver.key, agentId });
  await admin.request("sessions.create", {
    key,
    agentId,
    displayName: title,
    // A session takes over its parent's model, and the tools that a person switched off there.
    parentSessionKey: receiver.key,
    permissionMode: powers.mode,
    ...NEVER_RESUMED,
    ...(root !== directory.sketch({ agent: agentId, key }).root && { cwd: root }),
    ...(copy && { fork: true, forkFrom: "last-completed" }),
  });
  const side = await directory.get(key);
  const isAlike = side?.root === root && side?.powers.mode === powers.mode && !side?.powers.opaque;
  if (!isAlike || (powers.sandboxed && !side?.powers.sandboxed))
    throw new Error("the gateway did not give it the receiver's mode, sandbox and folder");
}
