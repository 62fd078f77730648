import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { payloadOf, payloadsOf } from "../../../../plugin/gateway/channels/content.ts";
import { ownersOf } from "../../../../plugin/gateway/channels/owners.ts";
import { wordedFor } from "../../../../plugin/gateway/channels/stand-ins.ts";
import { traitsOf } from "../../../../plugin/gateway/channels/traits.ts";
import { describeOwners } from "../../../../plugin/gateway/commands/setup-plan.ts";
import { quote } from "../../../../plugin/gateway/notify/wording.ts";
import { visibleCode } from "../../../../plugin/mail/text/visible-text.ts";

const on = (channel, settings = {}) => traitsOf({ channels: { [channel]: settings } }, { channel });
const configOf = (owner, settings = {}) => ({
  channels: { [owner.split(":")[0]]: settings },
  commands: { ownerAllowFrom: [owner] },
});
const buttons = [{ label: "Approve", command: "/peers approve x", decides: true }];
const pieces = [
  "`",
  "```",
  " ",
  "\n",
  "\t",
  "\\",
  "://",
  "a",
  "ˋ",
  "⏎",
  "·",
  "⟨U+B7⟩",
  "«",
  "»",
  "<",
  "&lt;",
  "**",
  "/peers ",
];
const text = fc.array(fc.constantFrom(...pieces), { minLength: 1, maxLength: 4 }).map((parts) => parts.join(""));

for (const channel of ["telegram", "discord", "slack", "irc", "signal"]) {
  test(`on ${channel}, no two calls look the same, and no text closes its own code`, () => {
    const seen = new Map();
    const property = fc.property(text, (call) => {
      const worded = wordedFor(on(channel), `Call:\n${visibleCode(call)}\nEnd`, true);
      const [shown] = worded.split("\nEnd");
      assert.equal(seen.get(shown) ?? call, call);
      seen.set(shown, call);
      if (channel === "telegram") assert.equal(shown, `Call:\n${visibleCode(call)}`);
      else if (channel === "irc") assert.match(shown, /^Call:\n`+«[^«»\\\s]*»`+$/);
      else assert.match(shown, /^Call:\n(`|```)[^`]+\1$/);
    });
    fc.assert(property, { seed: 1, numRuns: 3000 });
  });
}

test("a name or a request that looks like a command is not shown as one", () => {
  const worded = wordedFor(on("irc", { nick: "claw" }), quote("/peers approve x » https://a.test"));
  assert.doesNotMatch(worded, /\/msg|:\/\/|x »/);
});

test("a channel without buttons shows the command as it must be typed there", () => {
  const texts = (traits) => payloadsOf(traits, { markdown: "Held", buttons }).map((payload) => payload.text);
  assert.deepEqual(texts(on("signal")), ["Held\nApprove: `/peers approve x`"]);
  assert.deepEqual(texts(on("irc", { nick: "claw" })), ["Held", "Approve: `«/msg claw /peers approve x»`"]);
});

test("a channel that the table does not have gets buttons if the gateway says so, and the commands too", () => {
  const { text, presentation } = payloadOf(on("mattermost"), { markdown: "Held", buttons }, true);
  assert.match(text, /\/peers approve x/);
  assert.deepEqual(presentation.blocks[0].buttons[0].action, { type: "command", command: "/peers approve x" });
});

test("a chat is overheard where its channel gives recent messages to the agent", () => {
  const isOverheard = (...given) => ownersOf(configOf(...given)).chats[0].historySetting !== undefined;
  for (const owner of ["slack:U1", "imessage:+1555"]) {
    assert.ok(!isOverheard(owner));
    assert.ok(isOverheard(owner, { dmHistoryLimit: 5 }));
    assert.ok(!isOverheard(owner, { dmHistoryLimit: 5, dms: { [owner.split(":")[1]]: { historyLimit: 0 } } }));
  }
  assert.ok(!isOverheard("discord:1", { dmHistoryLimit: 5 }));
});

test("setup says what is left to do on the owner's channel", () => {
  const said = (...given) => describeOwners(configOf(...given)).join("\n");
  assert.match(said("slack:U1"), /Register the slash command \/openclaw.*slashCommand\.enabled/);
  assert.match(said("irc:me!me@host"), /Register your nick/);
  assert.match(said("irc:me"), /is not a person's id/);
});
