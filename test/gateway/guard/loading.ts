/** What the gateway does with a plugin that it cannot load. This leaves the gateway stopped. */
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { replaceFile } from "../../harness/gateway-home.ts";
import { gateway } from "./setup.ts";

test("the gateway starts without a plugin that throws", async () => {
  const { plugins } = await gateway.rpc("health");
  assert.deepEqual(plugins.loaded, ["peers"]);
  assert.match(plugins.errors.find(({ id }) => id === "probe").error, /thrown on purpose/);
});

test("the gateway does not start on config that fails the manifest", async () => {
  await gateway.stop();
  const config = JSON.parse(readFileSync(gateway.home.configFile, "utf8"));
  config.plugins.entries.peers.config.stray = true;
  replaceFile(gateway.home.configFile, config);
  await assert.rejects(gateway.restart(), /It exited[^]*config is invalid/);
});
