import { isUtf8 } from "node:buffer";
import { closeSync, constants, openSync, readSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, resolve, sep } from "node:path";

export interface FileLimits {
  maxBytes: number;
  /** Whether a link may lead only to a file in the same folder. */
  confined?: boolean;
}

const CAUSES: Record<string, string> = {
  ENOENT: "the file does not exist; check the path",
  EACCES: "the file cannot be read; check its permissions",
  ELOOP: "the file is a link that leads back to itself",
};

/** The text of a regular UTF-8 file. Throws an error worded for a person. */
export function readText(file: string, { maxBytes, confined }: FileLimits): string {
  try {
    if (confined && leavesFolder(file))
      throw new Error("the file is a link out of its folder; put the file itself here");
    const stats = statSync(file);
    if (!stats.isFile()) throw new Error("this is a folder, a pipe or a device; use a regular file");
    if (stats.size > maxBytes) throw new Error(`the file has ${stats.size} bytes, and the limit is ${maxBytes}`);
    return decodeText(readBytes(file, stats.size), "the file");
  } catch (error) {
    const cause = CAUSES[(error as NodeJS.ErrnoException).code ?? ""];
    throw cause ? new Error(cause) : error;
  }
}

/** Throws unless the bytes are UTF-8 text. A byte order mark is dropped. */
export function decodeText(bytes: Uint8Array, what: string): string {
  if (!isUtf8(bytes))
    throw new Error(`${what} is not UTF-8 (it may be UTF-16 or a Windows code page); save it as UTF-8`);
  if (bytes.includes(0)) throw new Error(`${what} holds NUL bytes, as UTF-16 does; save it as UTF-8`);
  return new TextDecoder().decode(bytes);
}

/** Neither waits nor reads on if the file has become a pipe or has grown since it was measured. */
function readBytes(file: string, size: number): Uint8Array {
  const descriptor = openSync(file, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    const bytes = new Uint8Array(size);
    return bytes.subarray(0, readSync(descriptor, bytes));
  } finally {
    closeSync(descriptor);
  }
}

/** The folder may not be a link either, but those above it may. */
function leavesFolder(file: string): boolean {
  const folder = dirname(resolve(file));
  return !realpathSync(file).startsWith(join(realpathSync(dirname(folder)), basename(folder), sep));
}
