import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { asCode, plainLine, plainName, plainText } from "../../../../plugin/mail/text/plain-text.ts";

test("plainText spells out what could act on a screen or hide from it", () => {
  assert.equal(plainText("\x1b[2Ja\rb\x9b\u202Ec\u{E0041}"), "\\u{1b}[2Ja\\u{d}b\\u{9b}\\u{202e}c\\u{e0041}");
});

test("plainText keeps lines, tabs, and every script", () => {
  assert.equal(plainText("a\r\n\tשלום 👩‍💻\n"), "a\n\tשלום 👩‍💻\n");
});

test("plainLine makes one line", () => {
  assert.equal(plainLine(" a\r\n\n\tb\u2028c\x07 ", 80), "a b c\\u{7}");
});

test("plainLine says when it cuts, and only then", () => {
  assert.equal(plainLine("0123456789", 10), "0123456789");
  assert.equal(plainLine("0123456789a", 10), "012… (cut)");
  assert.equal(plainLine("😀".repeat(6), 10), "😀… (cut)");
  assert.equal(plainLine("0123456789", 4), "012…");
});

test("plainLine is short and safe for any text", () => {
  const property = fc.property(fc.string({ unit: "binary" }), fc.integer({ min: 1, max: 30 }), (text, maxChars) => {
    const line = plainLine(`\x1b\u202E${text}`, maxChars);
    assert.ok(line.length <= maxChars);
    assert.doesNotMatch(line, /[\p{Cc}\p{Cs}\p{Bidi_Control}]/u);
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});

test("plainName cuts before the gateway, and is never longer for it", () => {
  assert.equal(plainName("ops@laptop", 10), "ops@laptop");
  assert.equal(
    plainName(`ops${"\u2800".repeat(200)}@laptop#1a2b3c`, 30),
    `ops${"\u2800".repeat(6)}… (cut)@laptop#1a2b3c`,
  );
  assert.equal(plainName(`${"n".repeat(50)}@${"g".repeat(63)}`, 20), "nnn… (cut)@gg… (cut)");
  assert.equal(plainName(`n@${"g".repeat(17)}`, 20), `n@${"g".repeat(17)}`);
});

for (const [name, text, expected] of [
  ["markup", "<b>@all</b> [a](b)", "`<b>@all</b> [a](b)`"],
  ["backticks", "a `` @all", "```a `` @all```"],
  ["a backtick at an end", "`a", "`` `a ``"],
  ["an escape", "\x1b", "`\\u{1b}`"],
  ["lines", "a\nb", "```\na\nb\n```"],
  ["a fence", "```\n@all", "````\n```\n@all\n````"],
]) {
  test(`asCode encloses ${name}`, () => assert.equal(asCode(text), expected));
}
