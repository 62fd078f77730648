/** OpenClaw's own plugin inspector reads the packed plugin, and compares it with the pinned gateway. It runs neither. */
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { appendFileSync, cpSync, globSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { checkout, packedPlugin } from "../../harness/packed-plugin.ts";
import { throwawayFolder } from "../../harness/throwaway.ts";

const modules = path.join(checkout, "node_modules");

function inspect(addition = "") {
  const home = throwawayFolder();
  const cwd = path.join(home, "package");
  cpSync(packedPlugin().folder, cwd, { recursive: true });
  // The bundler wraps long lines inside strings and after a dot, where the inspector would then miss a name.
  // It would also take a pattern such as "memory/*" for the start of a comment, of which the bundle has none.
  for (const file of globSync(`${cwd}/dist/**/*.js`)) {
    writeFileSync(
      file,
      readFileSync(file, "utf8")
        .replace(/\\\n|(?<=\bapi\.)\n/g, "")
        .replaceAll("/*", "/ *"),
    );
  }
  appendFileSync(path.join(cwd, "dist/plugin/index.js"), addition);
  const check = [path.join(modules, ".bin/plugin-inspector"), "check", "--json", "--openclaw", `${modules}/openclaw`];
  const { stdout, stderr } = spawnSync(process.execPath, check, { cwd, env: { HOME: home }, encoding: "utf8" });
  assert.ok(stdout, stderr);
  const { targetOpenClaw, breakages, warnings, fixtures } = JSON.parse(stdout);
  assert.equal(targetOpenClaw.status, "ok");
  return { findings: [...breakages, ...warnings], seen: fixtures[0] };
}

test("the inspector has no fault for the packed plugin, and warns only that it is shown the model's input", () => {
  const { findings, seen } = inspect();
  assert.deepEqual(
    findings.map(({ code, evidence }) => [code, evidence.map((place) => place.split(" ")[0])]),
    [["conversation-access-hook", ["llm_input", "llm_output"]]],
  );
  assert.ok(seen.hooks.includes("before_agent_run"));
  assert.ok(seen.registrations.includes("registerTrustedToolPolicy"));
  assert.ok(seen.sdkImports.includes("openclaw/plugin-sdk/session-store-runtime"));
});

test("the inspector finds a module, a hook and a registration that the gateway lacks", () => {
  const { findings } = inspect(`
    await import("openclaw/plugin-sdk/no-such-module");
    api.on("no_such_hook", () => {});
    api.registerNoSuchThing({});
  `);
  for (const name of [/no-such-module/, /no_such_hook/, /registerNoSuchThing/])
    assert.match(JSON.stringify(findings), name);
});
