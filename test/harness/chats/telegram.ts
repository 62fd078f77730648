/** The mock of Telegram, as one more chat service. */
import type { Json } from "../tool-surface.ts";
import { direct, GUEST, OWNER, Telegram } from "../telegram.ts";
import type { ChatService, Who } from "./service.ts";

const PEOPLE = { owner: OWNER, guest: GUEST };

export async function startTelegramChat(): Promise<ChatService> {
  const telegram = await Telegram.start();
  const settings = { allowFrom: [OWNER, GUEST].map(({ id }) => String(id)), dms: { [OWNER.id]: { historyLimit: 0 } } };
  return {
    options: () => telegram.gatewayOptions({ config: { channels: { telegram: settings } } }),
    connected: () => telegram.connected(),
    type: (who: Who, line: string) => telegram.say(PEOPLE[who], direct(PEOPLE[who]), line),
    shownTo: (who: Who) =>
      telegram.postsIn(direct(PEOPLE[who])).map((post) => ({
        post,
        text: post.text,
        buttons: post.buttons.map(({ label }) => label),
        live: post.html.replace(/<code[^]*?<\/code>/g, " ").match(/<a |https?:\/\/\S+|@\w+/g) ?? [],
      })),
    press: (who: Who, { post }: Json, label: string) => telegram.press(PEOPLE[who], post, label),
    stop: () => telegram.stop(),
  };
}
