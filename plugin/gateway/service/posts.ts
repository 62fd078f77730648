/** Posts to a chat on any channel, through the gateway's durable queue. */
import type { OpenClawConfig } from "openclaw/plugin-sdk/config-contracts";
import type { MessagePresentation } from "openclaw/plugin-sdk/interactive-runtime";
import type { Mail } from "../../mail/mail.ts";
import type { ChatAddress } from "../../mail/sessions/chat-address.ts";
import { visibleCode } from "../../mail/text/visible-text.ts";
import { messageOf } from "../../policy/document/diagnostic.ts";
import type { Batch } from "../sdk/replies.ts";
import { sdk } from "../sdk/sdk.ts";

const KEEP_KEYS_MS = 30 * 86_400_000;

/** A button runs its command as if the person who pressed it had typed it. A channel without buttons shows the command. */
export interface Button {
  label: string;
  command: string;
  /** It decides its post's hold. The post is then edited, so a press needs no answer. */
  decides?: boolean;
}

export interface Content {
  /** Whatever an agent wrote must be in it as code. */
  markdown: string;
  buttons?: Button[];
  /** It makes no sound, on a channel that can post so. */
  silent?: boolean;
}

export interface Posted {
  /** The channel's id for the post, if the channel has confirmed it. */
  messageId?: string;
  /** Why the first try failed. The gateway's queue has the post, and decides whether to try again. */
  error?: string;
}

type Capable = { capabilities?: { inlineButtons?: string } } | undefined;

interface PostRecord extends Posted {
  queued: boolean;
}

export class Posts {
  readonly #mail: Mail;
  readonly #config: () => OpenClawConfig;
  readonly #sending = new Map<string, Promise<Posted>>();

  constructor(mail: Mail, config: () => OpenClawConfig) {
    this.#mail = mail;
    this.#config = config;
  }

  /** Posts anyone's text as code, in which markup, links and mentions do nothing. See `once`. */
  text(key: string, route: ChatAddress, text: string): Promise<Posted> {
    return this.once(key, route, { markdown: visibleCode(text) });
  }

  /**
   * Posts unless this key has been posted in the last 30 days. It resolves when the gateway's queue has the post, which
   * then outlives a crash. If it rejects, nothing was posted, and the caller can try again under the same key.
   */
  once(key: string, route: ChatAddress, content: Content): Promise<Posted> {
    return this.batch(key, route, this.#batchOf(route, content));
  }

  /** As `once`, for payloads in the gateway's own form. */
  batch(key: string, route: ChatAddress, batch: Batch): Promise<Posted> {
    const sending =
      this.#sending.get(key) ?? this.#sendOnce(key, route, batch).finally(() => this.#sending.delete(key));
    this.#sending.set(key, sending);
    return sending;
  }

  /** For word of a fault: it needs no store, and is posted even if the gateway's queue cannot be written. */
  urgently(route: ChatAddress, content: Content): Promise<Posted> {
    return this.#send(route, this.#batchOf(route, content), "best_effort");
  }

  /** Telegram shows buttons even where its config has it ignore them, so there they are written out. */
  payloadOf(
    { channel, accountId = "" }: ChatAddress,
    { markdown, buttons = [] }: Content,
  ): { text: string; presentation?: MessagePresentation } {
    if (buttons.length === 0) return { text: markdown };
    const shared = this.#config().channels?.[channel] as (Capable & { accounts?: Record<string, Capable> }) | undefined;
    const scope = (shared?.accounts?.[accountId]?.capabilities ?? shared?.capabilities)?.inlineButtons;
    if (scope !== "off" && scope !== "group") return { text: markdown, presentation: presentationOf(buttons, channel) };
    return { text: [markdown, ...buttons.map(({ label, command }) => `${label}: ${visibleCode(command)}`)].join("\n") };
  }

  #batchOf(route: ChatAddress, content: Content): Batch {
    return { payloads: [this.payloadOf(route, content)], silent: content.silent };
  }

  /** `onQueued` runs just before the channel is called. */
  async #send(
    route: ChatAddress,
    batch: Batch,
    durability: "required" | "best_effort",
    onQueued?: () => void,
  ): Promise<Posted> {
    if (!sdk.sendDurableMessageBatch) throw new Error("the gateway lacks sendDurableMessageBatch");
    let queued = false;
    const result = await sdk.sendDurableMessageBatch({
      cfg: this.#config(),
      ...route,
      ...batch,
      durability,
      onDeliveryIntent() {
        queued = true;
        onQueued?.();
      },
    });
    if (result.status === "suppressed") return { error: `the gateway left it out (${result.reason})` };
    if (result.status !== "failed") return { messageId: result.receipt.primaryPlatformMessageId };
    if (!queued) throw result.error;
    return { error: messageOf(result.error) };
  }

  async #sendOnce(key: string, route: ChatAddress, batch: Batch): Promise<Posted> {
    const records = this.#mail.table<PostRecord>("posts");
    const earlier = records.get(key);
    if (earlier?.queued) return earlier;
    // A store that cannot be written fails here, before there is a post that it would forget.
    this.#mail.transaction(() => {
      records.prune(this.#mail.host.now() - KEEP_KEYS_MS);
      records.put({ queued: false }, key);
    });
    const note = (posted: Posted = {}): void =>
      this.#mail.background.attempt("recording a post", () => records.put({ ...posted, queued: true }, key));
    const posted = await this.#send(route, batch, "required", note);
    note(posted);
    return posted;
  }
}

/**
 * Telegram gives a `command` action to the model unless the command is built in. It runs a `value` as a typed line, which
 * must be answered, or gives it to the handler that the word before a colon names.
 */
export function presentationOf(buttons: Button[], channel: string): MessagePresentation {
  const controls = buttons.map(({ label, command, decides }) =>
    channel === "telegram"
      ? { label, value: decides ? command.replace("/peers ", "peers:") : command }
      : { label, action: { type: "command" as const, command } },
  );
  return { blocks: [{ type: "buttons", buttons: controls }] };
}
