/** The policy that a command's options name, with no gateway and no memory of earlier versions. */
import { statSync } from "node:fs";
import { dirname } from "node:path";
import type { GatewayConfig } from "../policy/config/config.ts";
import { configuredOf } from "../policy/config/configured.ts";
import { hostSettingsOf } from "../policy/config/host-settings.ts";
import type { Inbound } from "../policy/policy.ts";
import { fileSources, type Source, type Sources } from "../policy/sources.ts";
import { PolicyStack } from "../policy/stack.ts";
import { managedFolder } from "./managed-folder.ts";

export interface LayerOptions {
  /** The gateway's config file. */
  config?: string;
  /** A file or a folder. */
  managed?: string;
  /** A file, or `preset:NAME`. */
  policy?: string;
  session?: Inbound;
  project?: string;
  local?: string;
}

/** With a gateway's config, managed policy is looked for where that gateway would look. */
export function sourcesOf(options: LayerOptions, config: GatewayConfig): Sources {
  const { env, platform } = process;
  const { managed, policy } = options;
  const found = fileSources({
    gateway: policy ?? config.plugins?.entries?.peers?.config?.policy,
    configDir: policy === undefined ? dirname(options.config ?? ".") : ".",
    env,
    platform,
  });
  return {
    byDefault: options.config ? found.byDefault : undefined,
    managed: managed === undefined && options.config ? found.managed : fromPath(managed),
    gateway: found.gateway,
    folder: (_root, layer) => fromFile(options[layer]),
  };
}

export function policyOf(options: LayerOptions, config: GatewayConfig): PolicyStack {
  const host = hostSettingsOf(config, (session) => configuredOf(config, session));
  const memory = { lastValid: () => undefined, keepValid: () => undefined, sessionInbound: () => options.session };
  return new PolicyStack({ sources: sourcesOf(options, config), memory, host: () => host });
}

function fromPath(path?: string): Source {
  return path && statSync(path, { throwIfNoEntry: false })?.isDirectory() ? managedFolder(path) : fromFile(path);
}

function fromFile(file?: string): Source {
  return () => ({ origins: file === undefined ? [] : [{ file }] });
}
