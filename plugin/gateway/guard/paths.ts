/** The files that a tool call names, resolved as the gateway's tools resolve them. */
import { existsSync } from "node:fs";
import { basename, dirname, isAbsolute, join, posix, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import table from "../../../policies/files.json" with { type: "json" };
import type { Peer } from "../../mail/sessions/directory.ts";
import { filesIn } from "../../mail/text/call-text.ts";
import type { FileAccess, FileUse } from "../../policy/file-rule.ts";
import { expandHome, realPathOf } from "../../policy/real-path.ts";
import type { SessionFolders } from "../sessions/folders.ts";
import type { GuardService, ToolEvent } from "./call.ts";

export interface NamedFile extends FileUse {
  /** The absolute path before links were followed. */
  typed: string;
}

const ACCESSES: FileAccess[] = ["reads", "lists", "writes"];
/** To choose the folder of a session is to choose where it writes. */
const ARGUMENTS = { ...table, writes: { ...table.writes, ...table.folders } };
const URL = /^[\s@]*(https?|data):/i;

export function namesFiles({ toolName }: ToolEvent): boolean {
  return ["apply_patch", "memory_search", "skill_workshop"].includes(toolName) || argumentsOf(toolName).length > 0;
}

/** A file tool that is given a web address fetches it. */
export function fetchesUrl({ toolName, params }: ToolEvent): boolean {
  // `message` hands the address to a chat, and shows its model nothing of the page.
  const names = toolName === "message" ? [] : argumentsOf(toolName, ["reads"]);
  return names.flatMap((name) => stringsIn(params[name])).some((path) => /^[\s@]*https?:/i.test(path));
}

export function filesOf({ directory }: GuardService, caller: Peer, event: ToolEvent): NamedFile[] {
  if (!namesFiles(event)) return [];
  return directory.foldersOf(caller).flatMap((folders) => filesFrom(folders, event, directory.stateDir));
}

function filesFrom(folders: SessionFolders, event: ToolEvent, stateDir: string): NamedFile[] {
  const base = event.toolName.startsWith("memory_") ? folders.workspace : folders.cwd;
  return ACCESSES.flatMap((access) =>
    typedPaths(event, access, folders)
      .filter((path) => !URL.test(path))
      .flatMap((path) => spellingsOf(path, base, folders, stateDir))
      .flatMap((path) => (access === "reads" ? lookalikesOf(path) : path))
      // Some tools take `..` from the path as it is written, and others from where a link has led.
      .flatMap((path) => [...new Set([path, resolve(path)])])
      .map((typed) => ({ access, typed: resolve(typed), path: realPathOf(typed) })),
  );
}

function typedPaths({ toolName: tool, params }: ToolEvent, access: FileAccess, { agentDir }: SessionFolders): string[] {
  if (tool === "apply_patch")
    return access === "lists"
      ? []
      : stringsIn([params.input, params.command])
          .flatMap(filesIn)
          .map(([, path]) => path);
  if (tool === "memory_search") return access === "reads" ? [table.notes, "MEMORY.md"] : [];
  if (tool === "skill_workshop")
    return access === "writes" && !isReading(params) ? [join(agentDir, table.workshop)] : [];
  const names = argumentsOf(tool, [access]);
  const paths = names.flatMap((name) => stringsIn(params[name])).filter((path) => path.trim());
  const searches = access === "lists" || tool === "grep" || tool === "search";
  return paths.length === 0 && names.length > 0 && searches ? ["."] : paths;
}

function isReading({ action }: ToolEvent["params"]): boolean {
  return ["list", "read", "inspect", "evaluate", "history"].includes(String(action));
}

function argumentsOf(tool: string, accesses = ACCESSES): string[] {
  return accesses.flatMap((access) => new Map(Object.entries<string[]>(ARGUMENTS[access])).get(tool) ?? []);
}

/** An argument can be one path, a list of them, or a list of attachments that each name one. */
function stringsIn(value: unknown): string[] {
  const named = (item: unknown): unknown[] =>
    typeof item === "object" && item
      ? table.reads.message.map((key) => (item as Record<string, unknown>)[key])
      : [item];
  return [value]
    .flat()
    .flatMap(named)
    .filter((item) => typeof item === "string");
}

/** The gateway repairs what models often get wrong in a path. Its tools differ in what they repair, so each form counts. */
function spellingsOf(typed: string, base: string, { mounts }: SessionFolders, stateDir: string): string[] {
  const repaired = typed.replace(/<\/arg_value>>+$/, "").replace(/\.(doc|ppt|xls)(?:x?c?odex)$/i, ".$1x");
  const forms = [typed, typed.trim(), repaired].flatMap((path) => [path, path.replace(/^@/, "")]);
  // A leading `@` is a part of the name only if such a file or folder exists.
  const meant = forms.filter(
    (path) => !path.startsWith("@") || existsSync(join(base, path.split(/[\\/]/)[0]!)) || /^@@/.test(typed),
  );
  return [...new Set(meant)].map((form) => {
    const path = expandHome(fromUrl(form, stateDir));
    // A sandbox's paths are Linux's, whatever the host.
    const seen = posix.normalize(path);
    const mount = mounts.find(({ inside }) => `${seen}/`.startsWith(`${inside}/`));
    if (mount) return mount.host + seen.slice(mount.inside.length);
    return isAbsolute(path) ? path : `${base}/${path}`;
  });
}

function fromUrl(path: string, stateDir: string): string {
  if (/^media:\/\//i.test(path)) return join(stateDir, "media", path.slice("media://".length));
  try {
    return /^file:/i.test(path) ? fileURLToPath(path) : path;
  } catch {
    return path;
  }
}

/** When `read` does not find a file, it tries the name with other spaces and apostrophes, and in each Unicode form. */
function lookalikesOf(path: string): string[] {
  if (existsSync(path)) return [path];
  const spaced = basename(path).replace(/\p{Zs}/gu, " ");
  const names = [spaced, spaced.replace(/ (?=[AP]M\b)/gi, "\u202f")]
    .flatMap((name) => [name.replace(/[‘’]/g, "'"), name.replace(/['‘]/g, "’")])
    .flatMap((name) => [name.normalize("NFC"), name.normalize("NFD")]);
  return [path, ...[...new Set(names)].map((name) => `${dirname(path)}/${name}`).filter((other) => existsSync(other))];
}
