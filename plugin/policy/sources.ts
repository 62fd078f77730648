/** Where each layer's documents come from: the disk and the gateway's config, or plain objects. */
import { readdirSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Diagnostic } from "./document/diagnostic.ts";
import { isDocumentName } from "./document/read.ts";
import { expandHome } from "./real-path.ts";
import type { Watch } from "./watch.ts";

/** A file, or a document with a name for messages and the folder that its `extends` start from. */
export type Origin = { file: string } | ({ name: string; folder: string } & ({ value: unknown } | { text: string }));

export interface Found {
  /** In the order in which they are merged. */
  origins: Origin[];
  warnings?: Diagnostic[];
  /** The folder that `OPENCLAW_PEERS_MANAGED_DIR` names, when the system folder takes its place. */
  ignoredOverride?: string;
}

/** Finds a layer's documents, and tells the watch where it looked. If it throws, the layer is invalid. */
export type Source = (watch: Watch) => Found;

export interface Sources {
  managed: Source;
  gateway: Source;
  folder(root: string, layer: "project" | "local"): Source;
  /** The gateway layer while neither it nor the managed layer has a document. */
  byDefault?: Origin;
  /** The folders in which a new file would become managed policy. */
  managedFolders?: string[];
  /** Session layers given as documents, which stand in for the stored ones. */
  session?(sessionId: string): Source | undefined;
}

/** It stands in for the file of a policy that is written in the gateway's config. */
export const POLICY_IN_CONFIG = "plugins.entries.peers.config.policy";

export const DEFAULT_POLICY = { name: "the default policy", value: { extends: "preset:recommended" }, folder: "." };

export interface FileSourceOptions {
  /** The config's `policy`: a document, the path of one, `preset:NAME`, or nothing. */
  gateway: unknown;
  configDir: string;
  env: Record<string, string | undefined>;
  platform: NodeJS.Platform;
  /** The system folder for managed policy, if not the platform's. */
  systemDir?: string;
}

export function fileSources(options: FileSourceOptions): Sources {
  const { env, platform, systemDir = systemFolder(platform, env) } = options;
  const override = env.OPENCLAW_PEERS_MANAGED_DIR;
  return {
    byDefault: DEFAULT_POLICY,
    managedFolders: override ? [systemDir, resolve(override)] : [systemDir],
    managed(watch) {
      const system = managedIn(systemDir, watch);
      if (!override || resolve(override) === resolve(systemDir)) return system;
      return system.origins.length > 0 ? { ...system, ignoredOverride: override } : managedIn(override, watch);
    },
    gateway: () => ({ origins: gatewayOrigins(options) }),
    folder: (root, layer) => (watch) =>
      documentsIn(join(root, ".openclaw"), layer === "local" ? /^peers\.local\.\w+$/i : /^peers\.\w+$/i, watch),
  };
}

export function systemFolder(platform: NodeJS.Platform, env: FileSourceOptions["env"]): string {
  if (platform === "win32") return `${env.ProgramFiles ?? "C:\\Program Files"}\\OpenClaw\\peers`;
  return platform === "darwin" ? "/Library/Application Support/OpenClaw/peers" : "/etc/openclaw/peers";
}

function gatewayOrigins({ gateway, configDir, env }: FileSourceOptions): Origin[] {
  const inline = (value: unknown) => [{ name: POLICY_IN_CONFIG, value, folder: configDir }];
  if (gateway === undefined) return [];
  if (typeof gateway !== "string") return inline(gateway);
  const path = gateway.trim();
  if (/^preset:/i.test(path)) return inline({ extends: path });
  return [{ file: resolve(configDir, expandHome(path, env.HOME)) }];
}

export function managedIn(folder: string, watch: Watch): Found {
  const found = [documentsIn(folder, /^managed\.(?!d$)\w+$/i, watch)];
  // While the folder is empty or missing, watching it is enough.
  if (namesIn(folder).length > 0) found.push(documentsIn(join(folder, "managed.d"), /^[^.]/, watch));
  return { origins: found.flatMap((each) => each.origins), warnings: found.flatMap((each) => each.warnings ?? []) };
}

function documentsIn(folder: string, names: RegExp, watch: Watch): Found {
  watch.path(folder);
  const files = namesIn(folder)
    .filter((name) => names.test(name))
    .sort()
    .map((name) => join(folder, name));
  const message = "this file is not read, because its name does not end in .yaml, .json5 or .json";
  return {
    origins: files.filter(isDocumentName).map((file) => ({ file })),
    warnings: files.filter((file) => !isDocumentName(file)).map((file) => ({ file, message })),
  };
}

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch (error) {
    if (["ENOENT", "ENOTDIR"].includes((error as NodeJS.ErrnoException).code ?? "")) return [];
    throw error;
  }
}

/** Each function gives an unchecked document, or nothing, and is asked again at every refresh. */
export interface InlineDocuments {
  managed?(): unknown;
  gateway?(): unknown;
  folder?(root: string): { project?: unknown; local?: unknown } | undefined;
  session?(sessionId: string): unknown;
  /** Where a relative `extends` starts from. The default is the working folder. */
  baseDir?: string;
}

export function inlineSources(documents: InlineDocuments): Sources {
  const source =
    (layer: string, get: () => unknown): Source =>
    (watch) => {
      const value = watch.value(get);
      return {
        origins: value === undefined ? [] : [{ name: `${layer} policy`, value, folder: documents.baseDir ?? "." }],
      };
    };
  return {
    managed: source("managed", () => documents.managed?.()),
    gateway: source("gateway", () => documents.gateway?.()),
    folder: (root, layer) => source(layer, () => documents.folder?.(root)?.[layer]),
    session: (id) =>
      documents.session?.(id) === undefined ? undefined : source("session", () => documents.session?.(id)),
  };
}
