/** Edits of the gateway's own config that take its limits out of a message's way. */
import { agentOf, type Tools } from "../config/config.ts";
import { allows, sandboxList } from "../config/tools.ts";
import { hostScope, sendCap } from "../host-caps.ts";
import { fold, matcher } from "../pattern.ts";
import type { HostSettings } from "../policy.ts";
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
  const sendList = [...agentOf(host.config ?? {}, from.agent).path, "tools", "agentToAgent", "send"];
  return [
    ...missing.map((agent) => inConfig("add", ["tools", "agentToAgent", "allow"], agent)),
    ...(sendCap(from, host)(to) ? [inConfig("add", sendList, fold(to.agent))] : []),
  ];
}

/** The tool must pass each list that binds the session, and one of them must name it. Any of these edits may be needed. */
export function namingTool({ agent, powers }: Session, { config = {} }: HostSettings): Edit[] {
  const { path, tools: own = {} } = agentOf(config, agent);
  const [shared = {}, ownKey] = [config.tools, [...path, "tools"]];
  const lists: [string[], Tools][] = [
    [["tools"], shared],
    [ownKey, own],
  ];
  // An agent's own list takes the place of the shared one.
  const extending = (key: string[], list: string[] = []): Edit[] =>
    list.includes(TOOL) ? [] : [inConfig("set", [...ownKey, ...key, "alsoAllow"], [...list, TOOL])];
  return [
    ...lists.flatMap(([key, { allow = [], deny = [] }]) => [
      ...deny.flatMap((name) => (allows([{ deny: [name] }], TOOL) ? [] : inConfig("remove", [...key, "deny"], name))),
      ...(allow.length > 0 && !allow.includes(TOOL) ? [inConfig("add", [...key, "allow"], TOOL)] : []),
    ]),
    ...(powers.sandboxed ? extending(["sandbox", "tools"], sandboxList(config, agent).alsoAllow) : []),
    // The gateway takes no `alsoAllow` beside an `allow`.
    ...(own.allow?.length ? [] : extending([], own.alsoAllow ?? shared.alsoAllow)),
  ];
}
