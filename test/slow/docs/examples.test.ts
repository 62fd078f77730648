/** Runs or validates the examples that no reference page's own test does. */
import assert from "node:assert/strict";
import { globSync, readFileSync } from "node:fs";
import { test } from "node:test";
import JSON5 from "json5";
import YAML from "yaml";
import { parseWords } from "../../../plugin/operator/command-line.ts";
import { OPERATIONS } from "../../../plugin/operator/operations.ts";
import { Schema } from "../../../plugin/policy/document/schema.ts";
import { wantedSocket } from "../../../plugin/socket/setting.ts";
import { command } from "../../harness/command.ts";

const read = (file) => readFileSync(file, "utf8");
const manual = ["README.md", ...globSync("docs/*.md")].map(read).join("\n");
const blocks = (language) =>
  [...manual.matchAll(new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, "gms"))].map(([, text]) => text);
const problems = (schema, value) => new Schema(JSON.parse(read(`schemas/${schema}.schema.json`))).check(value);

test("every config example is valid", () => {
  const configs = blocks("json5")
    .map((text) => JSON5.parse(text))
    // The phone guide's example has no settings of the plugin's. The chat tests start a gateway with it.
    .map((whole) => whole.plugins?.entries?.peers?.config ?? (whole.channels ? {} : whole));
  assert.ok(configs.length >= 4);
  for (const [key, value] of configs.flatMap(Object.entries)) {
    if (key === "socket") assert.match(wantedSocket(value, "/state"), /peers\.sock$/);
    else if (key === "policy" && value in files) assert.deepEqual(problems(key, YAML.parse(files[value])), [], value);
    else assert.deepEqual(problems(key, value), [], key);
  }
});

test("every `openclaw peers` example names an operation, with arguments that it takes", () => {
  const lines = [
    ...blocks("sh")
      .join("")
      .matchAll(/^openclaw peers (?!setup|pair)([^#>\n]+)/gm),
  ];
  assert.ok(lines.length >= 5);
  for (const [, line] of lines) {
    const [name, ...args] = line
      .replace(/ --(follow|export)/, "")
      .trim()
      .split(/ +/);
    const operation = OPERATIONS.find((each) => each.name === name);
    assert.deepEqual(new Schema(operation.parameters).check(parseWords(operation, args)), [], line);
  }
});

const prompting = { tools: { exec: { mode: "ask" } } };
const rules = [{ id: "desk-may-page", from: { agent: "desk" }, to: { agent: "ops" }, inbound: "accept" }];
const backToDesk = { id: "ops-may-answer", from: { agent: "ops" }, to: { agent: "desk" }, inbound: "accept" };
const guide = (language) => new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, "s").exec(read("docs/recipes.md"))[1];
const files = {
  "peers.yaml": guide("yaml"),
  "ops.yaml": "raech: all\nrules:\n  - id: closed\n    inbound: reject\n",
  "~/.openclaw/openclaw.json": {
    agents: { entries: { web: prompting, desk: prompting, ops: {} } },
    plugins: {
      entries: { peers: { enabled: true, config: { policy: { reach: "all", rules: [...rules, backToDesk] } } } },
    },
  },
};

// The gateway's own commands are checked in test/gateway/selftest.test.ts and test/unit/operator/replay/replay.test.ts.
for (const session of blocks("console").filter((block) => !block.startsWith("$ openclaw peers "))) {
  const [typed, ...printed] = session.split("\n");
  test(`${typed} prints what its page shows`, async () => {
    const { stdout } = await command(typed.split(" ").slice(2), files);
    assert.equal(stdout, printed.join("\n"));
  });
}
