import assert from "node:assert/strict";
import { test } from "node:test";
import { ESLint } from "eslint";
import ts from "typescript-eslint";

const eslint = new ESLint({ overrideConfig: ts.configs.disableTypeChecked });

async function isRejected(file, imported) {
  const [{ messages }] = await eslint.lintText(`import "${imported}";\n`, { filePath: `plugin/${file}` });
  return messages.some(({ ruleId }) => ruleId === "no-restricted-imports");
}

test("the linter keeps each folder to the imports that it may have", async () => {
  assert.equal(await isRejected("policy/new.ts", "../mail/mail.ts"), true);
  assert.equal(await isRejected("mail/store/new.ts", "../../gateway/host.ts"), true);
  assert.equal(await isRejected("mail/new.ts", "openclaw/plugin-sdk/core"), true);
  assert.equal(await isRejected("gateway/new.ts", "@nats-io/jetstream"), true);
  assert.equal(await isRejected("mail/new.ts", "../policy/policy.ts"), false);
  assert.equal(await isRejected("gateway/new.ts", "openclaw/plugin-sdk/core"), false);
});
