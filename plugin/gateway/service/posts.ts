/** Posts to a chat on any channel, through the gateway's durable queue. */
import type { OpenClawConfig } from "openclaw/plugin-sdk/config-contracts";
import type { OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";
import type { Mail } from "../../mail/mail.ts";
import type { ChatAddress } from "../../mail/sessions/chat-address.ts";
import { visibleCode } from "../../mail/text/visible-text.ts";
import { messageOf } from "../../policy/document/diagnostic.ts";
import { payloadsOf, type Content, type Payload } from "../channels/content.ts";
import { configForPosts, traitsOf } from "../channels/traits.ts";
import type { Batch } from "../sdk/replies.ts";
import { sdk } from "../sdk/sdk.ts";

const KEEP_KEYS_MS = 30 * 86_400_000;

export interface Posted {
  /** The channel's id for the post, if the channel has confirmed it. */
  messageId?: string;
  /** Its id for the chat. */
  conversation?: string;
  /** Its id for a second post, which has the choices. */
  choicesId?: string;
  /** Why the first try failed. The gateway's queue has the post, and decides whether to try again. */
  error?: string;
}

interface PostRecord extends Posted {
  queued: boolean;
}

export class Posts {
  readonly #mail: Mail;
  readonly #config: () => OpenClawConfig;
  readonly #runtime: OpenClawPluginApi["runtime"];
  readonly #sending = new Map<string, Promise<Posted>>();

  constructor(mail: Mail, config: () => OpenClawConfig, runtime: OpenClawPluginApi["runtime"]) {
    this.#runtime = runtime;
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
  async once(key: string, route: ChatAddress, content: Content): Promise<Posted> {
    return this.batch(key, route, await this.#batchOf(route, content));
  }

  /** As `once`, for payloads in the gateway's own form. */
  batch(key: string, route: ChatAddress, batch: Batch): Promise<Posted> {
    const sending =
      this.#sending.get(key) ?? this.#sendOnce(key, route, batch).finally(() => this.#sending.delete(key));
    this.#sending.set(key, sending);
    return sending;
  }

  /** For word of a fault, or an answer: it needs no store, and is posted even if the gateway's queue cannot be written. */
  async urgently(route: ChatAddress, content: Content): Promise<Posted> {
    return this.#send(route, await this.#batchOf(route, content), "best_effort");
  }

  async payloadsOf(route: ChatAddress, content: Content): Promise<Payload[]> {
    const traits = traitsOf(this.#config(), route);
    const adapter = traits.buttons ? undefined : await this.#runtime.channel?.outbound?.loadAdapter(route.channel);
    return payloadsOf(traits, content, adapter?.presentationCapabilities?.buttons);
  }

  async #batchOf(route: ChatAddress, content: Content): Promise<Batch> {
    const { formatting } = traitsOf(this.#config(), route);
    return { payloads: await this.payloadsOf(route, content), silent: content.silent, formatting };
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
      cfg: configForPosts(this.#config(), route),
      ...route,
      ...batch,
      durability,
      onDeliveryIntent() {
        queued = true;
        onQueued?.();
      },
    });
    if (result.status === "suppressed") return { error: `the gateway left it out (${result.reason})` };
    if (result.status !== "failed") {
      const { primaryPlatformMessageId: messageId, platformMessageIds: ids } = result.receipt;
      const error = result.status === "sent" ? undefined : messageOf(result.error);
      const choicesId = batch.payloads.length > 1 && !error ? ids.at(-1) : undefined;
      return { messageId, conversation: result.results[0]?.target?.id, choicesId, error };
    }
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
