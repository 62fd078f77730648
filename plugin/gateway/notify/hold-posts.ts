/** Puts holds to each owner, as the config names them now. */
import type { Mail } from "../../mail/mail.ts";
import { isHeld } from "../../mail/message.ts";
import type { OwnerChat } from "../channels/owners.ts";
import { ChatHolds, type Channels } from "./chat-holds.ts";

const postingTo = (owner: string): string => `posting holds to ${owner}`;

export class HoldPosts {
  readonly #mail: Mail;
  readonly #channels: Channels;
  #chats = new Map<string, ChatHolds>();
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
      const fault = this.#mail.outbox.retries.lastFailure(postingTo(owner)) ?? chat.fault;
      return fault ? { owner, fault } : [];
    });
  }

  afterCommand(line: string): void {
    for (const chat of this.#chats.values()) chat.afterCommand(line.split(/\s+/));
  }

  /** It reads the store only after a change. */
  async sync(owners: OwnerChat[]): Promise<void> {
    const settings = JSON.stringify(owners);
    if (settings !== this.#settings) {
      this.#chats = new Map(owners.map((chat) => [chat.owner, new ChatHolds(this.#mail, this.#channels, chat)]));
      this.#settings = settings;
    }
    for (const [owner, chat] of this.#chats) {
      if (chat.dueAt > this.#mail.host.now()) continue;
      const isDone = await this.#mail.outbox.attempt(postingTo(owner), () => chat.sync().then(() => true));
      if (!isDone) chat.dueAt = 0;
    }
  }
}
