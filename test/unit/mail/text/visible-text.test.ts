/** Each surface on which a person approves shows all that the model will get, or says how much it leaves out. */
import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { asText } from "../../../../plugin/mail/text/envelope.ts";
import { previewOf, visibleCode, visibleText } from "../../../../plugin/mail/text/visible-text.ts";
import { asRead, glyphsOf, HIDING_TEXTS, hidingText } from "../../../harness/chat-filters.ts";
import { fuzzing } from "../../../harness/fuzzing.ts";
import { openContext } from "../../operator/setup.ts";

function assertShows(read: string, text: string): void {
  assert.ok(glyphsOf(read).includes(glyphsOf(asText(text))), `${JSON.stringify(text)} reads ${JSON.stringify(read)}`);
}

test("the gateway hides part of each sample, unless it is shown as visible code", () => {
  for (const text of HIDING_TEXTS) {
    assert.throws(() => assertShows(asRead(text), text), text);
    assertShows(asRead(visibleCode(text)), text);
    assertShows(asRead(visibleCode(`Done?\n${text}`)), text);
  }
});

test("visible code loses nothing to the gateway or to Markdown, alone or among other lines", () => {
  const property = fc.property(hidingText, (text) => {
    assertShows(asRead(visibleCode(text)), text);
    assertShows(asRead(`Held:\n${visibleCode(text)}\nApprove?`), `Held:${text}Approve?`);
    assert.equal(visibleText(visibleText(text)), visibleText(text));
  });
  fc.assert(property, fuzzing(400));
});

test("ordinary text is shown as it is, and a run of invisible characters is spelled out", () => {
  const text = "if (a < b) cat <<<x; <b>שלום</b> ❤️‍🔥\n\t[a](b) `c`";
  assert.equal(visibleText(text), text);
  assert.equal(visibleText("a\u{E0100}\u{E0101}\uFE01"), "a\\u{e0100}\\u{e0101}\\u{fe01}");
});

test("a preview fits, begins with text, and counts what it leaves out", () => {
  assert.deepEqual(previewOf("\n\n\n\none\ntwo\nthree", 100, 2), { text: "one\ntwo", omitted: 6 });
  const property = fc.property(hidingText, fc.integer({ min: 20, max: 400 }), (whole, maxChars) => {
    const { text, omitted } = previewOf(whole, maxChars, 4);
    assert.ok(text.length <= maxChars && text.isWellFormed() && /^\S/.test(text));
    assertShows(asRead(visibleCode(text)), whole.slice(0, whole.trimEnd().length - omitted));
  });
  fc.assert(property, fuzzing(200));
});

test("/peers show gives every character, on one page or on several", async (t) => {
  const speakers = fc.constantFrom({}, { scopes: ["operator.admin"] });
  const property = fc.asyncProperty(hidingText, fc.constantFrom(0, 5700), speakers, async (piece, padding, speaker) => {
    const { chat, send } = openContext(t);
    const text = "x".repeat(padding) + piece;
    const { id } = await send(text);
    const first = asRead(await chat(`show ${id}`, speaker));
    const pages = [first];
    const last = Number(/Page 1 of (\d+)\./.exec(first)?.[1] ?? 1);
    for (let page = 2; page <= last; page++) pages.push(asRead(await chat(`show ${id} --page ${page}`, speaker)));
    assertShows(pages.map((page) => page.replace(/(This chat may hide|Page \d+ of \d+\.)[^]*$/, "")).join(""), text);
  });
  await fc.assert(property, fuzzing(60));
});

test("the page's preview shows the beginning, and says how much follows", async (t) => {
  const property = fc.asyncProperty(hidingText, async (text) => {
    const { run, send } = openContext(t);
    await send(text);
    const { preview } = (await run("held")).messages[0];
    assertShows(preview.text, text.slice(0, text.trimEnd().length - preview.omitted));
  });
  await fc.assert(property, fuzzing(40));
});
