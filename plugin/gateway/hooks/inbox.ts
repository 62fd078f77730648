/** Runs the inbox for scripts, and tells each session's commands how to reach it. */
import { join } from "node:path";
import type { OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";
import type { Run } from "../../mail/host.ts";
import type { Finding } from "../../operator/finding.ts";
import { messageOf } from "../../policy/document/diagnostic.ts";
import { writeLauncher } from "../../socket/launcher.ts";
import { listen, type Listening } from "../../socket/listen.ts";
import { placesFor, usesPipe } from "../../socket/place.ts";
import { createInboxServer } from "../../socket/serve.ts";
import { wantedSocket } from "../../socket/setting.ts";
import { Tokens } from "../../socket/tokens.ts";
import { running } from "../service/current-service.ts";
import type { RunningInbox, Service } from "../service/service.ts";

const OFF = "the inbox for scripts is turned off in the plugin's config";

export async function startInbox(service: Service): Promise<void> {
  const tokens = new Tokens(service.mail);
  const listening = await open(service, tokens).catch((error: unknown) => ({ problems: [messageOf(error)] }));
  const inbox: RunningInbox = (service.inbox = { ...listening, tokens });
  service.checks.push(() => [findingOf(inbox)]);
  service.every(3_600_000, "forgetting dead tokens", () => tokens.forgetDead());

  const { rootDir } = service.api;
  if (!rootDir) throw new Error("the gateway did not say where the plugin is installed");
  const cli = join(rootDir, "dist", "cli", "openclaw-peers.js");
  inbox.launcher = writeLauncher(join(service.folder, "bin"), [process.execPath, cli]);
}

/** The socket, or why there is none. */
export function describeInbox(inbox: Listening | undefined): { socket: string } | { none: string } {
  if (!inbox) return { none: "the inbox for scripts has not started" };
  return inbox.path ? { socket: inbox.path } : { none: inbox.problems.join("; ") || OFF };
}

export function registerInboxVariables(api: OpenClawPluginApi): void {
  api.on("resolve_exec_env", async ({ host, sessionKey }, context) => {
    // A sandbox or another machine cannot reach the socket, and is not to hold a token.
    if (host !== "gateway") return undefined;
    const service = running();
    // An empty value hides one that the gateway inherited, as when another gateway's session started it.
    return {
      OPENCLAW_PEERS_BIN: service?.inbox?.launcher ?? "",
      OPENCLAW_PEERS_SOCKET: service?.inbox?.path ?? "",
      OPENCLAW_PEERS_TOKEN: (service && (await tokenFor(service, sessionKey, context.agentId))) ?? "",
    };
  });
}

/** A turn lies within one generation of its session, so only its first command has to read the gateway's store. */
const tokenOfTurn = new WeakMap<Run, string | undefined>();

async function tokenFor(service: Service, sessionKey = "", agentId?: string): Promise<string | undefined> {
  const { mail, directory, inbox } = service;
  if (!inbox?.path) return undefined;
  return mail.background.attemptAsync("making a token", async () => {
    const turn = mail.provenance.current(service.sessionId({ sessionKey, agentId }) ?? "");
    if (turn && tokenOfTurn.get(turn)) return tokenOfTurn.get(turn);
    const found = await directory.find(sessionKey, agentId);
    // A cron run may be stored only as its job.
    const session = found?.jobId ? ((await directory.get(found.id)) ?? (await directory.get(found.jobId))) : found;
    const token = session && inbox.tokens.issue(session);
    if (turn) tokenOfTurn.set(turn, token);
    return token;
  });
}

async function open(service: Service, tokens: Tokens): Promise<Listening> {
  const { mail, config, folder } = service;
  const wanted = wantedSocket(config.socket, folder);
  if (!wanted) return { problems: [] };
  const stop = new AbortController();
  service.onStop(() => stop.abort());
  const server = createInboxServer({ mail, tokens, requireToken: usesPipe }, stop.signal).unref();
  const listening = await listen(server, placesFor(wanted), stop.signal);
  server.on("error", (error) => mail.host.warn("taking a script's connection", error));
  return listening;
}

function findingOf({ path, problems }: Listening): Finding {
  const part = "socket";
  if (problems.length === 0) return { part, level: "ok", text: path ? `listens at ${path}` : OFF };
  return {
    part,
    level: path ? "warning" : "error",
    text: [path ? `listens at ${path}` : "scripts cannot post", ...problems].join("; "),
    fix: "Set plugins.entries.peers.config.socket to a short absolute path in a folder that only you can write, or to false.",
  };
}
