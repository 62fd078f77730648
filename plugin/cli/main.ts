/** The `openclaw-peers` command. Each subcommand is loaded only when it runs, so that the start is quick. */
import { Command, CommanderError, Option } from "commander";
import packageJson from "../../package.json" with { type: "json" };
import { EXIT, printError } from "./output.ts";

// Node calls its SQLite experimental, which is nothing that a user can act on.
process.removeAllListeners("warning");
// A reader such as `head` may close the pipe early.
process.stdout.on("error", () => process.exit());

const program = new Command("openclaw-peers")
  .description("Check and test openclaw-peers policy, without a gateway.")
  .version(packageJson.version)
  .showHelpAfterError("Add --help for usage.")
  .addHelpText("after", "\nExit codes: 0 all is well, 1 found a problem, 2 wrong use.")
  .exitOverride();

const json = new Option("--json", "print the result as JSON");

const managed = new Option("--managed <path>", "the managed layer: a file or a folder");
const policy = new Option("--policy <file>", "the gateway layer: a file or preset:NAME");

program
  .command("check")
  .description("find every error in policy files, and run their tests")
  .argument("<file...>", "policy files, in YAML, JSON5 or JSON; or a folder of managed policy")
  .addOption(
    new Option("--layer <layer>", "read them as this layer, whatever their names say").choices([
      "managed",
      "gateway",
      "project",
      "local",
    ]),
  )
  .option("--config <file>", "a gateway's config, to warn of agents that it does not have")
  .addOption(json)
  .action(async (files: string[], options: object) => (await import("./check.ts")).check(files, options));

program
  .command("explain")
  .description("say what a message would meet, and why")
  .argument("<from>", 'an agent with any fields, such as "support,mode=read-only"; or "script"')
  .argument("<to>", 'the same for the receiver, such as "ops,mode=full"')
  .option("--via <session>", "an earlier sender in the chain; repeat for more", (one, all: string[] = []) => [
    ...all,
    one,
  ])
  .option("--answer", "the message answers one that the receiver asked")
  .option("--task <task>", 'its task, such as "by=stranger,marks=untrusted"; by default an owner\'s with no mark')
  .option("--direct", "the sender needs the real conversation")
  .option("--config <file>", "a gateway's config, for its agents and its policy")
  .addOption(managed)
  .addOption(new Option("--session <value>", "the receiver's session layer").choices(["accept", "hold", "refuse"]))
  .addOption(policy)
  .option("--project <file>", "the project layer")
  .option("--local <file>", "the local layer")
  .addOption(json)
  .addHelpText(
    "after",
    "\nFields: mode, execMode, exec, sandboxed, bypassAvailable, ownShell, kind, key, channel, project, incognito, gateway, trustClass, powers, marks. Join several powers or marks with +.",
  )
  .action(async (from: string, to: string, options: object) =>
    (await import("./explain.ts")).explain(from, to, options),
  );

program
  .command("paths")
  .description("show who can reach whom; fail if text can get to another agent's commands with no person asked")
  .argument("<config>", "a gateway's config, such as ~/.openclaw/openclaw.json")
  .addOption(managed)
  .addOption(policy)
  .option("--against <old>", "an earlier config, policy file or preset:NAME; fail only if a route to commands opens")
  .addOption(new Option("--mermaid", "print a Mermaid graph").conflicts(["json", "against"]))
  .addOption(json)
  .action(async (config: string, options: object) => (await import("./paths.ts")).paths(config, options));

program
  .command("replay")
  .description("say which decisions in an exported log a draft of the policy would change")
  .argument("<file>", "the draft: a file or preset:NAME")
  .requiredOption("--log <export>", "the output of openclaw peers log --export")
  .addOption(
    new Option("--layer <layer>", "the layer whose place it takes").choices(["managed", "gateway", "project", "local"]),
  )
  .option("--since <time>", "a date, or a duration ago such as 7d")
  .addOption(json)
  .action(async (file: string, options: { log: string }) => (await import("./replay.ts")).replay(file, options));

program
  .command("test")
  .description("run fixtures on a simulated gateway")
  .argument("<file...>", "fixture files, in YAML, JSON5 or JSON")
  .option("--verbose", "name the cases that pass too")
  .addOption(json)
  .action(async (files: string[], options: object) => (await import("./test.ts")).test(files, options));

program
  .command("post")
  .description("post a message to a session, through its gateway's inbox for scripts")
  .argument("[text...]", "the message; without it, standard input")
  .option("--to <session>", "a name or key; by default the session whose shell this is")
  .option("--socket <path>", "by default $OPENCLAW_PEERS_SOCKET, else the gateway's usual one")
  .addOption(json)
  .addHelpText("after", "\nExit codes: 0 queued or delivered, 1 refused, 2 wrong use, 3 held, 4 no inbox answered.")
  .action(async (words: string[], options: object) => (await import("./post.ts")).post(words, options));

program
  .command("keygen")
  .description("make this gateway's signing key, and print the config for it and for other gateways")
  .option("--name <name>", "what other gateways will call this one (default: the host's name)")
  .option("--out <file>", "the key file; one that exists is kept, and shown", "~/.openclaw/peers/key.pem")
  .addOption(json)
  .action(async (options: { out: string }) => (await import("./keygen.ts")).keygen(options));

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? EXIT.ok : EXIT.wrongUse;
  } else {
    printError(error);
    process.exitCode = (error as Error).name === "WrongUse" ? EXIT.wrongUse : EXIT.problem;
  }
}
