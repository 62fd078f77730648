/** The session that a turn or a spawn would create. */
import { OWN_HARNESS } from "../../policy/config/session.ts";
import type { Session } from "../../policy/session.ts";
import { sdk } from "../sdk/sdk.ts";
import type { Entry, Facts } from "./facts.ts";
import { addressOf, addressOfId } from "./keys.ts";
import { modelNamed } from "./models.ts";
import type { Reading } from "./reading.ts";

export interface Prediction {
  agent: string;
  /** In any spelling. Without one, it is a new child of `parent`, or else a new session of no special kind. */
  key?: string;
  parent?: Session;
  /** Its own permission mode. A child has its parent's. */
  mode?: string;
  /** The harness that the call asks for. `subagent` is the gateway's own. */
  harness?: string;
  /** The model that the call asks for. */
  model?: string;
}

/** `reading` must have gathered the parent. */
export function factsOfPrediction(reading: Reading, prospect: Prediction): Facts {
  const { config } = reading;
  const { parent, harness = OWN_HARNESS } = prospect;
  const ownKey = parent ? "subagent:new" : "new";
  const key = [OWN_HARNESS, "subagent"].includes(harness) ? (prospect.key ?? ownKey) : "acp:new";
  const address = addressOf(config, key, prospect.agent);
  const entry = parent ? inheritance(reading, parent, address.agent) : {};
  if (prospect.mode) entry.permissionMode = prospect.mode as Entry["permissionMode"];
  const name = prospect.model ?? (parent && subagentModel(reading, address.agent));
  if (name) ({ provider: entry.providerOverride, model: entry.modelOverride } = modelNamed(config, name));
  return { ...address, config, entry };
}

/** A child keeps its parent's mode, required sandbox and tool limits, but not its parent's exec mode. */
function inheritance(reading: Reading, parent: Session, agent: string): Entry {
  const address = addressOfId(parent.id);
  const entry = (address && reading.gathered(address)?.entry) ?? {};
  const { providerOverride, modelOverride } = entry;
  return {
    ...(agent === parent.agent && { providerOverride, modelOverride, sessionRoot: parent.root }),
    spawnedBy: address?.key,
    spawnDepth: (entry.spawnDepth ?? 0) + 1,
    permissionMode: entry.permissionMode,
    sandbox: entry.sandbox,
    inheritedToolDeny: parent.powers.exec ? [] : ["exec"],
  };
}

function subagentModel({ config }: Reading, agent: string): string | undefined {
  const setting = sdk.resolveAgentConfig(config, agent)?.subagents?.model ?? config.agents?.defaults?.subagents?.model;
  return typeof setting === "object" ? setting.primary : setting;
}
