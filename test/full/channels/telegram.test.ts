import { describe } from "node:test";
import { startTelegramChat } from "../../harness/chats/telegram.ts";
import { ownersWeek } from "./scenario.ts";

describe("on Telegram", () => void ownersWeek({ start: startTelegramChat, typed: "/peers" }));
