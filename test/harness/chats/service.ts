/** A chat service as its people see it: each has a direct chat with the gateway's bot. */
import type { GatewayOptions } from "../gateway-home.ts";
import { until } from "../until.ts";

export type Who = "owner" | "guest";

/** A message from the bot, as it stands after its edits. */
export interface Shown {
  /** What a person reads. */
  text: string;
  buttons: string[];
  /** The links, mentions and commands in it on which the service would act. */
  live: string[];
}

export interface ChatService {
  /** The config of a gateway whose agent `main` answers both people here. */
  options(): GatewayOptions;
  /** Waits until the gateway that now runs has connected. */
  connected(): Promise<void>;
  /** The person types a line into the service's own client. It throws if that client would not send the line. */
  type(who: Who, line: string): void;
  /** The person's direct chat, oldest first. */
  shownTo(who: Who): Shown[];
  /** It can be a button in the other person's chat, as a forged request would name it. */
  press(who: Who, post: Shown, label: string): void;
  stop(): void | Promise<void>;
}

/** Waits for a post with these words, and gives the latest. */
export function sees(chat: ChatService, who: Who, words: string | RegExp): Promise<Shown> {
  const has = ({ text }: Shown) => (typeof words === "string" ? text.includes(words) : words.test(text));
  return until(() => chat.shownTo(who).findLast(has), { what: `${words} for the ${who}` }).catch((error: Error) => {
    const latest = chat.shownTo(who).slice(-6);
    throw new Error(`${error.message}\n--- the latest posts:\n${latest.map(({ text }) => text).join("\n---\n")}`);
  });
}

/** What every service's gateway has in its config. */
export function optionsOn(channel: string, owner: string, settings: object, env: object = {}): GatewayOptions {
  const config = {
    channels: { [channel]: { enabled: true, dmPolicy: "allowlist", ...settings } },
    bindings: [{ agentId: "main", match: { channel, accountId: "*" } }],
    commands: { ownerAllowFrom: [`${channel}:${owner}`] },
    plugins: { allow: ["peers", channel] },
  };
  return { env: { OPENCLAW_SKIP_CHANNELS: "0", ...env }, config };
}
