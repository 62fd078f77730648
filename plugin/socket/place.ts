/** Where the socket goes, and whether a place is safe. The server and the client both ask here. */
import { hash } from "node:crypto";
import { lstatSync, realpathSync, statSync, type Stats } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

/** What macOS allows. Linux allows four more, and a longer path is cut without a word. */
const MAX_PATH_BYTES = 103;

const WRITABLE_BY_OTHERS = 0o022;
const STICKY = 0o1000;

export const usesPipe = process.platform === "win32";

/** The socket's usual path, given the plugin's own folder. */
export function defaultSocket(folder: string): string {
  return join(folder, "inbox.sock");
}

/** The places to try, in order: the wanted one, then one in a private folder of this user. */
export function placesFor(wanted: string): string[] {
  const name = hash("sha256", wanted).slice(0, 16);
  if (usesPipe) return [`\\\\.\\pipe\\openclaw-peers-${name}`];
  return [wanted, join(tmpdir(), `openclaw-peers-${process.getuid?.()}`, `${name}.sock`)];
}

export function checkLength(path: string): void {
  const bytes = Buffer.byteLength(path);
  if (bytes > MAX_PATH_BYTES) throw new Error(`the path is ${bytes} bytes long, and the limit is ${MAX_PATH_BYTES}`);
}

/** Throws if another user could put a socket of their own in this folder, or swap the folder for another. */
export function checkFolder(folder: string, user = process.getuid?.()): void {
  const stats = lstatSync(folder);
  if (stats.isSymbolicLink()) throw new Error(`${folder} is a symbolic link`);
  if (stats.uid !== user) throw new Error(`another user owns ${folder}`);
  if (stats.mode & WRITABLE_BY_OTHERS) throw new Error(`other users can write to ${folder}`);
  for (const above of [...foldersAbove(folder), ...foldersAbove(realpathSync(folder))]) {
    if (isOpenToOthers(statSync(above), user)) throw new Error(`another user can change ${above}`);
  }
}

/** Throws unless this is a socket, and this user's. */
export function checkSocket(path: string, user = process.getuid?.()): void {
  const stats = lstatSync(path);
  if (stats.isSymbolicLink()) throw new Error("it is a symbolic link");
  if (!stats.isSocket()) throw new Error("it is not a socket");
  if (stats.uid !== user) throw new Error("another user owns it");
}

/** In a sticky folder, such as /tmp, others can add names and cannot move ours. */
function isOpenToOthers({ uid, mode }: Stats, user?: number): boolean {
  return (uid !== user && uid !== 0) || (Boolean(mode & WRITABLE_BY_OTHERS) && !(mode & STICKY));
}

function foldersAbove(path: string): string[] {
  const parent = dirname(path);
  return parent === path ? [] : [parent, ...foldersAbove(parent)];
}
