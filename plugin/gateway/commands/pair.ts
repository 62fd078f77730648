/** `openclaw peers pair`: meets another gateway at the broker, and writes what this one's config lacks for it. */
import { existsSync } from "node:fs";
import { hostname } from "node:os";
import { dirname, join, resolve } from "node:path";
import type { OpenClawConfig } from "openclaw/plugin-sdk/config-contracts";
import type { RemoteConfig } from "../../../schemas/remote.generated.d.ts";
import { plainText } from "../../mail/text/plain-text.ts";
import { listOf } from "../../policy/pattern.ts";
import { dial, describeFault } from "../../remote/broker.ts";
import { createKeyFile, publicKeyText } from "../../remote/keys.ts";
import * as pairing from "../../remote/pairing.ts";
import { readSettings, type Settings } from "../../remote/settings.ts";
import { importSdk } from "../sdk/modules.ts";
import { applyEdit, describeOffer, policyIn, type Edit } from "./setup-plan.ts";

const REMOTE = ["plugins", "entries", "peers", "config", "remote"];
const WAIT_MINUTES = 10;

export interface PairOptions {
  name?: string;
  server?: string[];
  user?: string;
  passwordEnv?: string;
  credentialsFile?: string;
  caFile?: string;
  publish?: string[];
  trustClass?: boolean;
  yes?: boolean;
}

export async function pair(line: string | undefined, options: PairOptions): Promise<void> {
  if (!options.yes && !(process.stdin.isTTY && process.stdout.isTTY)) {
    throw new Error("there is no terminal in which to compare the fingerprints. Add --yes to skip the comparison.");
  }
  const { mutateConfigFile, readConfigFileSnapshotForWrite } = await importSdk("config-mutation", [
    "mutateConfigFile",
    "readConfigFileSnapshotForWrite",
  ]);
  const { resolveStateDir } = await importSdk("state-paths", ["resolveStateDir"]);
  const { snapshot } = await readConfigFileSnapshotForWrite();
  const current = remoteIn(snapshot.runtimeConfig);
  const invitation = line === undefined ? undefined : pairing.readLine(line);

  const own = ownSettings(current, options, invitation, join(resolveStateDir(), "peers", "key.pem"));
  if (own.keyFile && !existsSync(own.keyFile)) createKeyFile(own.keyFile);
  const settings = readSettings({ ...current, ...own, ...passwordFrom(options) }, dirname(snapshot.path));
  // The pairing line may have been altered, and the broker that it names will be sent this gateway's credentials.
  if (own.servers && !options.server) {
    say(`The line names the broker ${settings.connection.servers.join(", ")}.`);
    if (!options.yes && !(await confirm("Is that your broker?"))) return say("Nothing was written.");
  }
  const [other, fingerprint] = await meet(settings, invitation);

  const written = remoteIn(snapshot.sourceConfig);
  const edits = [
    ...Object.entries(own).map(([key, after]): Edit => {
      // Do not show the old credentials, because they may contain a password.
      const before = key === "credentials" ? undefined : written[key as keyof RemoteConfig];
      return { path: [...REMOTE, key], before, after };
    }),
    listingOf(other, written, options),
  ];
  say(
    "",
    `Fingerprint: ${fingerprint}`,
    "",
    ...describeOffer({ name: "pair", why: `Changes to ${snapshot.path}`, edits }),
  );
  if (!options.yes && !(await confirm(`Does ${other.name} show the same fingerprint?`)))
    return say("Nothing was written.");
  await mutateConfigFile({
    baseHash: snapshot.hash,
    afterWrite: { mode: "auto" },
    mutate: (draft) => edits.forEach((edit) => applyEdit(draft, edit)),
  });
  say("", `Written. Next, openclaw peers status should say that ${other.name} is online.`);
  if (policyIn(snapshot.sourceConfig) === undefined) {
    say("A sender needs reach: all in its policy, which openclaw peers setup --preset recommended gives.");
  }
}

async function confirm(message: string): Promise<boolean> {
  const { createClackPrompter } = await importSdk("setup-runtime", ["createClackPrompter"]);
  return createClackPrompter().confirm({ message, initialValue: false });
}

/** What the flags set, and what the config lacks. */
function ownSettings(
  current: Partial<RemoteConfig>,
  { name, server, user, passwordEnv, credentialsFile, caFile, publish }: PairOptions,
  invitation: pairing.Invitation | undefined,
  keyFile: string,
): Partial<RemoteConfig> {
  if (!(server ?? current.servers ?? invitation)) throw new Error("name the broker, as in --server tls://host:4222.");
  if (Boolean(user) !== Boolean(passwordEnv)) throw new Error("--user and --password-env go together.");
  const own: Partial<RemoteConfig> = {
    name: name ?? (current.name ? undefined : hostname().split(".")[0]),
    servers: server ?? (current.servers ? undefined : invitation?.servers),
    keyFile: current.keyFile ? undefined : keyFile,
    publish: publish ? [{ agent: publish }] : current.name ? undefined : [{ agent: "main" }],
    ...(user && { credentials: { user, password: `\${${passwordEnv}}` } }),
    ...(credentialsFile && { credentials: { file: resolve(credentialsFile) } }),
    ...(caFile && { tls: { ...(typeof current.tls === "object" && current.tls), caFile: resolve(caFile) } }),
  };
  return Object.fromEntries(Object.entries(own).filter(([, value]) => value !== undefined));
}

/** The config names the variable, and this command needs its value. */
function passwordFrom({ user, passwordEnv }: PairOptions): Partial<RemoteConfig> {
  if (!passwordEnv) return {};
  const password = process.env[passwordEnv];
  if (!password || !/^[A-Z_][A-Z0-9_]*$/.test(passwordEnv)) {
    throw new Error("--password-env takes the name, in capitals, of a variable that is set here and for the gateway.");
  }
  return { credentials: { user, password } };
}

async function meet(settings: Settings, given?: pairing.Invitation): Promise<[pairing.Identity, fingerprint: string]> {
  const own = { name: settings.name, publicKey: publicKeyText(settings.key) };
  const { servers } = settings.connection;
  const connection = await dial(settings).catch((cause: unknown) => {
    throw new Error(`could not connect to ${servers.join(", ")}: ${describeFault(cause)}`, { cause });
  });
  try {
    const invitation = given ?? pairing.newInvitation(own, servers);
    const invite = (): void =>
      say(
        `Within ${WAIT_MINUTES} minutes, run this on the other gateway:`,
        "",
        `openclaw peers pair ${pairing.lineOf(invitation)}`,
      );
    if (given) await pairing.answerInvitation(connection, given, own);
    const other = given ?? (await pairing.awaitGuest(connection, invitation, WAIT_MINUTES * 60_000, invite));
    return [other, pairing.fingerprintOf(own, other)];
  } finally {
    await connection.close();
  }
}

/** A gateway that comes with a new key does not inherit the trust that the old key had. */
function listingOf(other: pairing.Identity, { gateways = {} }: Partial<RemoteConfig>, options: PairOptions): Edit {
  const spelling = Object.keys(gateways).find((listed) => listed.toLowerCase() === other.name) ?? other.name;
  const before = Object.hasOwn(gateways, spelling) ? gateways[spelling] : undefined;
  const entry = listOf(before?.publicKey).includes(other.publicKey) ? before : { publicKey: other.publicKey };
  return {
    path: [...REMOTE, "gateways", spelling],
    before,
    after: { ...entry, ...(options.trustClass && { trustClass: true }) },
  };
}

function remoteIn(config: OpenClawConfig): Partial<RemoteConfig> {
  return config.plugins?.entries?.peers?.config?.remote ?? {};
}

function say(...lines: string[]): void {
  process.stdout.write(`${plainText(lines.join("\n"))}\n`);
}
