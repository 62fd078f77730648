/** The offline command, given files and workspaces as they are named on Windows and on macOS. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { command } from "../../harness/command.ts";

for (const [system, folder, workspace, same] of [
  ["Windows", String.raw`C:\Users\Zoë O'Neil`, "C:\\Users\\Zoë\\Shop\\", "C:/Users/Zoë/Shop"],
  ["macOS", "Library/Application Support", "/Users/Zoe\u0308/Shop/", "/Users/Zoë/Shop"],
]) {
  test(`explain reads files, and tells one project from another, as ${system} names them`, async () => {
    const rules = [{ id: "one-project", sameProject: true, inbound: "refuse" }];
    const entries = { shop: { workspace }, till: { workspace: same }, other: { workspace: `${same}2` } };
    const files = {
      [`${folder}/openclaw.json`]: { agents: { entries } },
      [`${folder}/policy.yaml`]: `\ufeffreach: all\r\nrules: ${JSON.stringify(rules)}\r\n`,
    };
    const options = ["--config", `${folder}/openclaw.json`, "--policy", `${folder}/policy.yaml`];
    const [near, far] = await Promise.all(
      ["till", "other"].map((to) => command(["explain", "shop", to, ...options], files)),
    );
    assert.match(near.stdout, /Result: refuse.*one-project/, near.stderr);
    assert.match(far.stdout, /Result: accept/);
  });
}
