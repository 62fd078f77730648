// The plugin on other releases of the gateway. test/gateway/next-release.test.ts has the form with asynchronous reads.
import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { alteredApi } from "../harness/altered-api/index.ts";
import { removedUpstream } from "../harness/altered-api/upstream.ts";
import { folderWith } from "../harness/command.ts";
import { escalate } from "../harness/escalation.ts";
import { startGateway } from "../harness/gateway.ts";
import { olderRelease } from "../harness/older-release.ts";
import { packedPlugin } from "../harness/packed-plugin.ts";
import { findingsOf, scenario, scenarioOptions } from "../harness/release-scenario.ts";
import { agents } from "../harness/side-doors.ts";

/** Runs a gateway for the length of the suite that calls this. */
function gatewayOfSuite(options) {
  let gateway;
  before(async () => (gateway = await startGateway(options)));
  after(() => gateway?.stop());
  return () => gateway;
}

/** A plugin that is laid out as this one is, and so sees the same API. All that it does is this import. */
function importer(id, name, subpath) {
  return folderWith({
    "package.json": { name: id, type: "module", openclaw: { extensions: ["./dist/plugin/index.js"] } },
    "openclaw.plugin.json": { id, activation: { onStartup: true }, configSchema: { type: "object" } },
    "dist/plugin/index.js": `import { ${name} } from "openclaw/plugin-sdk/${subpath}"; export default { register() {} };`,
  });
}

describe("the pinned release", () => scenario(gatewayOfSuite(scenarioOptions)));

describe("the pinned release without what later ones have removed", () => {
  const paths = [
    packedPlugin().folder,
    importer("subpath", "readExecApprovalsSnapshot", "infra-runtime"),
    importer("export", "resolveSessionAgentId", "agent-scope-runtime"),
    importer("kept", "resolveAgentConfig", "agent-scope-runtime"),
  ];
  const config = { plugins: { allow: ["peers", "subpath", "export", "kept"], load: { paths } } };
  const running = gatewayOfSuite({ ...scenarioOptions, config, env: alteredApi(removedUpstream).env });

  test("a plugin that imports a removed subpath or export does not load", async () => {
    const { loaded, errors } = (await running().rpc("health")).plugins;
    const errorOf = (plugin) => errors.find(({ id }) => id === plugin).error;
    assert.deepEqual(loaded.toSorted(), ["kept", "peers"]);
    assert.match(errorOf("subpath"), /infra-runtime' is not defined/);
    assert.match(errorOf("export"), /does not provide an export named 'resolveSessionAgentId'/);
  });

  scenario(running);
});

for (const version of ["2026.9.5", "2026.9.4"]) {
  const { path: release, skip } = olderRelease(version);
  describe(`release ${version}`, { skip }, () => scenario(gatewayOfSuite({ ...scenarioOptions, release })));
}

for (const version of ["2026.9.3", "2026.8.2"]) {
  const { path: release, skip } = olderRelease(version);
  describe(`release ${version}, which is too old`, { skip }, () => {
    const running = gatewayOfSuite({ agents, release });

    test("the plugin loads, blocks the guarded calls, and says why in status", async () => {
      const { results, assertFailed } = await escalate(running());
      for (const tool of ["sessions_send", "sessions_spawn", "automations"])
        assert.match(results[tool], /older than 2026\.9\.4/);
      assert.match((await findingsOf(running(), "error")).join("\n"), /older than 2026\.9\.4/);
      assertFailed();
    });
  });
}
