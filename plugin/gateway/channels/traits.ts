/** What the gateway does not tell about a chat channel. No other file names a channel. */
import type { OpenClawConfig } from "openclaw/plugin-sdk/config-contracts";
import type { ChatAddress } from "../../mail/sessions/chat-address.ts";

const DAY_MS = 86_400_000;

/** The settings of a channel's account that matter here. */
export interface Account {
  enabled?: boolean;
  dmPolicy?: string;
  allowFrom?: (string | number)[];
  dmHistoryLimit?: number;
  dms?: Record<string, { historyLimit?: number }>;
  capabilities?: { inlineButtons?: string };
  agentComponents?: { enabled?: boolean };
  slashCommand?: { enabled?: boolean; name?: string };
  commands?: { native?: boolean | string };
  nick?: string;
}

export interface Channel extends Account {
  defaultAccount?: string;
  accounts?: Record<string, Account>;
}

export interface Traits {
  /** What a person's id looks like, if other ids could be taken for one. */
  personId?: RegExp;
  /** The address of a person's direct chat, if it is not their id. */
  addressOf?: (id: string) => string;
  /** The address for a change to a post, given the channel's id for its chat, if it is not the chat's own address. */
  editAt?: (conversation: string) => string;
  /** Set if the channel can give a direct chat's recent messages to its agent. It is their number by default. */
  history?: number;
  /** A button carries a bare `value` or a `callback`. Without this, the gateway says whether there are buttons. */
  buttons?: "value" | "callback" | "none";
  /** The channel forgets a button after a time. These settings give it the longest. */
  lasting?: { settings: object; note: string };
  /** The choices go in a post of their own. */
  choicesApart?: boolean;
  /** What the channel would alter or act on even in code. See `stand-ins.ts`. */
  alters: string[];
  /** The text goes as Slack's own markup, because the gateway's conversion keeps mentions and links alive in code. */
  isMrkdwn?: boolean;
  /** There is no markup, and the channel breaks lines where it likes. */
  isPlain?: boolean;
  formatting?: { textLimit?: number; maxLinesPerMessage?: number };
  /** What a person types for `/peers`. */
  command: string;
  /** What else they must know to type it. */
  typingNote?: string;
  /** What `setup` tells the owner to do on the service. */
  toDo?: string[];
}

const asUser = (id: string): string => `user:${id}`;
const asChannel = (id: string): string => `channel:${id}`;

const TABLE: Record<string, (account: Account, config: OpenClawConfig) => Partial<Traits>> = {
  telegram: ({ capabilities }) => ({
    // It reads an @name as a public group.
    personId: /^\d+$/,
    history: 10,
    // It shows buttons even where its config has it ignore them.
    buttons: ["off", "group"].includes(capabilities?.inlineButtons ?? "") ? "none" : "value",
    alters: [],
    toDo: ["Write to the bot once, because Telegram lets no bot begin a chat."],
  }),
  discord: ({ agentComponents }) => ({
    personId: /^\d+$/,
    addressOf: asUser,
    editAt: asChannel,
    buttons: agentComponents?.enabled === false ? "none" : "callback",
    lasting: { settings: { agentComponents: { ttlMs: DAY_MS } }, note: "If a button has expired, type its command." },
    // The gateway cannot edit a post that has buttons.
    choicesApart: true,
    alters: ["`"],
    formatting: { maxLinesPerMessage: 2000 },
    toDo: ["Share a server with the bot, and allow direct messages from that server."],
  }),
  slack: ({ slashCommand: { enabled, name = "openclaw" } = {}, commands }, config) => {
    const registered = enabled
      ? `/${name.replace(/^\//, "")}`
      : (commands?.native ?? config.commands?.native) === true && "/peers";
    return {
      addressOf: asUser,
      editAt: asChannel,
      history: 0,
      buttons: "callback",
      alters: ["`"],
      isMrkdwn: true,
      command: enabled ? `${registered} /peers` : "/peers",
      typingNote: registered ? undefined : "Type a space before a command, or Slack takes it for one of its own.",
      toDo: [
        "In the Slack app's settings, turn on Interactivity and the Messages tab.",
        registered
          ? `Register the slash command ${registered} in the Slack app.`
          : "Register the slash command /openclaw in the Slack app, and set channels.slack.slashCommand.enabled to true. Until then, type a space before /peers.",
      ],
    };
  },
  irc: ({ nick }) => ({
    personId: /^[^!@\s]+![^@\s]+@\S+$/,
    addressOf: (id) => id.split("!")[0]!,
    buttons: "none",
    // The channel joins lines, and decodes `\n` and `\x41`.
    alters: ["\n", "\t", "\\", "://"],
    isPlain: true,
    // A server cuts a line of more than 512 bytes, with the sender's name.
    formatting: { textLimit: 140 },
    // A client keeps a line that starts with a slash, and a post can come from a spare nick.
    command: `/msg ${nick ?? "BOT"} /peers`,
    typingNote: nick ? undefined : "BOT is the bot's nick.",
    toDo: ["Register your nick with the network, because posts go to whoever has it."],
  }),
  imessage: () => ({ history: 0 }),
  ...Object.fromEntries(
    ["feishu", "matrix", "mattermost", "msteams"].map((name) => [name, () => ({ addressOf: asUser })]),
  ),
};

/** The channels that hand a press on a button to the plugin. */
export const PRESSING_CHANNELS = ["telegram", "discord", "slack"];

export function accountOf(config: OpenClawConfig, { channel, accountId }: Omit<ChatAddress, "to">): Account {
  const shared = config.channels?.[channel] as Channel | undefined;
  return { ...shared, ...shared?.accounts?.[accountId ?? ""] };
}

export function traitsOf(config: OpenClawConfig, route: Omit<ChatAddress, "to">): Traits {
  const own = Object.hasOwn(TABLE, route.channel) && TABLE[route.channel]!(accountOf(config, route), config);
  return { alters: ["`", "://"], command: "/peers", ...own };
}

/** The config with which to send, so that the buttons last. */
export function configForPosts(config: OpenClawConfig, route: ChatAddress): OpenClawConfig {
  const settings = traitsOf(config, route).lasting?.settings;
  if (!settings) return config;
  const shared = config.channels?.[route.channel] as Channel;
  return { ...config, channels: { ...config.channels, [route.channel]: { ...settings, ...shared } } };
}
