/** The direct chats of the gateway's owners, from `commands.ownerAllowFrom`, and what stands in the way of each. */
import type { OpenClawConfig } from "openclaw/plugin-sdk/config-contracts";
import type { ChatAddress } from "../../mail/sessions/chat-address.ts";
import { fold } from "../../policy/pattern.ts";
import { accountOf, traitsOf, type Account, type Channel } from "./traits.ts";

/** Keys of `channels` that name no channel. */
const NOT_CHANNELS = ["defaults", "modelByChannel"];
const NOT_A_PERSON = /^-|^#|^!|\*|^(group|channel|room):|@g\.us$/i;

const NAME_AN_OWNER = `Set commands.ownerAllowFrom to your channel and your own id on it, such as ["telegram:123456789"].`;

export interface OwnerChat {
  /** Such as `telegram:123456789`. */
  owner: string;
  route: ChatAddress;
  /**
   * Set while the channel gives the chat's recent messages to the agent that answers there, which would hand it a held
   * text. It is the path in the config of the limit that stops this when it is 0.
   */
  historySetting?: string[];
}

export interface Obstacle {
  text: string;
  fix: string;
}

export function ownersOf(config: OpenClawConfig): { chats: OwnerChat[]; obstacles: Obstacle[] } {
  const entries = (config.commands?.ownerAllowFrom ?? []).map((entry) => String(entry).trim());
  const found = entries.map((entry) => chatOf(config, entry));
  const chats = new Map(found.flatMap(({ chat }) => (chat ? [[chat.owner, chat]] : [])));
  const obstacles = found.flatMap(({ obstacle }) => obstacle ?? []);
  if (entries.length === 0) obstacles.push({ text: "the config names no owner", fix: NAME_AN_OWNER });
  return { chats: [...chats.values()], obstacles };
}

/** The direct chat of this sender, if they are an owner. */
export function chatOfOwner(config: OpenClawConfig, channel: string, sender?: string): OwnerChat | undefined {
  return ownersOf(config).chats.find(({ owner }) => fold(owner) === fold(`${channel}:${sender}`));
}

/** The time zone of the owners. As the gateway does, this falls back on the machine's. */
export function timeZoneOf({ agents }: OpenClawConfig): string {
  try {
    return new Intl.DateTimeFormat("en", { timeZone: agents?.defaults?.userTimezone?.trim() }).resolvedOptions()
      .timeZone;
  } catch {
    return timeZoneOf({});
  }
}

export function channelsOf(config: OpenClawConfig): string[] {
  return Object.keys(config.channels ?? {}).filter((name) => !NOT_CHANNELS.includes(name));
}

/** An owner whose button presses the channel may drop still gets posts, and can decide elsewhere. */
function chatOf(config: OpenClawConfig, entry: string): { chat?: OwnerChat; obstacle?: Obstacle } {
  const blocked = (text: string, fix: string) => ({ obstacle: { text: `the owner ${entry} ${text}`, fix } });
  const channels = channelsOf(config);
  const [, prefix, id = ""] = /^(?:([a-z][\w-]*):)?(.*)$/is.exec(entry)!;
  const channel = prefix?.toLowerCase() ?? (channels.length === 1 ? channels[0] : undefined);
  if (!channel) return blocked("has no channel before the id", NAME_AN_OWNER);
  if (!channels.includes(channel)) return blocked("is on a channel that is not set up", `Set up channels.${channel}.`);
  const { deny = [], entries } = config.plugins ?? {};
  if (deny.includes(channel) || entries?.[channel]?.enabled === false) {
    return blocked("is on a channel whose plugin is turned off", `Run openclaw plugins enable ${channel}.`);
  }
  const shared = config.channels![channel] as Channel;
  const { accounts = {} } = shared;
  const accountId = shared.defaultAccount ?? ("default" in accounts ? "default" : Object.keys(accounts).sort()[0]);
  const own = accountId ? accounts[accountId] : undefined;
  const [account, traits] = [accountOf(config, { channel, accountId }), traitsOf(config, { channel, accountId })];
  // The gateway does not accept an entry with `user:` as an owner.
  if (!id || NOT_A_PERSON.test(id) || /^user:/i.test(id) || traits.personId?.test(id) === false)
    return blocked("is not a person's id", NAME_AN_OWNER);
  const pathOf = (key: keyof Account): string[] =>
    own?.[key] === undefined ? ["channels", channel, key] : ["channels", channel, "accounts", accountId!, key];
  if (shared.enabled === false || account.enabled === false) {
    return blocked("is on a channel that is turned off", `Set ${pathOf("enabled").join(".")} to true.`);
  }

  const history = account.dms?.[id]?.historyLimit ?? account.dmHistoryLimit ?? traits.history;
  const isOverheard = traits.history !== undefined && history !== 0;
  const chat: OwnerChat = {
    owner: `${channel}:${id}`,
    route: { channel, to: traits.addressOf?.(id) ?? id, accountId },
    historySetting: isOverheard ? [...pathOf("dms"), id, "historyLimit"] : undefined,
  };
  const lists = (list: Account["allowFrom"] = []): boolean =>
    list.map(String).some((each) => each === "*" || each.startsWith("accessGroup:") || `:${each}`.endsWith(`:${id}`));
  if (account.dmPolicy === "disabled") {
    return {
      chat,
      ...blocked("cannot answer in a direct chat", `Set ${pathOf("dmPolicy").join(".")} to "allowlist".`),
    };
  }
  if (account.dmPolicy === "allowlist" && !lists(account.allowFrom)) {
    return { chat, ...blocked("cannot answer in a direct chat", `Add "${id}" to ${pathOf("allowFrom").join(".")}.`) };
  }
  if (config.commands?.text === false) {
    return { chat, ...blocked("cannot use buttons, which type commands", "Remove commands.text.") };
  }
  const commanders = config.commands?.allowFrom?.[channel] ?? config.commands?.allowFrom?.["*"];
  if (commanders && !lists(commanders)) {
    return { chat, ...blocked("may not use commands", `Add "${id}" to commands.allowFrom.${channel}.`) };
  }
  return { chat };
}
