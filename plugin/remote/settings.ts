/** Checks the `remote` config and reads the files that it names. No error repeats a value that could be a secret. */
import type { KeyObject } from "node:crypto";
import { resolve } from "node:path";
import { checkServerIdentity, type PeerCertificate } from "node:tls";
import { credsAuthenticator, type NodeConnectionOptions } from "@nats-io/transport-node";
import type { RemoteConfig } from "../../schemas/remote.generated.d.ts";
import remoteSchema from "../../schemas/remote.schema.json" with { type: "json" };
import { formatPath, messageOf } from "../policy/document/diagnostic.ts";
import { Schema, type Violation } from "../policy/document/schema.ts";
import { readText } from "../policy/document/text-file.ts";
import { listOf } from "../policy/pattern.ts";
import { expandHome } from "../policy/real-path.ts";
import { selects } from "../policy/selector.ts";
import type { Party } from "../policy/session.ts";
import { gatewayName } from "./ids.ts";
import { parsePublicKey, readKeyFile, readSecret } from "./keys.ts";

export interface Settings {
  name: string;
  key: KeyObject;
  gateways: Map<string, { keys: KeyObject[]; trustClass: boolean }>;
  replicas?: number;
  publishes(session: Party): boolean;
  connection: NodeConnectionOptions & { servers: string[] };
}

type ReadFile = <T>(setting: string, path: string, read: (file: string) => T) => T;

const schema = new Schema(remoteSchema);

/** The settings in which a misplaced secret is likely, with what each should be. */
const SENSITIVE: Record<string, string> = {
  servers: "give an address or a list of them",
  credentials: "give {user, password}, {token} or {file}, each as text",
};

/** Relative paths start at `folder`. */
export function readSettings(value: unknown, folder: string): Settings {
  const [violation] = schema.check(value);
  if (violation) throw new Error(describe(violation));
  const config = value as RemoteConfig;
  const readFile: ReadFile = (setting, path, read) => at(setting, () => read(locate(path, folder)));

  const name = at("name", () => gatewayName(config.name));
  const servers = listOf(config.servers).map((server) => at("servers", () => serverAddress(server)));
  const selectors = (config.publish ?? []).map(selects);
  const tls = config.tls || servers.some((server) => server.startsWith("tls:"));
  return {
    name,
    key: readFile("keyFile", config.keyFile, readKeyFile),
    gateways: gatewaysOf(config, name),
    replicas: config.replicas,
    publishes: (session) => selectors.some((matches) => matches(session)),
    connection: { ...signIn(config, readFile), servers, ...(tls && { tls: tlsOptions(tls, servers, readFile) }) },
  };
}

function locate(path: string, folder: string): string {
  if (path.includes("-----BEGIN")) throw new Error("give the path of a file, not what the file holds");
  return resolve(folder, expandHome(path.trim()));
}

function gatewaysOf({ gateways = {} }: RemoteConfig, own: string): Settings["gateways"] {
  const listed: Settings["gateways"] = new Map();
  for (const [spelling, { publicKey, trustClass = false }] of Object.entries(gateways)) {
    const name = at("gateways", () => gatewayName(spelling));
    if (listed.has(name)) throw new Error(`remote.gateways: ${name} is listed twice; letter case is ignored`);
    const keys = at(`gateways.${name}.publicKey`, () => listOf(publicKey).map(parsePublicKey));
    listed.set(name, { keys, trustClass });
  }
  // A team can share one list, in which each gateway finds itself.
  listed.delete(own);
  return listed;
}

function serverAddress(text: string): string {
  if (text.includes("@")) throw new Error("an address holds a user or a token; move that to remote.credentials");
  const url = URL.parse(text.includes("://") ? text.trim() : `nats://${text.trim()}`);
  if (!url?.hostname || !["nats:", "tls:"].includes(url.protocol)) {
    throw new Error("an address is not of the form nats://host:port or tls://host:port");
  }
  return `${url.protocol}//${url.host}`;
}

function signIn({ credentials = {} }: RemoteConfig, readFile: ReadFile): NodeConnectionOptions {
  const { user, password, token, file } = credentials;
  if (!["", "password,user", "token", "file"].includes(Object.keys(credentials).sort().join())) {
    throw new Error(`remote.credentials: ${SENSITIVE.credentials}`);
  }
  if (file === undefined) return { user, pass: password, token };
  const creds = readFile("credentials.file", file, readSecret);
  return { authenticator: credsAuthenticator(Buffer.from(`${creds}\n`)) };
}

function tlsOptions(
  tls: Exclude<RemoteConfig["tls"], false | undefined>,
  servers: string[],
  readFile: ReadFile,
): object {
  const { caFile, certFile, keyFile } = tls === true ? {} : tls;
  const readPublic = (file: string): string => readText(file, { maxBytes: 1_048_576 });
  return {
    ca: caFile && readFile("tls.caFile", caFile, readPublic),
    cert: certFile && readFile("tls.certFile", certFile, readPublic),
    key: keyFile && readFile("tls.keyFile", keyFile, readSecret),
    // For an IP address the client would check the certificate against "localhost".
    checkServerIdentity(_: string, certificate: PeerCertificate): Error | undefined {
      const hosts = servers.map((server) => new URL(server).hostname.replace(/[[\]]/g, ""));
      const mismatches = hosts.map((host) => checkServerIdentity(host, certificate));
      return mismatches.every(Boolean) ? mismatches[0] : undefined;
    },
  };
}

function describe({ path, part, message }: Violation): string {
  const advice = part === "value" && SENSITIVE[String(path[0])];
  return `${formatPath(["remote", ...path])}: ${advice || (path.length === 0 ? withoutValue(message) : message)}`;
}

/** For `remote: "nats://user:password@host"`. */
function withoutValue(message: string): string {
  return message.startsWith('"') ? "give a mapping with name, servers and keyFile" : message;
}

function at<T>(setting: string, read: () => T): T {
  try {
    return read();
  } catch (cause) {
    throw new Error(`remote.${setting}: ${messageOf(cause)}`, { cause });
  }
}
