/** Follows docs/tutorial.md in a gateway's HOME. Every command and every quoted output comes from that page. */
import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import path from "node:path";
import { text } from "node:stream/consumers";
import type { Gateway } from "../harness/gateway.ts";
import type { Seen } from "../harness/model-request.ts";
import type { Step } from "../harness/model.ts";
import { checkout } from "../harness/packed-plugin.ts";
import { throwawayProcess } from "../harness/throwaway.ts";

interface Command {
  line: string;
  /** What the page says that it prints. */
  quoted?: string;
}

/** Someone who types the tutorial's commands into a shell, in order. */
export class Reader {
  readonly remaining: Command[] = commandsOfTutorial();
  /** The commands that did not print what the page quotes, with what they did print. One run finds them all. */
  readonly misquoted: string[] = [];
  readonly #gateway: Gateway;

  constructor(gateway: Gateway) {
    this.#gateway = gateway;
  }

  /** Takes the next command without running it. */
  take(expected: RegExp): Command {
    const command = this.remaining.shift();
    assert.match(command?.line ?? "", expected);
    return command!;
  }

  /** Runs the next command, with each key of `fill` replaced by its value, and checks the output that the page quotes. */
  async type(expected: RegExp, fill: Record<string, string> = {}, cwd?: string): Promise<string> {
    const { line, quoted = "" } = this.take(expected);
    const filled = Object.entries(fill).reduce((typed, [word, value]) => typed.replace(word, value), line);
    const output = await this.run(filled, cwd);
    if (!withoutIdsAndTimes(output).includes(withoutIdsAndTimes(quoted))) this.misquoted.push(`${line}\n${output}`);
    return output;
  }

  async run(line: string, cwd = this.#gateway.home.dir): Promise<string> {
    const { program, env } = this.#gateway.home;
    const script = `openclaw() { node "$0" "$@"; }; ${line}`;
    const shell = throwawayProcess("sh", ["-c", script, program], { env, cwd, stdio: ["ignore", "pipe", "pipe"] });
    const [stdout, stderr, [code]] = await Promise.all([text(shell.stdout!), text(shell.stderr!), once(shell, "exit")]);
    assert.equal(code, 0, `${line}\n${stdout}\n${stderr}`);
    return stdout;
  }
}

function commandsOfTutorial(): Command[] {
  const page = readFileSync(path.join(checkout, "docs/tutorial.md"), "utf8");
  const commands: Command[] = [];
  for (const [, language, body] of page.matchAll(/^```(\w*)\n(.*?)\n```$/gms)) {
    assert.match(language!, /^(sh|text)$/);
    if (language === "sh") commands.push(...body!.split("\n").map((line) => ({ line })));
    else commands.at(-1)!.quoted = body;
  }
  return commands;
}

function withoutIdsAndTimes(output: string): string {
  return output.replace(/\b[a-z0-9]{14}\b/g, "ID").replace(/\d+ \w+ \d{4}, \d\d:\d\d \w+/g, "TIME");
}

/** A model that does what the tutorial's messages ask, and then repeats the tool's result. */
function followRequest({ prompt, results }: Seen): Step | undefined {
  if (results.length > 0) return { say: results[0]! };
  const [, url] = /Use web_fetch to read (\S+)/.exec(prompt) ?? [];
  if (url) return { tool: "web_fetch", args: { url } };
  const [, to, message] = /Use peers_send.* to send (\w+) this message: (.+)/.exec(prompt) ?? [];
  if (to) return { tool: "peers_send", args: { to, message } };
  const [, command] = /Run (?:exactly )?this command.*?: (.+)/.exec(prompt) ?? [];
  return command ? { tool: "exec", args: { command } } : undefined;
}

/** Steps 4 to 7. `page` stands in for the public web page, so that the test stays on loopback. */
export async function approveAnAction(
  reader: Reader,
  gateway: Gateway,
  page: { url: string; text: string },
): Promise<void> {
  const file = path.join(gateway.home.dir, "peers-tutorial/approved.txt");
  gateway.model.script("*", followRequest);
  assert.ok((await reader.type(/agent --agent ops/)).includes((await reader.run("uname")).trim()));
  const fetched = await reader.type(/ https:\/\/example\.com /, { "https://example.com": page.url });
  assert.ok(fetched.includes(page.text), fetched);
  await reader.type(/peers marks/);

  // This stands for an open Control UI, without which the gateway keeps no card.
  const app = await gateway.connect({ caps: ["approvals"] });
  assert.match(await reader.type(/agent --agent research .*peers_send/), /"confined": ?true/);
  const { side } = await gateway.until(async () => (await gateway.rpc("peers.held")).actions[0]);
  const rows = [...(await reader.type(/peers held/)).matchAll(/^(\w+) +research +ops .* exec /gm)];
  assert.equal(rows.length, 1);
  const ID = rows[0]![1]!;
  await reader.type(/peers show ID/, { ID });
  const card = await gateway.until(async () => (await app.rpc("plugin.approval.list"))[0]);
  assert.equal(card.request.sessionKey, "agent:ops:main");
  app.close();
  assert.ok(!existsSync(file));

  assert.match(await reader.type(/peers approve ID/, { ID }), /^Approved/m);
  await gateway.until(() => existsSync(file), { what: file });
  await gateway.idle(side);
  assert.match(await reader.type(/^cat /), /\d\d:\d\d:\d\d/);
  gateway.model.script("*");
}
