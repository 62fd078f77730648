/** Edits of the gateway's own config that take its limits out of a message's way. */
import { hostScope, sendCap } from "../host-caps.ts";
import { fold, matcher } from "../pattern.ts";
import type { HostSettings, HostToolList } from "../policy.ts";
import type { Session } from "../session.ts";
import type { Edit } from "./edit.ts";

const TOOL = "peers_send";

export function inConfig(action: Edit["action"], key: string[], value: unknown): Edit {
  return { layer: "config", file: "config", key, action, value };
}

/** Edits that lift one of the gateway's limits, starting with the widest limit. */
export function liftingCap(from: Session, to: Session, host: HostSettings): Edit[] {
  const isSameAgent = from.agent === to.agent && !to.gateway;
  if (hostScope(from, host) !== "all")
    return [inConfig("set", ["tools", "sessions", "visibility"], isSameAgent ? "agent" : "all")];
  const { agentToAgent } = host;
  const agents = [...new Set([fold(from.agent), fold(to.agent)])];
  if (agentToAgent === false) return [inConfig("set", ["tools", "agentToAgent"], { enabled: true, allow: agents })];
  const missing = agentToAgent === true ? [] : agents.filter((agent) => !matcher(agentToAgent)(agent));
  const sendList = ["agents", "entries", from.agent, "tools", "agentToAgent", "send"];
  return [
    ...missing.map((agent) => inConfig("add", ["tools", "agentToAgent", "allow"], agent)),
    ...(sendCap(from, host)(to) ? [inConfig("add", sendList, fold(to.agent))] : []),
  ];
}

/** The tool must pass each list that binds the session, and one of them must name it. */
export function namingTool({ agent, powers }: Session, host: HostSettings): Edit[] {
  const { shared = {}, own = {} } = host.toolLists?.(agent) ?? {};
  const ownKey = ["agents", "entries", agent, "tools"];
  const lists: [string[], HostToolList][] = [
    [["tools"], shared],
    [ownKey, own],
  ];
  const isOurs = (name: string): boolean => ["peers", "group:plugins"].includes(fold(name)) || matcher([name])(TOOL);
  const edits = lists.flatMap(([key, { allow = [], deny = [] }]) => [
    ...deny.filter(isOurs).map((name) => inConfig("remove", [...key, "deny"], name)),
    ...(allow.length > 0 && !allow.includes(TOOL) ? [inConfig("add", [...key, "allow"], TOOL)] : []),
  ]);
  // An agent's own list takes the place of the shared one.
  const extending = (key: string[], list: string[] = []): Edit => inConfig("set", key, [...list, TOOL]);
  const needsName = (own.profile ?? shared.profile) === "minimal" || !edits.some(({ action }) => action === "add");
  if (powers.sandboxed) {
    const { alsoAllow } = { ...shared.sandbox?.tools, ...own.sandbox?.tools };
    edits.push(extending([...ownKey, "sandbox", "tools", "alsoAllow"], alsoAllow));
  }
  // The gateway takes no `alsoAllow` beside an `allow`.
  if (needsName && !own.allow?.length)
    edits.push(extending([...ownKey, "alsoAllow"], own.alsoAllow ?? shared.alsoAllow));
  return edits;
}
