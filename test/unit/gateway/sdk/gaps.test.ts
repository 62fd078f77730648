/** A registration that fails closes the plugin if the guard needs it, and only then. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { allGaps, whyUnguarded } from "../../../../plugin/gateway/sdk/gaps.ts";
import plugin from "../../../../plugin/index.ts";

function registerWithout(missing?: string): void {
  const given = { id: "peers", registrationMode: "full", logger: { error() {} } };
  plugin.register(new Proxy(given, { get: (api, key) => (key === missing ? undefined : (api[key] ?? (() => {}))) }));
}

for (const member of ["registerService", "registerTrustedToolPolicy", "on"]) {
  test(`without api.${member} the plugin closes, until it is registered whole`, () => {
    registerWithout(member);
    assert.match(whyUnguarded(), new RegExp(`api\\.${member} failed`));
    registerWithout();
    assert.deepEqual([whyUnguarded(), allGaps()], [undefined, []]);
  });
}

for (const member of ["registerTool", "registerHook", "registerCommand", "registerAgentToolResultMiddleware"]) {
  test(`without api.${member} the guard goes on, and the gap is reported`, () => {
    registerWithout(member);
    assert.equal(whyUnguarded(), undefined);
    assert.match(allGaps()[0].text, new RegExp(`api\\.${member} failed`));
  });
}
