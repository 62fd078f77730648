/** `/peers` on the Telegram channel. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { glyphsOf, HIDING_TEXTS } from "../../harness/chat-filters.ts";
import { reaches } from "../../harness/mailroom.ts";
import { direct, OWNER, type Post } from "../../harness/telegram.ts";
import { until } from "../../harness/until.ts";
import { gateway, telegram } from "./setup.ts";

const phone = direct(OWNER);

/** The bot's first post with these words after an action. */
function after(action: () => void, words: string): Promise<Post> {
  const earlier = new Set(telegram.posts);
  action();
  return until(() => telegram.postsIn(phone, words).find((post) => !earlier.has(post)), { what: words }).catch(() =>
    assert.fail(`No "${words}" in ${JSON.stringify(telegram.posts.slice(earlier.size))}`),
  );
}

const type = (line: string, words: string) => after(() => telegram.say(OWNER, phone, line), words);

test("the owner lists, reads and approves a hold by the commands' buttons", async () => {
  const from = await gateway.session({ mode: "read-only" });
  const to = await gateway.session({ agent: "ops", mode: "full" });
  const text = `Done?\n${HIDING_TEXTS.join("\n")}`;
  const held = await gateway.call(from, "peers_send", { to: to.key, message: text });

  const list = await type("/peers approve", "Read one with");
  for (const line of list.text.split("\n")) assert.ok(line.length <= 40, line);
  const { label } = list.buttons.find(({ data }) => data.includes(held.id))!;
  const shown = await after(() => telegram.press(OWNER, list, label), "All below this line");
  assert.ok(glyphsOf(shown.text).includes(glyphsOf(text)), shown.text);
  await after(() => telegram.press(OWNER, shown, "Approve"), "Approved");
  await reaches(gateway, held, "delivered");

  const log = await type("/peers log --to ops", `by ${OWNER.id} via /peers`);
  const again = await after(() => telegram.press(OWNER, log, "Read the last"), "All below this line");
  assert.match(again.text, new RegExp(`${held.id} is delivered`));
});

test("the log is in the time zone of the gateway's config", async () => {
  const { id } = await gateway.call(await gateway.session(), "peers_send", { to: "nobody", message: "hello" });
  const [{ at }] = (await gateway.rpc("peers.log", { id })).entries;
  const time = new Date(at + 9 * 3_600_000).toISOString().slice(11, 16);
  assert.match((await type(`/peers log --id ${id}`, id)).text, new RegExp(`\\(Asia/Tokyo\\)\n${time} `));
});

test("the owner sends a text of several lines", async () => {
  const to = await gateway.session({ agent: "ops", mode: "full" });
  const sent = await type(`/peers send ${to.name} First line\nsecond line`, "Sent to 1 session");
  const id = sent.buttons[0].data.split(" ").at(-1);
  await reaches(gateway, { id }, "delivered");
  assert.equal((await gateway.rpc("peers.show", { id })).text, "First line\nsecond line");
});
