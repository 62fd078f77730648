import assert from "node:assert/strict";
import { globSync } from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { OWNER_ONLY_TOOLS } from "../../../../plugin/gateway/guard/owner-tools.ts";
import { checkout } from "../../../harness/packed-plugin.ts";

test("the guard's list of owner-only tools is the gateway's", async () => {
  const [file] = globSync(path.join(checkout, "node_modules/openclaw/dist/dangerous-tools-*.mjs"));
  // The gateway's build names this export `r`: it is GATEWAY_OWNER_ONLY_CORE_TOOLS.
  const { r: theirs } = await import(pathToFileURL(file).href);
  assert.deepEqual(OWNER_ONLY_TOOLS, theirs);
});
