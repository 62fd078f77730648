import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { usageOf } from "../../../plugin/operator/command-line.ts";
import { OPERATIONS } from "../../../plugin/operator/operations.ts";
import audit from "../../../schemas/audit.schema.json" with { type: "json" };
import { CONFINING, openContext } from "../operator/setup.ts";

const read = (page: string) => readFileSync(new URL(`../../../docs/${page}`, import.meta.url), "utf8");
const sections = read("commands.md")
  .split(/^### /m)
  .slice(1)
  .map((section) => section.split(/^## /m)[0]!);

test("the reference has each operation, with its usage and scope", () => {
  assert.deepEqual(
    sections.map((section) => section.split("\n").slice(0, 3).join("\n")),
    OPERATIONS.map((each) => `${each.name}\n\n\`${usageOf(each)}\`, scope \`${each.scope}\``),
  );
});

test("the reference names each field of each result", async (t) => {
  const { run, send, confined } = openContext(t, CONFINING);
  const { id } = await send("hello");
  const params = {
    explain: { from: "web", to: "ops" },
    show: { id },
    replay: { policy: {} },
    approve: { id },
    deny: { id },
    pass: { id: await confined() },
    receipt: { id },
    stop: { session: "ops" },
    send: { to: "web", text: "hello" },
  };
  const shared = read("commands.md").split("## Operations")[0]!;
  for (const [index, { name }] of OPERATIONS.entries()) {
    for (const field of Object.keys(await run(name, params[name]))) {
      assert.ok((shared + sections[index]).includes(`\`${field}\``), `${name} answers with ${field}`);
    }
  }
});

test("the guide gives the real retention defaults", () => {
  for (const [key, setting] of Object.entries(audit.properties)) {
    assert.match(read("operating.md"), new RegExp(`\\| \`${key}\` +\\| \`${setting.default}\``));
  }
});
