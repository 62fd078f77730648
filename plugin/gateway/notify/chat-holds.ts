/** Keeps one post in one owner's chat for each hold, and edits it as the hold changes. The store is the truth. */
import { hash } from "node:crypto";
import type { Mail, Table } from "../../mail/mail.ts";
import { isHeld, isOpen, type Message } from "../../mail/message.ts";
import type { ChatAddress } from "../../mail/sessions/chat-address.ts";
import { alsoReleasedBy } from "../../operator/always-allow.ts";
import { ledTo, requestOf } from "../../operator/lookup.ts";
import { storyOf } from "../../operator/mark-story.ts";
import type { Content } from "../channels/content.ts";
import type { OwnerChat } from "../channels/owners.ts";
import type { Posted } from "../service/posts.ts";
import { backlogPost, endingPost, holdPost, pointerPost, type HoldFacts } from "./hold-post-text.ts";
import { awaitsCopies, sendOf } from "./same-send.ts";

/**
 * Limits a burst of holds. Within `ms`, at most `posts` are posted until one is decided, and a post makes a sound only
 * if no other of them waits.
 */
export const BURST = { posts: 3, ms: 60_000 };
/** The least time between two edits of the count of holds that have no post yet. */
const BACKLOG_GAP_MS = 3000;
/** How long after a failed post the first pointer to its hold follows. Each later one waits four times as long. */
const POINTER_AFTER_MS = 10_000;
const BACKLOG = "backlog";
const TABLE = "hold-posts";
const CONVERSATIONS = "owner-chats";

/** The gateway's channel methods, as `ChatHolds` needs them. */
export interface Channels {
  once(key: string, route: ChatAddress, content: Content): Promise<Posted>;
  /** Called only when there is something to edit, so it may open the connection. */
  ready(): boolean;
  /** It rejects if the channel cannot edit. */
  edit(route: ChatAddress, posted: Posted, content: Content): Promise<void>;
  mask: (text: string, maxChars?: number) => string;
  /** A moment as the owner would say it. */
  when(at: number): string;
}

interface Post extends Posted {
  /** What it is about: a value of `sendOf`, or `BACKLOG`. */
  about: string;
  at: number;
  silent: boolean;
  /** The ids of its messages. */
  ids: string[];
  /** For each message that is no longer held, who decided it. It is empty if nobody did. */
  deciders: Record<string, string>;
  /** A digest of the content that the post was last given. */
  shown?: string;
  /** The gateway has taken it. */
  sent?: boolean;
  /** Set while the channel has confirmed neither it nor a pointer to it: how many pointers were tried. */
  pointers?: number;
  /** The channel has confirmed a pointer to it. */
  isPointedTo?: boolean;
  /** The last edit failed. */
  stale?: boolean;
}

/** Whether one of these values is the channel's id for a post that still asks about a hold. */
export function isHoldPost(mail: Mail, ids: unknown[]): boolean {
  const typed = ids.map((id) => String(id).trim());
  return mail
    .table<Post>(TABLE)
    .all()
    .some(
      (post) =>
        [post.messageId, post.choicesId].some((id) => typed.includes(id!)) &&
        post.ids.some((id) => post.deciders[id] === undefined),
    );
}

/** The channel's own id for the chat in which this owner has been shown holds. */
export function conversationOf(mail: Mail, owner: string): string | undefined {
  return mail.table<string>(CONVERSATIONS).get(owner);
}

function isShown({ messageId, isPointedTo }: Post): boolean {
  return Boolean(messageId ?? isPointedTo);
}

export class ChatHolds {
  /** When `sync` has work to do even if no hold changes. */
  dueAt = 0;
  /** Why the last post failed, if it did. */
  fault?: string;
  readonly #mail: Mail;
  readonly #channels: Channels;
  readonly #chat: OwnerChat;
  readonly #table: Table<Post>;
  /** The words of commands that may have come from a button. */
  #pressed = new Set<string>();
  #posts: Post[] = [];
  #backlogEditedAt = -Infinity;

  constructor(mail: Mail, channels: Channels, chat: OwnerChat) {
    this.#mail = mail;
    this.#channels = channels;
    this.#chat = chat;
    this.#table = mail.table(TABLE);
  }

  follows(id: string): boolean {
    return this.#posts.some(({ ids }) => ids.includes(id));
  }

  /** Whether the channel has confirmed a post that shows this hold, or counts it. */
  shows(id: string): boolean {
    return this.#posts.some((post) => isShown(post) && (post.about === BACKLOG || post.ids.includes(id)));
  }

  /** Restores a post's buttons. Telegram removes them when one is pressed, whatever the command then does. */
  afterCommand(words: string[]): void {
    for (const word of words.filter((each) => each === "held" || this.follows(each))) {
      this.#pressed.add(word);
      this.dueAt = 0;
    }
  }

  /** Never call this twice at once. */
  async sync(): Promise<void> {
    this.dueAt = Infinity;
    const holds = this.#mail.messages.open().filter(isHeld);
    const unposted = Map.groupBy(holds, sendOf);
    this.#posts = this.#table.all(this.#chat.owner);
    for (const post of this.#posts.filter(({ about }) => about !== BACKLOG)) {
      const ids = new Set([...post.ids, ...(unposted.get(post.about) ?? []).map(({ id }) => id)]);
      unposted.delete(post.about);
      await this.#update({ ...post, ids: [...ids] }, holds);
    }

    let waiting = 0;
    for (const [about, copies] of unposted) {
      // An invalid policy holds everything, and the owner is told of that once.
      if (copies.every(({ reason }) => reason === "policy-invalid")) continue;
      const { at } = copies.at(-1)!;
      if (awaitsCopies(copies.at(-1)!, this.#mail.host.now())) this.#dueIn(0);
      else if (this.#unansweredNear(at) >= BURST.posts) waiting++;
      else await this.#update({ ...this.#newPost(about, at), ids: copies.map(({ id }) => id) }, holds);
    }
    await this.#updateBacklog(waiting);
  }

  /**
   * Counts the unanswered posts that delay a hold made at this time. A post whose hold was dropped in a flood still
   * counts for a while.
   */
  #unansweredNear(at: number): number {
    return this.#posts.filter(({ about, ids, deciders, at: postedAt }) => {
      if (about === BACKLOG) return false;
      if (ids.some((id) => deciders[id] === undefined)) return postedAt > at - BURST.ms;
      return this.#isWithin(postedAt, BURST.ms) && !Object.values(deciders).some(Boolean);
    }).length;
  }

  #newPost(about: string, heldAt: number): Post {
    const isFromBacklog = this.#posts.some((post) => post.about === BACKLOG) && !this.#isWithin(heldAt, BURST.ms);
    const silent = isFromBacklog || this.#unansweredNear(this.#mail.host.now()) > 0;
    return { about, at: this.#mail.host.now(), silent, ids: [], deciders: {} };
  }

  async #update(post: Post, holds: Message[]): Promise<void> {
    const { mask } = this.#channels;
    const facts = this.#factsOf(post, holds);
    if (facts.copies.length === 0) return this.#forget(post);
    const pressed = post.ids.filter((id) => this.#pressed.delete(id)).length > 0;
    const content = (): Content =>
      holdPost(facts, this.#mail.messages.text(facts.copies[0]!.id) ?? "", mask, ledTo(this.#mail, facts.copies[0]!));
    // The text never changes and can be long, so the digest leaves it out.
    const digest = hash("sha1", JSON.stringify(holdPost(facts, "", mask)));
    const shown = await this.#show({ ...post, deciders: facts.deciders }, digest, content, pressed);
    const saved = await this.#pointTo(shown, facts.copies.find(isHeld));

    for (const hold of isShown(saved) ? post.ids.flatMap((id) => this.#mail.messages.get(id) ?? []) : []) {
      if (isHeld(hold)) this.#mail.holds.markSeen(hold);
    }
    if (saved.shown !== digest || facts.copies.some(({ status }) => isOpen(status))) return;
    if (saved.stale) await this.#channels.once(`${this.#keyOf(post)} ended`, this.#chat.route, endingPost(facts, mask));
    if (this.#isWithin(post.at, BURST.ms)) this.#dueIn(BURST.ms);
    else this.#forget(post);
  }

  /**
   * The gateway's queue sends a failed post again only if it is sure that the first did not arrive, and does not say
   * whether it will. So the post is not repeated, and a short one says that a hold waits.
   */
  async #pointTo(post: Post, hold?: Message): Promise<Post> {
    const { pointers, at } = post;
    if (pointers === undefined || !hold) return post;
    const waitMs = at + POINTER_AFTER_MS * 4 ** pointers - this.#mail.host.now();
    this.#dueIn(Math.max(0, waitMs));
    if (waitMs > 0) return post;
    const { error } = await this.#channels.once(
      `${this.#keyOf(post)} ${pointers}`,
      this.#chat.route,
      pointerPost(hold),
    );
    this.fault = error;
    // After a long pause, the pointers that were due meanwhile are left out.
    const tried = Math.floor(Math.log2((this.#mail.host.now() - at) / POINTER_AFTER_MS) / 2) + 1;
    return this.#save({ ...post, pointers: error ? tried : undefined, isPointedTo: !error });
  }

  #factsOf(post: Post, holds: Message[]): HoldFacts {
    const copies = post.ids.flatMap((id) => this.#mail.messages.get(id) ?? []);
    const ended = copies.filter((copy) => !isHeld(copy));
    const deciders = Object.fromEntries(ended.map(({ id }) => [id, post.deciders[id] ?? this.#deciderOf(id)]));
    const held = copies.filter(isHeld);
    const unseenUntil = this.#mail.host.now() + this.#mail.policy.settings().dialogExpiry;
    const until = Math.min(...held.map(({ unseen, deadline = Infinity }) => (unseen ? unseenUntil : deadline)));
    return {
      copies,
      deciders,
      others: held[0] ? alsoReleasedBy(held[0], holds).length : 0,
      expires: Number.isFinite(until) ? this.#channels.when(until) : undefined,
      request: copies[0] && requestOf(this.#mail, copies[0]),
      remember: held[0] && this.#mail.confine.grants.offeredWith(held[0]).filter((kind) => kind !== "task"),
      later: held[0] && this.#mail.confine.grants.reachedSince(held[0]),
      showsText: !this.#chat.historySetting,
      marks: copies[0]?.marks?.map((mark) => storyOf(mark, (at) => this.#channels.when(at))),
    };
  }

  /** The person who decided the message's last hold, if a person did. */
  #deciderOf(id: string): string {
    const entries = this.#mail.ledger.entries({ id, limit: 50 });
    const last = entries.findLast(({ status, by }) => by !== undefined || status === "held");
    return last?.by ?? "";
  }

  async #updateBacklog(waiting: number): Promise<void> {
    const post = this.#posts.find(({ about }) => about === BACKLOG);
    const digest = String(waiting);
    if (post && post.shown !== digest && this.#isWithin(this.#backlogEditedAt, BACKLOG_GAP_MS)) {
      return this.#dueIn(BACKLOG_GAP_MS);
    }
    const pressed = this.#pressed.delete("held");
    if (!post && waiting === 0) return;
    if (post?.shown !== digest) this.#backlogEditedAt = this.#mail.host.now();
    const fresh = { about: BACKLOG, at: this.#mail.host.now(), silent: true, ids: [], deciders: {} };
    const saved = await this.#show(post ?? fresh, digest, () => backlogPost(waiting), pressed);
    // Keep the post and edit it for later holds, because a new post would notify the owner again.
    if (saved.shown !== "0") return;
    if (this.#isWithin(saved.at, BURST.ms)) this.#dueIn(BURST.ms);
    else this.#forget(saved);
  }

  /** Sends the post, or edits it if it differs. Gives it as it is stored afterwards. */
  async #show(post: Post, digest: string, content: () => Content, pressed: boolean): Promise<Post> {
    const { route } = this.#chat;
    if (!post.sent) {
      // Store the post first, so that a retry after a crash sends it under the same key.
      const begun = this.#save({ shown: digest, ...post });
      const { messageId, conversation, choicesId, error } = await this.#channels.once(this.#keyOf(post), route, {
        ...content(),
        silent: post.silent,
      });
      this.fault = error;
      post = { ...begun, sent: true, messageId, conversation, choicesId, ...(error && { pointers: 0 }) };
      if (conversation) this.#mail.table<string>(CONVERSATIONS).put(conversation, this.#chat.owner);
    }
    if (post.shown === digest && !pressed) return this.#save(post);
    if (!post.messageId) return this.#save({ ...post, shown: digest, stale: true });
    if (!this.#channels.ready()) {
      this.#dueIn(0);
      return this.#save({ ...post, shown: undefined });
    }
    const stale = await this.#channels.edit(route, post, content()).then(
      () => false,
      () => true,
    );
    return this.#save({ ...post, shown: digest, stale });
  }

  #save(post: Post): Post {
    const index = this.#posts.findIndex(({ about }) => about === post.about);
    if (JSON.stringify(this.#posts[index]) !== JSON.stringify(post))
      this.#table.put(post, this.#chat.owner, post.about);
    this.#posts[index < 0 ? this.#posts.length : index] = post;
    return post;
  }

  #forget({ about }: Post): void {
    this.#table.delete(this.#chat.owner, about);
    this.#posts = this.#posts.filter((post) => post.about !== about);
  }

  #keyOf({ about, at }: Post): string {
    return `hold ${this.#chat.owner} ${about} ${at}`;
  }

  #isWithin(at: number, ms: number): boolean {
    return Math.abs(this.#mail.host.now() - at) < ms;
  }

  #dueIn(ms: number): void {
    this.dueAt = Math.min(this.dueAt, this.#mail.host.now() + ms);
  }
}
