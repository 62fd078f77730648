import assert from "node:assert/strict";
import { test } from "node:test";
import { deprecatedUses } from "../../harness/deprecations.ts";

const SCOPE = '"openclaw/plugin-sdk/agent-scope-runtime"';
const API = 'declare const api: import("openclaw/plugin-sdk/plugin-entry").OpenClawPluginApi;';

/** What each plants, its text, and what must be found in it. */
const PLANTED = [
  ["an import", 'import "openclaw/plugin-sdk/infra-runtime";', "openclaw/plugin-sdk/infra-runtime"],
  ["a late import", 'await import("openclaw/plugin-sdk/infra-runtime");', "openclaw/plugin-sdk/infra-runtime"],
  ["a path in the records only", 'import "openclaw/plugin-sdk/tool-plugin";', "openclaw/plugin-sdk/tool-plugin"],
  ["a path in the docs only", 'import "openclaw/plugin-sdk/discord";', "openclaw/plugin-sdk/discord"],
  ["an imported name", `import { listAgentIds, resolveSessionAgentId } from ${SCOPE};`, "resolveSessionAgentId"],
  ["a name in a table", 'export default ["listAgentIds", "resolveSessionAgentId"];', "resolveSessionAgentId"],
  ["a member of the API", `${API} api.runtime.system.requestHeartbeatNow();`, "requestHeartbeatNow"],
  ["a destructured member", `${API} const { logger, setRunContext } = api;`, "setRunContext"],
  [
    "a key of an object",
    `${API} const part: Partial<typeof api> = { id: "", getRunContext: undefined };`,
    "getRunContext",
  ],
];

const fileOf = (index) => `plugin/planted-${index}.ts`;
const uses = deprecatedUses(Object.fromEntries(PLANTED.map(([, text], index) => [fileOf(index), text])));

test("the plugin uses nothing that the pinned gateway marks as deprecated", () => {
  assert.deepEqual(
    uses.filter((use) => !use.startsWith("plugin/planted-")),
    [],
  );
});

for (const [index, [what, , name]] of PLANTED.entries()) {
  test(`the check finds ${what}`, () => {
    assert.deepEqual(
      uses.filter((use) => use.startsWith(fileOf(index))),
      [`${fileOf(index)}: ${name}`],
    );
  });
}
