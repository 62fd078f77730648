/** Whether the gateway that a config describes would run the plugin in full. The commands assume that it does. */
import { agentIdsOf, type GatewayConfig } from "../../policy/config/config.ts";
import { modelsOf } from "../../policy/config/configured.ts";
import { UNNAMED_MODEL } from "../../policy/config/session.ts";
import type { Diagnostic } from "../../policy/document/diagnostic.ts";
import { fold } from "../../policy/pattern.ts";

const NO_MODEL =
  "Where the config names no model, one on the gateway's own runtime is taken. The gateway's default model runs on Codex, where the result can differ.";

/** An error for each key that turns the plugin off, with its fix. */
export function turnedOff(file: string, { plugins }: GatewayConfig): Diagnostic[] {
  const { enabled, entries, allow = [], deny = [] } = plugins ?? {};
  const fixes = {
    "plugins.enabled": enabled === false && "set plugins.enabled to true",
    "plugins.deny": deny.map(fold).includes("peers") && 'remove "peers" from plugins.deny',
    "plugins.allow": allow.length > 0 && !allow.map(fold).includes("peers") && 'add "peers" to plugins.allow',
    "plugins.entries.peers.enabled": entries?.peers?.enabled === false && "set plugins.entries.peers.enabled to true",
  };
  return Object.entries(fixes).flatMap(([path, fix]) =>
    fix ? { file, path, message: `the peers plugin is turned off, so no policy applies until you ${fix}` } : [],
  );
}

/** Sentences that say what the config still lacks. `confines` says that some result is `confine`. */
export function assumptionsOf(config: GatewayConfig, confines: boolean): string[] {
  const lacksModel = agentIdsOf(config).some((agent) => modelsOf(config, agent)[0] === UNNAMED_MODEL);
  return [...assumedOfPlugin(config, confines), ...(lacksModel ? [NO_MODEL] : [])];
}

function assumedOfPlugin({ plugins }: GatewayConfig, confines: boolean): string[] {
  const entry = plugins?.entries?.peers;
  if (!entry) {
    return [
      "This assumes the peers plugin, which the config does not name. Without it nothing is held: install it, and run openclaw peers setup.",
    ];
  }
  if (!confines || entry.hooks?.allowConversationAccess) return [];
  return [
    "This assumes that plugins.entries.peers.hooks.allowConversationAccess is true. Until it is, mail that would be confined is held as cannot-confine.",
  ];
}
