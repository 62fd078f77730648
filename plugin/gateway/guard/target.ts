/** The session that a native tool's argument names. The call is then pinned to it, so the gateway cannot pick another. */
import type { Peer } from "../../mail/sessions/directory.ts";
import type { Call } from "./call.ts";

/** The gateway reads each of these client names as meaning the calling session. */
const CURRENT = /^(current|cli|webchat-ui|openclaw-(tui|control-ui|macos|ios|android))$/i;

export function meansCaller(spelling: string): boolean {
  return CURRENT.test(spelling);
}

/** By key, alias or session id. */
export async function sessionNamed(
  { service: { directory }, caller }: Pick<Call, "service" | "caller">,
  spelling: string,
): Promise<Peer | undefined> {
  if (meansCaller(spelling)) return caller;
  const byKey = await directory.find(spelling, caller.agent);
  return byKey ?? (await directory.all()).find(({ sessionId }) => sessionId === spelling);
}

/** Agents share the key `global`, so there only the session's id says which is meant. */
export function pinOf({ id, key, sessionId }: Peer): string {
  return key === id ? key : (sessionId ?? key);
}
