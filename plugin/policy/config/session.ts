/** One session under a config, with the few answers that a running gateway gets from its SDK and `cli/` works out. */
import type { GatewayConfig, Tools } from "./config.ts";

/** The gateway's own harness, the only one whose commands all go through its `exec` tool. */
export const OWN_HARNESS = "openclaw";

/** With no gateway to ask, it stands for the model of an agent whose config names none. */
export const UNNAMED_MODEL = { provider: "", model: "", harness: OWN_HARNESS };

export interface Model {
  provider: string;
  model: string;
}

export interface ConfiguredSession {
  config: GatewayConfig;
  agent: string;
  key: string;
  /** What the gateway has stored of it. One that has had no turn has little or nothing. */
  entry: {
    permissionMode?: string;
    sandbox?: string;
    execHost?: string;
    elevatedLevel?: string;
    spawnedBy?: string;
    spawnDepth?: number;
    subagentRole?: string;
    inheritedToolAllow?: string[];
    inheritedToolDeny?: string[];
    toolOverrides?: { webSearch?: boolean };
  };
  sandboxed: boolean;
  /** Its own model, and then those that can take that one's place. */
  models: (Model & { harness: string })[];
  /** The tool list of the group chat that binds it. */
  groupTools?: Tools;
  /** The running release's own groups of tools, which may be newer than policies/powers.json. */
  expandGroups?: (names: string[]) => string[];
}
