import type { SideRequest } from "../../mail/host.ts";
import type { Peer } from "../../mail/sessions/directory.ts";
import type { Connection } from "../sdk/connection.ts";
import type { GatewayDirectory } from "./directory.ts";
import { NEVER_RESUMED } from "./side-storage.ts";

/** Has the gateway make a side session, and checks that it is like its receiver. */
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
    ...(root !== directory.sessionFromKey({ agent: agentId, key }).root && { cwd: root }),
    ...(copy && { fork: true, forkFrom: "last-completed" }),
  });
  // A search by the provider is no tool call, so nobody could be asked about it.
  if (directory.searchesUnseen(receiver)) {
    const toolOverrides = { ...(await directory.toolOverridesOf(key)), webSearch: false };
    await admin.request("sessions.patch", { key, agentId, toolOverrides });
  }
  const side = await directory.get(key);
  const isAlike = side?.root === root && side?.powers.mode === powers.mode && !side?.powers.opaque;
  if (!isAlike || (powers.sandboxed && !side?.powers.sandboxed))
    throw new Error("the gateway did not give it the receiver's mode, sandbox and folder");
}
