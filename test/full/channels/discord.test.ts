import { describe } from "node:test";
import { Discord } from "../../harness/chats/discord.ts";
import { enterLoopbackOnly } from "../../harness/loopback-only.ts";
import { officialPlugin } from "../../harness/official-plugin.ts";
import { ownersWeek, survivesFaults } from "./scenario.ts";

const skip = officialPlugin("discord").skip || enterLoopbackOnly([]);

describe("on Discord", { skip }, () => {
  survivesFaults(ownersWeek({ start: () => new Discord().start(), plugin: "discord", typed: "/peers" }));
});
