/** From nothing to an approved action, as a user does it: each kind of install, and then the rest of the tutorial. */
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, readFileSync, rmSync } from "node:fs";
import path from "node:path";
import { test, type TestContext } from "node:test";
import { FETCHES_LOOPBACK, Site } from "../../scripts/bench/flow/site.ts";
import { createHome } from "../harness/gateway-home.ts";
import { Gateway } from "../harness/gateway.ts";
import { reaches } from "../harness/mailroom.ts";
import { Model } from "../harness/model.ts";
import { checkout, packedPlugin } from "../harness/packed-plugin.ts";
import { throwawayFolder } from "../harness/throwaway.ts";
import { approveAnAction, Reader } from "./tutorial.ts";

// This builds dist/, which both installs take from a copy of the checkout.
packedPlugin();

/** A gateway that has never seen the plugin, and is not running yet. An install needs no registry. */
async function newGateway(t: TestContext): Promise<Gateway> {
  const model = await Model.start();
  const home = await createHome({ plugin: false, config: { tools: FETCHES_LOOPBACK } }, model.url);
  const gateway = new Gateway(home, model);
  t.after(() => gateway.stop());
  return gateway;
}

async function setUp(reader: Reader, gateway: Gateway): Promise<void> {
  const { line } = reader.take(/peers setup --preset recommended/);
  assert.match(await reader.run(line), /\+ plugins\.entries\.peers\.hooks\.allowConversationAccess: true/);
  const written = readFileSync(gateway.home.configFile, "utf8");
  assert.match(await reader.run(line), /Nothing to change/);
  assert.equal(readFileSync(gateway.home.configFile, "utf8"), written);
}

/** Everything between the install and the cleaning up. */
async function followTutorial(t: TestContext, reader: Reader, gateway: Gateway): Promise<void> {
  await setUp(reader, gateway);
  for (const command of [/agents add/, /agents add/, /config set/, /config set/]) await reader.type(command);
  // That command is for a gateway that is installed as a service.
  reader.take(/^openclaw gateway restart$/);
  await gateway.restart();
  await reader.type(/peers status/);

  const site = await Site.start();
  t.after(() => site.stop());
  const text = "This domain is for use in examples.";
  await approveAnAction(reader, gateway, { text, ...(site.page(text).args as { url: string }) });
}

async function cleanUp(reader: Reader): Promise<void> {
  for (const command of [/agents delete research/, /agents delete ops/]) await reader.type(command);
  assert.deepEqual(reader.remaining, []);
  assert.deepEqual(reader.misquoted, []);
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

test("a tarball install into a running gateway runs the tutorial, delivers, confines, and lets a shell post", async (t) => {
  const gateway = await newGateway(t);
  await gateway.restart();
  const [reader, clone] = [new Reader(gateway), repositoryOfCheckout()];
  await reader.type(/^npm pack$/, {}, clone);
  await reader.type(/plugins install npm-pack:/, {}, clone);
  reader.take(/plugins install git:/);
  rmSync(clone, { recursive: true });
  await followTutorial(t, reader, gateway);
  await deliversAndConfines(gateway);

  const shell = await gateway.session({ mode: "full" });
  const output = await gateway.call(shell, "exec", { command: 'true; openclaw-peers post "tests finished"' });
  assert.match(JSON.stringify(output), /queued|delivered/);
  const entry = await gateway.until(async () => {
    const { entries } = await gateway.rpc("peers.log", { to: shell.key, status: "delivered" });
    return entries[0];
  });
  assert.partialDeepStrictEqual(entry, { from: "script", reason: "own-child", preview: "tests finished" });
  await cleanUp(reader);
});

test("a git install into a stopped gateway runs the tutorial, delivers and confines", async (t) => {
  const gateway = await newGateway(t);
  const reader = new Reader(gateway);
  reader.take(/^npm pack$/);
  reader.take(/plugins install npm-pack:/);
  await reader.type(/plugins install git:URL/, { URL: `file://${repositoryOfCheckout()}` });
  await followTutorial(t, reader, gateway);
  await deliversAndConfines(gateway);
  await cleanUp(reader);
});
