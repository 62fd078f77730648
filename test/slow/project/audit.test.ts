import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import path from "node:path";
import { test } from "node:test";
import { checkout } from "../../harness/packed-plugin.ts";
import { throwawayFolder } from "../../harness/throwaway.ts";

const { packages } = JSON.parse(readFileSync(path.join(checkout, "package-lock.json"), "utf8"));

/** Runs the script, and so the real `npm audit`, against a registry on loopback. */
async function audit(status, advisories = {}) {
  const registry = createServer((request, response) => {
    const name = decodeURIComponent(request.url.slice(1));
    const version = packages[`node_modules/${name}`]?.version;
    const isAudit = request.method === "POST";
    response.writeHead(isAudit ? status : 200, { "content-type": "application/json" });
    response.end(JSON.stringify(isAudit ? advisories : { name, versions: { [version]: { name, version } } }));
  }).listen(0, "127.0.0.1");
  await once(registry, "listening");
  const env = {
    PATH: process.env.PATH,
    HOME: throwawayFolder(),
    npm_config_registry: `http://127.0.0.1:${registry.address().port}`,
    npm_config_fetch_retries: "0",
  };
  return new Promise((resolve) =>
    execFile(process.execPath, ["scripts/audit.js"], { cwd: checkout, env }, (error, stdout, stderr) => {
      registry.close();
      resolve({ code: error?.code ?? 0, said: stdout + stderr });
    }),
  );
}

function advisory(name, versions = "*") {
  return { [name]: [{ id: 1, title: "A flaw", url: "advisory-1", severity: "low", vulnerable_versions: versions }] };
}

test("an advisory for a bundled package fails the audit, even for one that is bundled indirectly", async () => {
  assert.deepEqual(await audit(200, advisory("tweetnacl")), { code: 1, said: "tweetnacl: A flaw (low) advisory-1\n" });
});

test("an advisory for a tool, or for a tool's version of a bundled package, does not", async () => {
  const { code, said } = await audit(200, { ...advisory("prettier"), ...advisory("ajv", "<7") });
  assert.match(said, /^None of the \d+ bundled packages/);
  assert.equal(code, 0);
});

test("a registry without audits is skipped aloud, and a broken one fails", async () => {
  const [without, broken] = [await audit(405), await audit(500)];
  assert.match(without.said, /^SKIPPED/);
  assert.match(broken.said, /could not be audited: 500/);
  assert.deepEqual([without.code, broken.code], [0, 1]);
});
