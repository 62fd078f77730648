/** Puts holds to each owner, as the config names them now. */
import type { Mail } from "../../mail/mail.ts";
import { isHeld } from "../../mail/message.ts";
import { messageOf } from "../../policy/document/diagnostic.ts";
import { ChatHolds, type Channels } from "./chat-holds.ts";
import type { OwnerChat } from "./owners.ts";

const RETRY_MS = 15_000;

export class HoldPosts {
  readonly #mail: Mail;
  readonly #channels: Channels;
  #chats = new Map<string, ChatHolds>();
  /** The chats whose last sync failed, each with the cause. */
  readonly #failed = new WeakMap<ChatHolds, string>();
  #settings?: string;

  constructor(mail: Mail, channels: Channels) {
    this.#mail = mail;
    this.#channels = channels;
    mail.events.on("message", (message, before) => {
      const concernsHold = isHeld(message) || (before && isHeld(before));
      for (const chat of this.#chats.values()) if (concernsHold || chat.follows(message.id)) chat.dueAt = 0;
    });
  }

  /** Whether some owner's chat has this hold. */
  shows(id: string): boolean {
    return this.#chats.values().some((chat) => chat.shows(id));
  }

  /** The owners to whom the last post failed, each with the cause. */
  faults(): { owner: string; fault: string }[] {
    return [...this.#chats].flatMap(([owner, chat]) => {
      const fault = this.#failed.get(chat) ?? chat.fault;
      return fault ? { owner, fault } : [];
    });
  }

  afterCommand(line: string): void {
    for (const chat of this.#chats.values()) chat.afterCommand(line.split(/\s+/));
  }

  /** Call this often, and never twice at once. It reads the store only after a change. */
  async sync(owners: OwnerChat[]): Promise<void> {
    const settings = JSON.stringify(owners);
    if (settings !== this.#settings) {
      this.#chats = new Map(owners.map((chat) => [chat.owner, new ChatHolds(this.#mail, this.#channels, chat)]));
      this.#settings = settings;
    }
    for (const chat of this.#chats.values().filter(({ dueAt }) => dueAt <= this.#mail.host.now())) {
      this.#failed.delete(chat);
      await chat.sync().catch((error) => {
        this.#failed.set(chat, messageOf(error));
        chat.dueAt = this.#mail.host.now() + RETRY_MS;
      });
    }
  }
}
