import assert from "node:assert/strict";
import { test } from "node:test";
import { mask } from "../../../../plugin/gateway/sessions/mask.ts";
import { bindSdk } from "../../../../plugin/gateway/sdk/sdk.ts";
import { openContext } from "../../operator/setup.ts";

await bindSdk();

test("only the beginning of a long text is masked, and it ends in an ellipsis", () => {
  const text = "http://a:".repeat(3700);
  assert.equal(mask(text, 200), `${text.slice(0, 200)}…`);
  assert.equal(mask(text.slice(0, 1224), 200), text.slice(0, 1224));
});

test("a credential is hidden wherever the cut falls", () => {
  const body = "ghijklmn".repeat(8);
  const credentials = [
    `sk-proj-abcdef${body}wxyz`,
    `https://user:abcdef${body}wxyz@example.invalid`,
    `{"password": "abcdef${body}wxyz"}`,
    `-----BEGIN RSA PRIVATE KEY-----\n${`${body}\n`.repeat(50)}-----END RSA PRIVATE KEY-----`,
  ];
  for (const credential of credentials) {
    for (let start = 0; start < 1300; start += 25) {
      assert.doesNotMatch(mask(`${" ".repeat(start)}${credential}${" end".repeat(500)}`, 200), /ghijklmn/);
    }
  }
});

test("the log masks no more of a text or a name than it shows", async (t) => {
  const { desk, run, send, web } = openContext(t);
  const masked: string[] = [];
  desk.mask = (text, maxChars) => (masked.push(mask(text, maxChars)), masked.at(-1)!);
  await send(`${"\n".repeat(5000)}${"http://a:".repeat(3700)}`);
  await send("hello", web, "%41".repeat(3000));
  const { entries } = await run("log");
  assert.match(entries[0].preview, /^http:\/\/a:.*… \(cut\)$/);
  assert.ok(masked.every(({ length }) => length <= 1024));
});
