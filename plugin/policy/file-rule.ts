/**
 * The rule for files, which holds under every policy. It binds a session that is not `bypassing`. Such a session asks
 * before it touches the gateway's own files. While it is untrusted, it also asks before it leaves its own folders to
 * write, or uses another agent's workspace.
 */
import table from "../../policies/files.json" with { type: "json" };
import { foldPath, matcher } from "./pattern.ts";

const isPromptName = matcher(table.promptFiles.flatMap((name) => [name, `${name}/*`]));
/** Skills, the gateway's manual, and media. A session that cannot list media knows only the files that it was sent. */
const isMeantToBeRead = matcher(table.readableState);

export type FileAccess = "reads" | "lists" | "writes";

export interface FileUse {
  access: FileAccess;
  /** Absolute, with every link followed. */
  path: string;
}

/** The folders and files that the rule tells apart, for one session. All are absolute, with every link followed. */
export interface Folders {
  /** Its workspace and its project folder. */
  own: string[];
  /** The workspaces of the other agents. */
  others: string[];
  /** The gateway's config and state, and the files of trusted policy. */
  gateway: string[];
  /** The folders from which other agents take prompt files and memory notes. */
  promptsOfOthers: string[];
  /** The folders from which a `bypassing` session takes prompt files. */
  promptsOfBypassing: string[];
}

/** Why a person must be asked about this use of a file, if so. */
export function objectionTo({ access, path }: FileUse, folders: Folders, isUntrusted: boolean): string | undefined {
  const { place, folder = "" } = placeOf(path, folders) ?? {};
  if (place === "gateway" && (access === "writes" || !isMeantToBeRead(below(folder, path)!)))
    return "this file is part of the gateway's config, state or policy";
  // A search reads all that lies below its folder. A workspace's plugins are the gateway's only to change.
  const covers = (inner: string): boolean => access === "reads" && below(path, inner) !== undefined;
  if (
    folders.gateway.some((one) => covers(one) && !foldPath(one).endsWith(table.workspacePlugins) && place !== "gateway")
  )
    return "this folder holds the gateway's config, state or policy";
  if (!isUntrusted) return undefined;
  const marked = "the session has read untrusted text, and";
  if (place === "others" || (place !== "own" && folders.others.some(covers)))
    return `${marked} this is another agent's workspace`;
  if (access !== "writes") return undefined;
  if (place !== "own") return `${marked} this is outside its workspace and project folder`;
  const isAnothers =
    [...folders.promptsOfOthers, ...folders.promptsOfBypassing].some((root) => isPromptFile(path, root)) ||
    folders.promptsOfOthers.some((root) => below(`${root}/${table.notes}`, path) !== undefined);
  return isAnothers ? `${marked} this file enters the prompt of another session` : undefined;
}

/** Whether the gateway puts the file, with no call, into the prompts of sessions that work in this folder. */
export function isPromptFile(path: string, folder: string): boolean {
  return isPromptName(below(folder, path) ?? "");
}

/** The innermost folder decides. Of equal ones, the first in this order does. */
function placeOf(path: string, folders: Folders): { place: keyof Folders; folder: string } | undefined {
  const around = (["gateway", "own", "others"] as const).flatMap((place) =>
    folders[place].flatMap((folder) => (below(folder, path) === undefined ? [] : { place, folder })),
  );
  return around.sort((a, b) => b.folder.length - a.folder.length)[0];
}

/** The folded part of a path that follows a folder. It gives nothing for a path outside that folder. */
function below(folder: string, path: string): string | undefined {
  const [outer, inner] = [`${foldPath(folder).replace(/\/$/, "")}/`, foldPath(path)];
  return `${inner}/`.startsWith(outer) ? inner.slice(outer.length) : undefined;
}
