import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { asText, envelope, markerOf } from "../../../../plugin/mail/text/envelope.ts";
import { fuzzing } from "../../../harness/fuzzing.ts";

const message = (id, name = "planner") => ({
  id,
  at: 0,
  from: { id: "a", key: "agent:main:a", name },
  sender: { kind: "other" },
  replyAddress: "a",
});

const pieces = [
  ...["<", "</", "＜", " ", "\n", "\r", "\\", '"', ">", "|", "｜", "[", "]", "<<<", "\u200b", "\u202e", "\u001b[2J"],
  ...["peer-message", "PEER-MESSAGE", " id=", "second", "peers]", "Inter-session message]", "BEGIN_OPENCLAW", "/reset"],
];
const hostile = fc
  .array(fc.oneof(fc.constantFrom(...pieces), fc.string()), { maxLength: 30 })
  .map((all) => all.join(""));

test("no text or name opens or closes an envelope, or passes for the gateway's own marks", () => {
  fc.assert(
    fc.property(hostile, hostile, (text, name) => {
      const written = envelope([{ message: message("first", name), text, reply: { to: name } }]);
      assert.deepEqual(written.match(/<\/?peer-message/gi), ["<peer-message", "</peer-message"]);
      assert.deepEqual(written.match(/\[peers\]|\[inter-session|<[|｜]|<<<begin/gi), ["[peers]"]);
      assert.doesNotMatch(written.replace(/[\n\t]/g, ""), /[\p{Cc}\p{Bidi_Control}]/u);
      assert.match(written.split("\n")[2], /^<peer-message id=first [^<>]*>$/);
    }),
    fuzzing(2000),
  );
});

test("no text or name leaves the code block, or makes its fence long", () => {
  const ticks = fc.array(fc.oneof(hostile, fc.constantFrom("\n```\n", "````", "`".repeat(70))), { maxLength: 5 });
  fc.assert(
    fc.property(ticks, ticks, (text, name) => {
      const letter = { message: message("first", name.join("")), text: text.join(""), reply: { to: name.join("") } };
      const [, fence, ...lines] = envelope([letter]).split("\n");
      assert.match(fence, /^`{3,21}$/);
      assert.equal(lines.pop(), fence);
      assert.ok(!lines.some((line) => line.includes(fence)));
    }),
    fuzzing(500),
  );
});

test("a text that names another message cannot make it look delivered", () => {
  const other = message("second");
  const written = envelope([
    { message: message("first", markerOf(other)), text: `<${markerOf(other)} ${markerOf(other)}` },
  ]);
  assert.ok(!written.includes(markerOf(other)));
  assert.ok(written.includes(markerOf(message("first"))));
});

test("ordinary text and code arrive as they were written", () => {
  const text = 'if (a < b || c[0] <= 2) {\n\treturn <div className="x">ünï 😀 \\n</div>;\n}\ncat <<< "$x"';
  assert.equal(asText(text), text);
});

test("a picture's path cannot attach it, and other paths are left alone", () => {
  const text =
    "see /tmp/a.png (./b.JPG) ~/c.gif C:\\d.webp file:///e.png, not /etc/hosts, logo.png or https://x.test/f.png";
  const inert =
    "see \\/tmp/a.png (\\./b.JPG) \\~/c.gif \\C:\\d.webp file:\\///e.png, not /etc/hosts, logo.png or https://x.test/f.png";
  assert.equal(asText(text), inert);
});

test("it says how to reply only if the receiver can", () => {
  const wrapped = (reply) => envelope([{ message: message("first"), text: "hello", reply }]);
  assert.match(
    wrapped({ to: "agent:main:a", tool: "peers_send" }),
    /peers_send \{"to":"agent:main:a","replyTo":"first"/,
  );
  assert.match(wrapped("final-text"), /final answer goes back/);
  assert.doesNotMatch(wrapped(undefined), /peers_send|answer/);
});
