import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { sanitize } from "../../../plugin/tools/sanitizer.ts";
import { fuzzing } from "../../harness/fuzzing.ts";

const cases = [
  ["thinking", "<think>plan</think>Done.", "Done."],
  ["thinking in capitals, with attributes", 'a<THINKING depth="2">\nplan\n</thinking >b', "ab"],
  ["thinking that is cut off", "Done. <thought>next I", "Done."],
  ["nested thinking", "a<think>1<think>2</think>3</think>b", "ab"],
  ["a stray closing tag", "a</think>b", "ab"],
  ["an empty tag", "a<think/>b<tool_call />c", "abc"],
  ["memories", "<relevant-memories>x</relevant-memories>a<relevant_memories>y</relevant_memories>", "a"],
  ["memories in two spellings", "<relevant-memories>x</relevant_memories>a", "a"],
  ["tool calls", 'a<tool_call>{"x":1}</tool_call>b<tool_calls><tool_call>y</tool_call></tool_calls>c', "abc"],
  ["function calls", "a<function_call>x</function_call>b<function_calls>y</function_calls>c", "abc"],
  ["a call that is cut off", 'a<tool_call>{"name": "ex', "a"],
  ["a call cut off in its tag", "a<function_calls", "a"],
  ["notes", "a[Tool Call: exec (ID: 1)]b[Tool Result for ID 1]c[Historical context: old]d", "abcd"],
  ["a note with brackets in it", 'a[Tool Call: exec {"argv": ["ls"]}]b', "ab"],
  ["a note that is cut off", "a[Tool Result for", "a"],
  ["control tokens", "<|im_start|>a<|assistant|>b<｜end▁of▁sentence｜>", "ab"],
  ["stray invoke tags", 'a<invoke name="exec">b</invoke>c</minimax:tool_call>', "abc"],
  ["a tag joined by a removal", "a<thi<|x|>nk>plan</think>b", "a<…>"],
  ["a token joined by a removal", "a<<|x|>|user|>b", "a<…>b"],
];

for (const [name, text, expected] of cases) {
  test(`removes ${name}`, () => assert.equal(sanitize(text), expected));
}

test("keeps text that only looks like scaffolding", () => {
  const text = "if a < b || c > d, <b>think</b> of <thinker>, <invoker>, f <| x, [Tool Results] and [a link](x)";
  assert.equal(sanitize(text), text);
});

test("leaves no scaffolding, however the pieces are mixed", () => {
  const pieces =
    "<,>,</,/>,|,｜,<|,|>,<|x|>,[,],thi,nk,think,<think>,</think>,tool_,call,<invoke,inv,oke,Tool ,Call:, ,\n,a".split(
      ",",
    );
  const scaffolding = /<\/?(think|tool_call|invoke)>|<[|｜]\w*[|｜]>|\[Tool Call:/;
  const property = fc.property(fc.array(fc.constantFrom(...pieces), { maxLength: 30, size: "max" }), (parts) => {
    const clean = sanitize(parts.join(""));
    assert.doesNotMatch(clean, scaffolding);
    assert.equal(sanitize(clean), clean);
  });
  fc.assert(property, fuzzing(10_000));
});

// Work that grew with the square of the length would not end.
test("gets through 10 MB of unclosed tags", () => {
  const tenMegabytes = (piece) => piece.repeat(10_000_000 / piece.length);
  for (const piece of ["<think>", "<tool_call ", "[Tool Call: ", '<invoke name="a" ']) {
    assert.equal(sanitize(tenMegabytes(piece)), "");
  }
  for (const text of [tenMegabytes("<|"), `<|${tenMegabytes("|")}`, `</think${tenMegabytes(" ")}.`]) {
    assert.ok(sanitize(text) === text);
  }
});
