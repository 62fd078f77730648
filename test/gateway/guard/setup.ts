/** The gateway for tests of policy and of the gateway's own tools, and their shorthands. */
import assert from "node:assert/strict";
import { globSync } from "node:fs";
import path from "node:path";
import { after, before, describe, test } from "node:test";
import { readFixture } from "../../../plugin/simulator/fixtures/read.ts";
import { runSteps } from "../../../plugin/simulator/fixtures/run.ts";
import { gatewayDriver } from "../../harness/fixture-driver.ts";
import { replaceFile } from "../../harness/gateway-home.ts";
import { startGateway } from "../../harness/gateway.ts";
import { packedPlugin } from "../../harness/packed-plugin.ts";
import { buildProbe } from "../../harness/probe.ts";
import { agents } from "../../harness/side-doors.ts";
import { throwawayFolder } from "../../harness/throwaway.ts";

const folder = throwawayFolder();
export const places = { managedFile: path.join(folder, "managed.yaml"), socket: path.join(folder, "inbox.sock") };
export const gateway = await startGateway({
  lean: true,
  agents: {
    ...agents,
    support: {},
    filer: { tools: { exec: { mode: "deny" } } },
    lead: {},
    infra: {},
    chatty: { tools: { profile: "messaging" } },
    coder: { tools: { profile: "coding", deny: ["group:web"] } },
    minimal: { tools: { profile: "minimal" } },
    narrow: { tools: { allow: ["exec", "sessions_list", "sessions_send"] } },
  },
  plugin: { socket: places.socket },
  env: { OPENCLAW_PEERS_MANAGED_DIR: folder },
  config: {
    gateway: { tools: { allow: ["sessions_spawn"] } },
    plugins: {
      allow: ["peers", "probe"],
      load: { paths: [packedPlugin().folder, buildProbe(path.join(import.meta.dirname, "throwing-probe.ts"))] },
    },
  },
});
export const { model } = gateway;
after(() => gateway.stop());

export const SILENT = "\nSAY REPLY_SKIP";
export const session = (options = {}) => gateway.session(options);
export const pair = async (from = {}, to = {}) => [await session(from), await session(to)];
export const logOf = async (from) => (await gateway.rpc("peers.log", { from: from.key, limit: 500 })).entries;
export const statusesOf = async (from) => (await logOf(from)).map(({ status }) => status);
export const given = (to, text) => model.turns(to).filter(({ prompt }) => prompt.includes(text));
export const untilGiven = (to, text) =>
  gateway.until(() => given(to, text)[0], { what: `${to.key} to be given ${text}` });
export const untilLogged = (from, status) => gateway.until(async () => (await statusesOf(from)).includes(status));
export const send = (from, to, message, more = {}) =>
  gateway.call(from, "sessions_send", { sessionKey: to.key, message, timeoutSeconds: 0, ...more });

/** Tests that run side by side under one policy. */
export function under(name, policy, tests) {
  describe(name, { concurrency: 4 }, () => {
    before(() => gateway.setPolicy(policy));
    tests();
  });
}

/** One turn that makes these calls, and their results as text. */
export async function callAll(from, steps) {
  await gateway.turn(
    from,
    model.task(({ results }) => steps[results.length]),
  );
  return model.requests(from).findLast(({ results }) => results.length === steps.length).results;
}

export function clearPolicy() {
  replaceFile(places.managedFile, "");
  gateway.setPolicy("");
}

/** Runs these fixture cases as they run on the simulator, so that the two cannot drift apart. */
export function fixtures(names) {
  const cases = globSync("fixtures/*.yaml").flatMap(readFixture);
  describe("fixtures", () => {
    after(clearPolicy);
    for (const name of names) {
      test(name, async () => {
        const { value } = cases.find((each) => each.name === name);
        assert.equal(await runSteps(value, await gatewayDriver(gateway, places, value)), undefined);
      });
    }
  });
}
