import { isAbsolute, resolve } from "node:path";
import { expandHome } from "../policy/real-path.ts";
import { defaultSocket } from "./place.ts";

/** The path that the config's `socket` asks for, or nothing if it is off. Throws on a bad value. */
export function wantedSocket(setting: unknown, folder: string): string | undefined {
  if (setting === false) return undefined;
  if (setting === undefined || setting === true) return defaultSocket(folder);
  const path = typeof setting === "string" ? expandHome(setting.trim()) : "";
  if (isAbsolute(path)) return resolve(path);
  throw new Error(`socket: ${JSON.stringify(setting)} is neither false nor an absolute path`);
}
