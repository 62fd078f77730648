import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { Slack } from "../../harness/chats/slack.ts";
import { enterLoopbackOnly } from "../../harness/loopback-only.ts";
import { officialPlugin } from "../../harness/official-plugin.ts";
import { ownersWeek, survivesFaults } from "./scenario.ts";

const skip = officialPlugin("slack").skip || enterLoopbackOnly([]);

describe("on Slack", { skip }, () => {
  const world = ownersWeek({ start: () => new Slack().start(), plugin: "slack", typed: " /peers" });
  survivesFaults(world);

  test("with a registered slash command, a post shows that command, and it works", async () => {
    const { chat, gateway, ask, read, ends } = world;
    chat.commands.push("/openclaw");
    const { connections } = chat;
    await gateway.patchConfig({ channels: { slack: { slashCommand: { enabled: true } } } });
    await gateway.until(() => chat.connections > connections);
    const { id, from } = await ask();
    const [, command] = /with a note, type (.*?) NOTE/.exec(read("owner", from));
    assert.equal(command, `/openclaw /peers deny ${id}`);
    chat.type("owner", `${command} Not today`);
    await ends(id, "denied");
  });
});
