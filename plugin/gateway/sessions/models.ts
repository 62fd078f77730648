/** The models that may answer in a session. Tool policy and the harness both depend on the model. */
import type { OpenClawConfig } from "openclaw/plugin-sdk/config-contracts";
import { perConfig } from "../../policy/config/config.ts";
import type { ConfiguredSession, Model } from "../../policy/config/session.ts";
import { sdk } from "../sdk/sdk.ts";
import type { Facts } from "./facts.ts";

const rememberModel = perConfig<Model>();
const rememberHarness = perConfig<string>();

/** Reads `provider/model` or an alias. */
export function modelNamed(config: OpenClawConfig, name: string): Model {
  return rememberModel(config, `name ${name}`, () => {
    const agents = { defaults: { ...config.agents?.defaults, model: name } };
    return sdk.resolveSessionModelRef({ ...config, agents }, undefined);
  });
}

/** Its own model comes first. */
export function modelsOf(facts: Facts): ConfiguredSession["models"] {
  return [modelOf(facts), ...standInsOf(facts)].map((model) => ({ ...model, harness: harnessOf(facts, model) }));
}

function modelOf({ config, agent, entry }: Facts): Model {
  const { providerOverride, modelOverride, modelOverrideRouteResolution } = entry;
  const choice = { providerOverride, modelOverride, modelOverrideRouteResolution };
  return rememberModel(config, JSON.stringify([agent, choice]), () =>
    sdk.resolveSessionModelRef(config, choice, agent),
  );
}

/** The models that can take the place of the session's own: its fallbacks, and its channel's. */
function standInsOf({ config, agent, entry }: Facts): Model[] {
  if (entry.modelOverrideSource === "user") return [];
  const setting = sdk.resolveAgentConfig(config, agent)?.model ?? config.agents?.defaults?.model;
  const fallbacks = typeof setting === "object" ? (setting.fallbacks ?? []) : [];
  const byChannel = sdk.resolveChannelModelOverride({
    cfg: config,
    channel: sdk.sessionDeliveryChannel(entry),
    groupId: entry.groupId,
    groupChatType: entry.chatType,
    groupChannel: entry.groupChannel,
    groupSubject: entry.subject,
    parentSessionKey: entry.parentSessionKey,
  });
  return [...fallbacks, ...(byChannel ? [byChannel.model] : [])].map((name) => modelNamed(config, name));
}

function harnessOf({ config, agent, key, entry }: Facts, { provider, model }: Model): string {
  if (sdk.isAcpSessionKey(key) || entry.acp || sdk.resolveAgentConfig(config, agent)?.runtime?.type === "acp")
    return "acp";
  // The SDK does not list CLI backends. They are named so, and leave a binding in each session that they serve.
  if (provider.endsWith("-cli") || entry.cliSessionBindings?.[provider]) return provider;
  const { agentHarnessId, agentRuntimeOverride, modelSelectionLocked, pluginOwnerId } = entry;
  const sessionEntry = { agentHarnessId, agentRuntimeOverride, modelSelectionLocked, pluginOwnerId };
  return rememberHarness(config, JSON.stringify([agent, provider, model, sessionEntry]), () =>
    sdk.resolveEffectiveAgentRuntime({ cfg: config, agentId: agent, provider, modelId: model, sessionEntry }),
  );
}
