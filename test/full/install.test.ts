/** From nothing to working, as a user does it: `openclaw plugins install`, then `openclaw peers setup`. */
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, readFileSync } from "node:fs";
import path from "node:path";
import { test, type TestContext } from "node:test";
import { createHome } from "../harness/gateway-home.ts";
import { Gateway } from "../harness/gateway.ts";
import { reaches } from "../harness/mailroom.ts";
import { Model } from "../harness/model.ts";
import { checkout, packedPlugin } from "../harness/packed-plugin.ts";
import { throwawayFolder } from "../harness/throwaway.ts";

const { tarball } = packedPlugin();

/** A gateway that has never seen the plugin, and is not running yet. An install needs no registry. */
async function newGateway(t: TestContext): Promise<Gateway> {
  const model = await Model.start();
  const options = { plugin: false, agents: { ops: {} }, env: { npm_config_offline: "true" } } as const;
  const gateway = new Gateway(await createHome(options, model.url), model);
  t.after(() => gateway.stop());
  return gateway;
}

async function run(gateway: Gateway, ...args: string[]): Promise<string> {
  const { code, stdout, stderr } = await gateway.cli(...args);
  assert.equal(code, 0, `openclaw ${args.join(" ")}\n${stdout}\n${stderr}`);
  return stdout;
}

async function installAndSetUp(gateway: Gateway, source: string): Promise<void> {
  const setup = ["peers", "setup", "--preset", "recommended", "--yes"];
  await run(gateway, "plugins", "install", source, "--force", "--accept-capabilities");
  assert.match(await run(gateway, ...setup), /\+ plugins\.entries\.peers\.hooks\.allowConversationAccess: true/);
  const written = readFileSync(gateway.home.configFile, "utf8");
  assert.match(await run(gateway, ...setup), /Nothing to change/);
  assert.equal(readFileSync(gateway.home.configFile, "utf8"), written);
}

async function deliversAndConfines(gateway: Gateway): Promise<void> {
  const [dev, ops] = [await gateway.session({ mode: "full" }), await gateway.session({ agent: "ops", mode: "full" })];
  const web = await gateway.session({ mode: "read-only" });
  const confined = await gateway.call(web, "peers_send", { to: ops.name, message: "restart it" });
  assert.partialDeepStrictEqual(confined, { confined: true, reason: "rule" });
  await reaches(gateway, confined, "delivered");
  const sent = await gateway.call(dev, "peers_send", { to: ops.name, message: "the build is green" });
  await reaches(gateway, sent, "delivered");
  await gateway.idle(ops);
  const prompts = gateway.model
    .turns(ops)
    .map(({ prompt }) => prompt)
    .join();
  assert.match(prompts, /the build is green/);
  assert.doesNotMatch(prompts, /restart it/);
  const { findings } = await gateway.rpc("peers.status");
  assert.ok(findings.some(({ text }) => text === "gateway: in force (preset:recommended)"));
  assert.deepEqual(
    findings.filter(({ level }) => level === "error"),
    [],
  );
}

function repositoryOfCheckout(): string {
  const folder = throwawayFolder();
  const isCommitted = (file: string) => !["node_modules", ".git", ".cache"].includes(path.relative(checkout, file));
  cpSync(checkout, folder, { recursive: true, filter: isCommitted });
  const identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"];
  for (const args of [
    ["init", "-q"],
    ["add", "-A"],
    [...identity, "commit", "-qm", "Copy the checkout"],
  ]) {
    execFileSync("git", args, { cwd: folder, env: { PATH: process.env.PATH, HOME: folder } });
  }
  return folder;
}

test("a tarball install delivers, confines, and lets a session's shell post", async (t) => {
  const gateway = await newGateway(t);
  await installAndSetUp(gateway, `npm-pack:${tarball}`);
  await gateway.restart();
  await deliversAndConfines(gateway);

  const shell = await gateway.session({ mode: "full" });
  const output = await gateway.call(shell, "exec", { command: 'true; openclaw-peers post "tests finished"' });
  assert.match(JSON.stringify(output), /queued|delivered/);
  const entry = await gateway.until(async () => {
    const { entries } = await gateway.rpc("peers.log", { to: shell.key, status: "delivered" });
    return entries[0];
  });
  assert.partialDeepStrictEqual(entry, { from: "script", reason: "own-child", preview: "tests finished" });
});

test("a git install delivers and confines", async (t) => {
  const gateway = await newGateway(t);
  await installAndSetUp(gateway, `git:file://${repositoryOfCheckout()}`);
  await gateway.restart();
  await deliversAndConfines(gateway);
});
