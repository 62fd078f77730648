import { describe } from "node:test";
import { Irc } from "../../harness/chats/irc.ts";
import { enterLoopbackOnly } from "../../harness/loopback-only.ts";
import { officialPlugin } from "../../harness/official-plugin.ts";
import { ngircd } from "../../harness/programs.ts";
import { ownersWeek } from "./scenario.ts";

const server = ngircd();
const skip = server.skip || officialPlugin("irc").skip || enterLoopbackOnly([]);

describe("on IRC", { skip }, () => {
  ownersWeek({ start: () => new Irc().start(server.path), plugin: "irc", typed: "/msg bot /peers" });
});
