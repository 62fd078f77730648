import { existsSync } from "node:fs";
import { hostname } from "node:os";
import { resolve } from "node:path";
import { messageOf } from "../policy/document/diagnostic.ts";
import { expandHome } from "../policy/real-path.ts";
import { gatewayName } from "../remote/ids.ts";
import { createKeyFile, publicKeyText, readKeyFile } from "../remote/keys.ts";
import { print, printJson } from "./output.ts";

interface Options {
  out: string;
  name?: string;
  json?: boolean;
}

export function keygen({ out, json, ...options }: Options): void {
  const name = gatewayName(options.name ?? hostname().split(".")[0]!);
  const keyFile = resolve(expandHome(out));
  const created = !existsSync(keyFile);
  const publicKey = publicKeyIn(keyFile, created);
  if (json) return printJson({ name, keyFile, publicKey, created });

  const lines = [
    created
      ? `Wrote a new key to ${keyFile}.`
      : `Kept the key in ${keyFile}. For a new one, name another file with --out.`,
    "",
    "On this gateway, in plugins.entries.peers.config.remote:",
    `  name: "${name}",`,
    `  keyFile: ${JSON.stringify(keyFile)},`,
    "",
    "On each other gateway, in plugins.entries.peers.config.remote.gateways:",
    `  "${name}": { publicKey: "${publicKey}" },`,
    "",
    "Or run openclaw peers pair on two gateways, which writes both configs.",
  ];
  for (const line of lines) print(line);
}

function publicKeyIn(file: string, create: boolean): string {
  try {
    return publicKeyText(create ? createKeyFile(file) : readKeyFile(file));
  } catch (cause) {
    throw new Error(`${file}: ${messageOf(cause)}`, { cause });
  }
}
