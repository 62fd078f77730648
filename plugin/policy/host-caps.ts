/** The gateway's own limits on who sees whom, in the gateway's meaning of each word. */
import { fold, matcher } from "./pattern.ts";
import type { HostSettings, Scope } from "./policy.ts";
import type { Session } from "./session.ts";

export function isBelow(target: Session, ancestor: Session): boolean {
  if (target.gateway !== undefined) return false;
  for (let above = target.parent; above; above = above.parent) if (above.id === ancestor.id) return true;
  return false;
}

/**
 * The narrowest plugin scope that covers all that the gateway allows. The gateway's `tree` gives a main session its
 * whole agent.
 */
export function hostScope(caller: Session, { visibility = "all" }: HostSettings): Scope {
  const isMain = caller.kind === "main" || caller.key === `agent:${caller.agent}:main`;
  return visibility === "tree" && isMain ? "agent" : visibility;
}

/** Says why the gateway keeps another session from the caller, or nothing. */
export function hostCap(caller: Session, host: HostSettings): (target: Session) => string | undefined {
  const { visibility = "all", agentToAgent } = host;
  const seesAgent = ["agent", "all"].includes(hostScope(caller, host));
  const mayCross = typeof agentToAgent === "boolean" ? () => agentToAgent : matcher(agentToAgent);
  const callerMayCross = mayCross(fold(caller.agent));
  const hidden = `the gateway's tools.sessions.visibility is ${visibility}`;

  return (target) => {
    if (seesAgent && target.agent === caller.agent && target.gateway === undefined) return undefined;
    // The gateway's `agent` leaves out children that another agent owns, though its `tree` has them.
    if ((visibility === "tree" || visibility === "all") && isBelow(target, caller)) return undefined;
    if (visibility !== "all") return hidden;
    return callerMayCross && mayCross(fold(target.agent))
      ? undefined
      : "the gateway's tools.agentToAgent keeps the two agents apart";
  };
}

/** Says why the gateway keeps the caller from sending to another agent's session, or nothing. Its own children pass. */
export function sendCap(caller: Session, host: HostSettings): (target: Session) => string | undefined {
  const list = host.sendList?.(caller.agent);
  if (!list) return () => undefined;
  // The gateway matches a name without a wildcard case-sensitively, and agents' ids have no capitals.
  const isListed = matcher(list.filter((pattern) => pattern.includes("*") || pattern === pattern.toLowerCase()));
  return (target) => {
    const isOwn = target.gateway === undefined && (target.agent === caller.agent || isBelow(target, caller));
    if (isOwn || isListed(fold(target.agent))) return undefined;
    return `the gateway's tools.agentToAgent.send for ${caller.agent} does not list its agent`;
  };
}
