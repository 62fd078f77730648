import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { parse } from "yaml";
import { checkPolicyFile } from "../../../plugin/policy/check.ts";
import { runFixture } from "../../../plugin/simulator/fixtures/results.ts";
import { throwawayFolder } from "../../harness/throwaway.ts";

const sections = readFileSync("docs/recipes.md", "utf8").split(/^## /m).slice(1);
const blocksOf = (text) => [...text.matchAll(/^```yaml\n([^]*?)^```/gm)].map(([, block]) => block);

async function run(name, fixture, policy) {
  const file = path.join(throwawayFolder(), "recipe.json");
  writeFileSync(file, JSON.stringify({ cases: [{ name, policy: { gateway: policy }, ...parse(fixture) }] }));
  const [result] = await Array.fromAsync(runFixture(file));
  return result;
}

test("the page has its recipes", () => assert.equal(sections.length, 7));

for (const section of sections) {
  const [name] = section.split("\n");
  test(`the recipe "${name}" is clean, does what the page says, and is needed for that`, async () => {
    const [policy, fixture] = blocksOf(section);
    const file = path.join(throwawayFolder(), "policy.yaml");
    writeFileSync(file, policy);
    const { errors, warnings } = checkPolicyFile(file);
    assert.deepEqual([...errors, ...warnings], []);

    const { problems, differences } = await run(name, fixture, { extends: file });
    assert.deepEqual([...problems, ...differences], []);
    assert.equal((await run(name, fixture, {})).passed, false);
  });
}
