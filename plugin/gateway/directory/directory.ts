/** The gateway's sessions, read from its store and its current config at each call. */
import { toolPolicy } from "openclaw/plugin-sdk/agent-harness-runtime";
import type { OpenClawConfig } from "openclaw/plugin-sdk/config-contracts";
import type { OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";
import type { Directory, Peer } from "../../mail/directory.ts";
import type { HostSettings } from "../../policy/policy.ts";
import type { Session } from "../../policy/session.ts";
import { addressOf, addressOfId, cronJobOf } from "./keys.ts";
import { GatewayPeer } from "./peer.ts";
import { factsOfProspect, type Prospect } from "./prospect.ts";
import { Reading } from "./reading.ts";
import { allows, type Layer } from "./tool-policy.ts";

export interface GatewayDirectory extends Directory {
  /** By a key in any spelling. `agentId` counts only where the key names no agent. */
  find(sessionKey: string, agentId?: string): Peer | undefined;
  /** A session that does not exist yet, with the powers that the gateway would give it. */
  prospect(prospect: Prospect): Peer;
  hostSettings(): HostSettings;
}

export function createDirectory(api: OpenClawPluginApi): GatewayDirectory {
  function get(id: string) {
    const reading = new Reading(api.runtime);
    const address = addressOfId(id);
    const facts = address && reading.session(address);
    return facts && new GatewayPeer(reading, facts);
  }

  function all() {
    const reading = new Reading(api.runtime);
    return reading.sessions().map((facts) => new GatewayPeer(reading, facts));
  }

  function find(sessionKey: string, agentId?: string) {
    if (!sessionKey.trim()) return undefined;
    const reading = new Reading(api.runtime);
    const { agent, key } = addressOf(reading.config, sessionKey, agentId);
    const job = cronJobOf(key);
    const facts = reading.session({ agent, key }) ?? (job ? reading.session({ agent, key: job }) : undefined);
    return facts && new GatewayPeer(reading, { ...facts, key });
  }

  function prospect(wanted: Prospect) {
    const reading = new Reading(api.runtime);
    return new GatewayPeer(reading, factsOfProspect(reading, wanted));
  }

  function layersOf(session: Session): Layer[] {
    return (session instanceof GatewayPeer ? session : (get(session.id) ?? prospect(session))).toolLayers;
  }

  function hostSettings(): HostSettings {
    const { tools } = api.runtime.config.current() as OpenClawConfig;
    return {
      visibility: tools?.sessions?.visibility,
      agentToAgent: agentToAgent(tools?.agentToAgent),
      withholds: (session, tool) => !allows(layersOf(session), tool),
      names: (session, tool) => layersOf(session).some((layer) => names(layer, tool, api.id)),
    };
  }

  return { get, all, find, prospect, hostSettings };
}

/** The gateway has it on by default, and takes an empty list for every agent. */
function agentToAgent({ enabled = true, allow = [] }: { enabled?: boolean; allow?: string[] } = {}) {
  return enabled && (allow.length === 0 || allow.map((pattern) => pattern.trim()));
}

/** A pattern counts only if it is about this plugin, as `peers_*` is and `*` is not. */
function names({ allow = [], alsoAllow = [] }: Layer, tool: string, pluginId: string): boolean {
  const ours = toolPolicy.expandToolGroups([...allow, ...alsoAllow]).filter((name) => name.startsWith(pluginId));
  return ours.includes(pluginId) || (ours.length > 0 && allows([{ allow: ours }], tool));
}
