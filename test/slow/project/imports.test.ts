import assert from "node:assert/strict";
import { test } from "node:test";
import { ESLint } from "eslint";
import ts from "typescript-eslint";

const eslint = new ESLint({ overrideConfig: ts.configs.disableTypeChecked });

async function brokenRules(file, text) {
  const [{ messages }] = await eslint.lintText(`${text}\n`, { filePath: `plugin/${file}` });
  return messages.map(({ ruleId }) => ruleId);
}

const isRejected = async (file, imported) =>
  (await brokenRules(file, `import "${imported}";`)).includes("no-restricted-imports");

test("the linter keeps each folder to the imports that it may have", async () => {
  assert.equal(await isRejected("policy/new.ts", "../mail/mail.ts"), true);
  assert.equal(await isRejected("store/new.ts", "../mail/message.ts"), true);
  assert.equal(await isRejected("mail/send/new.ts", "../../gateway/service/host.ts"), true);
  assert.equal(await isRejected("gateway/service/new.ts", "../guard/call.ts"), true);
  assert.equal(await isRejected("gateway/guard/new.ts", "../service/service.ts"), false);
  assert.equal(await isRejected("mail/new.ts", "openclaw/plugin-sdk/core"), true);
  assert.equal(await isRejected("gateway/new.ts", "@nats-io/jetstream"), true);
  assert.equal(await isRejected("mail/new.ts", "../policy/policy.ts"), false);
  assert.equal(await isRejected("gateway/new.ts", "openclaw/plugin-sdk/core"), false);
});

test("the linter rejects a cycle, even one of types alone", async () => {
  // rules.ts takes only types from policy.ts, and policy.ts only types from session.ts.
  const cycle = ["import-x/no-cycle"];
  assert.deepEqual(await brokenRules("policy/session.ts", 'export type { Policy } from "./policy.ts";'), cycle);
  const typeOnly = 'import type { Rule } from "./rules.ts";\nexport type Rules = Rule[];';
  assert.deepEqual(await brokenRules("policy/session.ts", typeOnly), cycle);
  assert.deepEqual(await brokenRules("policy/pattern.ts", 'export { RuleSet } from "./rules.ts";'), cycle);
  assert.deepEqual(await brokenRules("policy/new.ts", typeOnly), []);
});

test("the linter keeps the store to mail/", async () => {
  for (const [text, rule] of [
    ['export type { Store } from "../mail/ledger/store.ts";', "no-restricted-imports"],
    ['await import("../store/database.ts");', "no-restricted-syntax"],
    ["service.mail.store.close();", "no-restricted-properties"],
    ["export const { store } = mail;", "no-restricted-properties"],
    ["use(({ store }) => store);", "no-restricted-properties"],
  ]) {
    assert.deepEqual(await brokenRules("gateway/new.ts", text), [rule], text);
  }
  assert.equal(await isRejected("new.ts", "./store/database.ts"), true);
  assert.deepEqual(await brokenRules("mail/new.ts", 'import "../store/database.ts";\nmail.store.close();'), []);
});
