import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import YAML from "yaml";
import { MAX_NESTING } from "../../../plugin/policy/document/syntax.ts";
import { TRUSTED_LIMITS, UNTRUSTED_LIMITS } from "../../../plugin/policy/document/read.ts";
import { MAX_DOCUMENTS, MAX_EXTENDS_DEPTH } from "../../../plugin/policy/gather.ts";
import { MAX_RULES } from "../../../plugin/policy/load.ts";
import { TOOL_SHORTHANDS } from "../../../plugin/policy/tool-names.ts";
import classes from "../../../policies/classes.json" with { type: "json" };
import defaults from "../../../policies/defaults.json" with { type: "json" };
import toolTable from "../../../policies/tools.json" with { type: "json" };
import schema from "../../../schemas/policy.schema.json" with { type: "json" };
import { stack } from "../policy/setup.ts";

const read = (page) => readFileSync(new URL(`../../../docs/${page}`, import.meta.url), "utf8");
const reference = read("policy.md");

/** The rows of a section's table, as cells without their backticks. */
function rows(heading, index = 0) {
  const section = reference.split(`\n## ${heading}\n`)[1].split("\n## ")[0];
  const tables = section.match(/(^\|.*\n)+/gm);
  const lines = tables[index].trim().split("\n").slice(2);
  return lines.map((line) =>
    line
      .split("|")
      .slice(1, -1)
      .map((cell) => cell.replaceAll("`", "").trim()),
  );
}

test("the reference lists the schema's keys and values", () => {
  const { agent, rule, selector, tools, limits, test: ownTest, sample } = schema.definitions;
  const withValues = { Keys: schema, Agents: agent, Rules: rule, Tools: tools };
  for (const [heading, { properties }] of Object.entries({
    ...withValues,
    Selectors: selector,
    Limits: limits,
    Tests: ownTest,
    "Sample sessions": sample,
  })) {
    assert.deepEqual(
      rows(heading).map(([key]) => key),
      Object.keys(properties),
    );
  }
  for (const [heading, { properties }] of Object.entries(withValues)) {
    for (const [key, values] of rows(heading)) {
      const { $ref } = properties[key].allOf?.[0] ?? properties[key];
      const choices = (schema.definitions[$ref?.split("/").at(-1)] ?? properties[key]).enum;
      if (choices) assert.equal(values, choices.join(", "));
    }
  }
});

test("the reference's tables are those in force", () => {
  assert.deepEqual(
    rows("Limits").map((row) => row.slice(0, 2)),
    Object.keys(schema.definitions.limits.properties).map((key) => [key, String(defaults.limits[key] ?? "none")]),
  );
  assert.deepEqual(
    rows("Tools", 1),
    Object.entries(TOOL_SHORTHANDS).map(([name, tools]) => [name, tools.join(", ")]),
  );
  assert.deepEqual(
    rows("Permission classes", 1),
    Object.entries(classes.messages).map(([receiver, row]) => [receiver, ...Object.values(row)]),
  );
  assert.deepEqual(
    rows("Presets and extends")
      .map(([link]) => /preset:([\w-]+)/.exec(link)[1] + ".yaml")
      .sort(),
    readdirSync(new URL("../../../policies", import.meta.url))
      .filter((name) => name.endsWith(".yaml"))
      .sort(),
  );
  assert.deepEqual(
    rows("Size of a policy").map((row) => row.slice(1).map(Number)),
    [
      ...["maxBytes", "maxValues", "maxAliases"].map((key) => [TRUSTED_LIMITS[key], UNTRUSTED_LIMITS[key]]),
      ...[MAX_NESTING, MAX_RULES, MAX_DOCUMENTS].map((limit) => [limit, limit]),
      [MAX_EXTENDS_DEPTH, 0],
    ],
  );
});

test("the schema offers the modes and profiles that the tables have", () => {
  assert.deepEqual(schema.definitions.sample.properties.mode.enum, Object.keys(classes.modes));
  assert.deepEqual(schema.definitions.tools.properties.profile.enum, Object.keys(toolTable.profiles));
});

test("every example is a valid policy", () => {
  const examples = [...reference.matchAll(/```yaml\n([^`]+)```/g)];
  assert.equal(examples.length, 3);
  for (const [, text] of examples) {
    const [{ problems, warnings }] = stack({ managed: YAML.parse(text) }).layers();
    assert.deepEqual([...problems, ...warnings], []);
  }
});
