/** The operations as subcommands of `openclaw peers`, each of which calls the running gateway. */
import { setTimeout as sleep } from "node:timers/promises";
import type { OpenClawConfig } from "openclaw/plugin-sdk/config-contracts";
import type { GatewayRpcOpts } from "openclaw/plugin-sdk/gateway-runtime";
import type { OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";
import { plainJson, plainText } from "../../mail/text/plain-text.ts";
import { flagOf, optionsOf, paramsFrom, placeholderOf } from "../../operator/command-line.ts";
import type { Operation } from "../../operator/operation.ts";
import { OPERATIONS } from "../../operator/operations.ts";
import { log } from "../../operator/operations/log.ts";
import { readDraft } from "../../operator/replay/draft-file.ts";
import { messageOf } from "../../policy/document/diagnostic.ts";
import type { LayerName } from "../../policy/policy.ts";
import { importSdk } from "../sdk/modules.ts";
import type { PairOptions } from "./pair.ts";
import type { SetupOptions } from "./setup.ts";

type Command = Parameters<Parameters<OpenClawPluginApi["registerCli"]>[0]>[0]["program"];

const FOLLOW_EVERY_MS = 2000;
const LOG_PAGE = 1000;

/** The commands that an agent may run. The others decide for a person, or would show an agent a held text. */
const FOR_AGENTS_TOO: string[] = OPERATIONS.filter(({ scope }) => scope === "operator.read").map(({ name }) => name);

type Options = GatewayRpcOpts & { follow?: boolean; export?: boolean };

export async function addCommands(peers: Command, config: OpenClawConfig): Promise<void> {
  const setup = peers
    .command("setup")
    .description("Choose a policy, and give the plugin the gateway settings that it needs")
    .option("--preset <name>", "Use this preset as the policy")
    .option("--replace-policy", "Let --preset replace a policy that you wrote")
    .option("--skip <settings...>", "Leave these out: cards, page, path")
    .option("--deny-sessions-send", "Deny sessions_send in the gateway's config, which holds without the plugin too")
    .option("--yes", "Ask nothing");
  act(setup, async () => (await import("./setup.ts")).setUp(setup.opts<SetupOptions>()));

  const pair = peers
    .command("pair")
    .description("Pair this gateway with another, so that their sessions can message each other")
    .argument("[line]", "What this command printed on the other gateway; without it, this gateway goes first")
    .option("--name <name>", "What other gateways call this one (default: the host's name)")
    .option("--server <addresses...>", "The broker, or each node of its cluster")
    .option("--user <user>", "This gateway's user at the broker")
    .option("--password-env <variable>", "The environment variable that holds that user's password")
    .option("--credentials-file <file>", "A NATS .creds file, in place of a user")
    .option("--ca-file <file>", "The certificate by which to trust the broker")
    .option("--publish <agents...>", "The agents whose sessions others may list and message (at first: main)")
    .option("--trust-class", "Believe what the other gateway says of its sessions' classes, powers and marks")
    .option("--yes", "Ask nothing, not even whether the fingerprints match");
  act(pair, async () => (await import("./pair.ts")).pair(pair.args[0], pair.opts<PairOptions>()));

  const clients = [addSelftest(peers, config), ...OPERATIONS.map((operation) => addOperation(peers, operation))];
  // Without --port and the like, the commands still reach the gateway that the config names.
  const sdk = await importSdk("gateway-runtime", ["addGatewayClientOptions"]).catch(() => undefined);
  for (const command of clients) sdk?.addGatewayClientOptions(command);
}

function addSelftest(peers: Command, config: OpenClawConfig): Command {
  const command = peers.command("selftest").description("Prove that the running gateway holds a send that it should");
  command.option("--json", "Print JSON");

  return act(command, async () => {
    const options = command.opts<Options>();
    // The gateway serves a session's tools on its own loopback, where another machine cannot call them.
    const elsewhere = process.env.OPENCLAW_GATEWAY_URL || config.gateway?.mode === "remote";
    if (options.url || (elsewhere && !options.port)) {
      throw new Error("selftest runs on the gateway's own machine. There, choose a gateway with --port, not a URL.");
    }
    const { renderReport, runSelftest } = await import("../doctor/selftest/command.ts");
    const report = await runSelftest((method, params) => request(method, "operator.admin", params, options));
    await print(options.json ? [plainJson(report, 2)] : renderReport(report));
    if (!report.ok) process.exitCode = 1;
  });
}

function addOperation(peers: Command, operation: Operation): Command {
  const { name, summary, words, parameters } = operation;
  const command = peers.command(name).description(summary);
  for (const word of words) command.argument(placeholderOf(operation, word), parameters.properties[word]?.description);
  for (const [option, parameter] of optionsOf(operation))
    command.option(flagOf(option, parameter), parameter.description);
  if (name === "log") {
    command.option("--follow", "Keep printing new entries");
    command.option("--export", "Print every entry that matches, as JSON lines");
  }
  command.option("--json", "Print JSON");

  return act(command, async () => {
    const options = command.opts<Options>();
    const typed = { ...options, ...Object.fromEntries(words.map((word, index) => [word, command.args[index]])) };
    const params = paramsFrom(operation, typed);
    if (options.follow || options.export) return streamLog(params, options);
    const result = await call(operation, name === "replay" ? withDraft(params) : params, options);
    await print(options.json ? [plainJson(result, 2)] : render(operation, result));
    if (operation.failed?.(result)) process.exitCode = 1;
  });
}

/** The draft is a file on this machine, and the gateway is sent the document. */
function withDraft(params: object): object {
  const { policy, layer } = params as { policy: string; layer?: LayerName };
  return { ...params, policy: readDraft(policy, layer) };
}

function act(command: Command, work: () => Promise<void>): Command {
  return command.action(async () => {
    try {
      if (process.env.OPENCLAW_SHELL === "exec" && !FOR_AGENTS_TOO.includes(command.name())) {
        throw new Error(`${command.name()} is for a person, and this is an agent's shell. Ask your user to run it.`);
      }
      await work();
    } catch (error) {
      process.stderr.write(`peers: ${plainText(messageOf(error))}\n`);
      process.exitCode = 1;
    }
  });
}

/** `--export` begins at the first entry, and `--follow` begins at the last few. */
async function streamLog(filters: object, options: Options): Promise<void> {
  let params = options.export ? { after: 0, limit: LOG_PAGE, ...filters } : filters;
  for (let headed = false; ;) {
    const page = await call(log, params, options);
    if (page.entries.length > 0) {
      const asJson = options.export ?? options.json;
      await print(asJson ? page.entries.map((entry) => plainJson(entry)) : render(log, page).slice(headed ? 1 : 0));
      headed = true;
    } else if (options.follow) await sleep(FOLLOW_EVERY_MS);
    else return;
    params = { limit: LOG_PAGE, ...filters, after: page.cursor };
  }
}

function call<Result>({ name, scope }: Operation<Result>, params: object, options: Options): Promise<Result> {
  return request<Result>(`peers.${name}`, scope, params, options).catch((error: unknown) => {
    // `show` needs the admin scope for a message that is no longer held.
    if (!(error as { details?: { needsAdmin?: boolean } }).details?.needsAdmin) throw error;
    return request(`peers.${name}`, "operator.admin", params, options);
  });
}

async function request<Result>(
  method: string,
  scope: Operation["scope"],
  params: object,
  options: Options,
): Promise<Result> {
  const { callGatewayFromCli } = await importSdk("gateway-runtime", ["callGatewayFromCli"]);
  try {
    return (await callGatewayFromCli(method, options, params, { scopes: [scope], progress: false })) as Result;
  } catch (cause) {
    if (!method.startsWith("peers.") || !/unknown method|missing scope/.test(messageOf(cause))) throw cause;
    throw new Error(
      `${messageOf(cause)}. If the gateway has not loaded the plugin, run openclaw peers setup and restart it.`,
      { cause },
    );
  }
}

function render<Result>(operation: Operation<Result>, result: Result): string[] {
  const lines = operation.render(result, { chat: false, command: "openclaw peers", now: Date.now(), timeZone: "UTC" });
  return [...lines, ...(operation.quote ? [operation.quote(result)] : [])].map(plainText);
}

/** Waits until the output is written, because the gateway's CLI ends the process when a command returns. */
function print(lines: string[]): Promise<unknown> {
  return new Promise((written) => process.stdout.write(`${lines.join("\n")}\n`, written));
}
