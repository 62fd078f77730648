/**
 * Which tools a session is shown. Working that out reads the gateway's store, which costs more than all else that the
 * plugin does in a turn, so the answer is kept until its grounds change. It grants nothing: each call is checked afresh.
 */
import type { OpenClawPluginToolContext } from "openclaw/plugin-sdk/plugin-entry";
import { getRuntimeConfig } from "openclaw/plugin-sdk/runtime-config-snapshot";
import type { Peer } from "../mail/directory.ts";
import type { LayerReport } from "../policy/stack.ts";
import type { Tool } from "../tools/tool.ts";
import type { Service } from "./service.ts";

const MAX_KEPT = 200;

interface Offer {
  tools: Tool[];
  session: Peer;
  config: object;
  layers: LayerReport[];
}

const kept = new Map<string, Offer>();

/** A session that is not stored yet is shown what the gateway would make of it. */
export function offerOf({ directory, mail }: Service, context: OpenClawPluginToolContext, all: Tool[]): Tool[] {
  const { sessionKey, agentId, sessionId, activeModel, sandboxed, workspaceDir } = context;
  if (!sessionKey) return all;
  // What else decides a session's tools is fixed when it is spawned.
  const key = JSON.stringify([sessionKey, agentId, sessionId, activeModel, sandboxed, workspaceDir]);
  const config = getRuntimeConfig();
  const offer = kept.get(key);
  if (offer?.config === config) {
    mail.refreshPolicy([offer.session]);
    const layers = mail.policy.layersBearingOn(offer.session);
    if (layers.length === offer.layers.length && layers.every((layer, n) => layer === offer.layers[n]))
      return offer.tools;
  }

  function allowedTo(session: Peer): Tool[] {
    mail.refreshPolicy([session]);
    return all.filter(({ name }) => !mail.policy.toolDenial(session, name));
  }
  const session = directory.find(sessionKey, agentId);
  if (!session) return agentId ? allowedTo(directory.prospect({ agent: agentId, key: sessionKey })) : all;
  if (kept.size >= MAX_KEPT) kept.clear();
  const tools = allowedTo(session);
  kept.set(key, { tools, session, config, layers: mail.policy.layersBearingOn(session) });
  return tools;
}
