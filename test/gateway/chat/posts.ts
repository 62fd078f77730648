import assert from "node:assert/strict";
import { test } from "node:test";
import { direct, GROUP, OWNER, sessionAt, topic } from "../../harness/telegram.ts";
import { gateway, telegram } from "./setup.ts";

const post = (key, { chat, topic }, text) =>
  gateway.rpc("probe.post", { key, route: { channel: "telegram", to: String(chat), threadId: topic }, text });

test("the agent answers in a direct chat, a group and a topic", async () => {
  for (const place of [direct(OWNER), GROUP, topic(7)]) {
    gateway.model.script(sessionAt(place), ({ prompt }) => (prompt.includes("ping") ? { say: "pong" } : undefined));
    telegram.say(OWNER, place, "ping");
    await telegram.sees(place, "pong");
  }
});

test("a key is posted once, in its topic", async () => {
  const twice = await Promise.all([post("once", topic(7), "only once"), post("once", topic(7), "only once")]);
  const later = await post("once", topic(7), "only once");
  const [only, ...others] = telegram.postsIn(topic(7), "only once");
  assert.deepEqual(others, []);
  for (const { messageId } of [...twice, later]) assert.equal(messageId, String(only.id));
});

test("a post's text stays text", async () => {
  const lines = [
    "@everyone **bold** <b>tag</b> [link](tg://user?id=1001) `code`",
    "NO_REPLY",
    "[[reply_to_current]] [[audio_as_voice]] after",
    "MEDIA:./picture.png",
    "![picture](./picture.png)",
  ];
  for (const [index, text] of [...lines, [...lines, "```", "end"].join("\n")].entries()) {
    const { messageId } = await post(`text ${index}`, GROUP, text);
    const shown = telegram.posts.find(({ id }) => String(id) === messageId);
    assert.equal(shown?.text.trim(), text);
    assert.match(shown.html, /^(<pre>)?<code>[^<]*<\/code>(<\/pre>)?$/);
  }
});

test("a long text comes whole, and each part of it is code", async () => {
  for (const [chat, gap] of [
    [8, "\n"],
    [9, " "],
  ]) {
    const words = Array.from({ length: 900 }, (_, index) => `@name${index}`);
    await post(`long ${chat}`, topic(chat), words.join(gap));
    const parts = telegram.postsIn(topic(chat));
    assert.equal(
      parts
        .map(({ text }) => text)
        .join("")
        .replace(/\s/g, ""),
      words.join(""),
    );
    for (const { html } of parts) assert.match(html, /^(<pre>)?<code>[^<]*<\/code>(<\/pre>)?$/);
  }
});
