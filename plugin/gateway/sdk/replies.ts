/** Prepares an assistant's final text for a chat, with the gateway's own functions and under its limits on local files. */
import { posix, relative, resolve, sep } from "node:path";
import type { OpenClawConfig } from "openclaw/plugin-sdk/config-contracts";
import type { OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";
import type { ChatAddress } from "../../mail/sessions/chat-address.ts";
import type { Peer } from "../../mail/sessions/directory.ts";
import { importSdk, type Module } from "./modules.ts";

type SendParams = Parameters<Module<"channel-outbound">["sendDurableMessageBatch"]>[0];
type Payload = SendParams["payloads"][number];

/** What the gateway's queue is given for one post, apart from its chat. */
export type Batch = Omit<SendParams, "cfg" | keyof ChatAddress | "durability">;

export interface ReplyContext {
  runtime: OpenClawPluginApi["runtime"];
  config: OpenClawConfig;
  stateDir: string;
  author: Peer;
  route: ChatAddress;
}

export interface PreparedReply {
  words?: Batch;
  /** `prepare` rejects if the author may not attach the file. */
  attachments: { source: string; prepare(): Promise<Batch> }[];
}

/** The folders below the gateway's `media` in which its tools leave files to be sent. */
const TOOL_MEDIA = /^(outbound|tool-.*)$/;

export async function prepareReply(context: ReplyContext, reply: Payload): Promise<PreparedReply> {
  const { config: cfg, author, route } = context;
  const outbound = await importSdk("channel-outbound", ["buildOutboundSessionContext", "resolveAgentOutboundIdentity"]);
  // Removing a silent token can bare a directive, so the text is parsed on both sides of that step.
  const parsed = await withoutDirectives(context, reply);
  const {
    text,
    mediaUrls = [],
    replyToId,
    audioAsVoice,
  } = await withoutDirectives(context, normalize(context, parsed));
  const sessionKey = author.key;
  const common = {
    // With the session, the gateway applies the limits of that agent and group on reading files.
    session: outbound.buildOutboundSessionContext({ cfg, sessionKey, agentId: author.agent }),
    identity: outbound.resolveAgentOutboundIdentity(cfg, author.agent),
    replyPayloadSendingHook: {
      kind: "final" as const,
      channel: route.channel,
      sessionKey,
      context: { channelId: route.channel, accountId: route.accountId, conversationId: route.to, sessionKey },
    },
  };
  // Only these fields are passed on, so a reply never has buttons.
  return {
    words: text?.trim() ? { ...common, payloads: [{ text, replyToId }] } : undefined,
    attachments: mediaUrls.map((source) => ({
      source,
      async prepare() {
        const { mediaUrl, mediaAccess } = await locateMedia(context, source);
        return { ...common, mediaAccess, payloads: [{ mediaUrl, audioAsVoice }] };
      },
    })),
  };
}

/** The queue parses a text again, so this goes on until the text has no directive left. */
async function withoutDirectives(context: ReplyContext, given: Payload | Promise<Payload>): Promise<Payload> {
  const payload = await given;
  const { createOutboundPayloadPlan } = await importSdk("channel-outbound", ["createOutboundPayloadPlan"]);
  const { extractMarkdownImages } = (await context.runtime.channel.outbound.loadAdapter(context.route.channel)) ?? {};
  const parsed = createOutboundPayloadPlan([payload], { extractMarkdownImages })[0]?.payload ?? {};
  return (parsed.text ?? "").length < (payload.text ?? "").length ? withoutDirectives(context, parsed) : parsed;
}

/** The gateway's dispatcher removes silent tokens and internal markup, and adds the configured prefix. */
async function normalize({ config: cfg, author, route }: ReplyContext, payload: Payload): Promise<Payload> {
  const { createReplyPrefixOptions } = await importSdk("channel-outbound", ["createReplyPrefixOptions"]);
  const { onModelSelected, ...prefix } = createReplyPrefixOptions({ cfg, agentId: author.agent, ...route });
  const [provider = "", ...model] = author.details?.model?.split("/") ?? [];
  onModelSelected({ provider, model: model.join("/"), thinkLevel: undefined });
  let normalized: Payload = {};
  const deliver = (result: Payload): Promise<Payload> => Promise.resolve((normalized = result));
  // This module takes half a second to load, so it is not bound when the service starts.
  const { createReplyDispatcher } = await import("openclaw/plugin-sdk/reply-runtime");
  const dispatcher = createReplyDispatcher({ ...prefix, deliver });
  dispatcher.sendFinalReply(payload);
  dispatcher.markComplete();
  await dispatcher.waitForIdle();
  return normalized;
}

/**
 * The queue knows nothing of sandboxes. As in the gateway's own replies, a sandboxed author can attach only the files of
 * its sandbox and those that a tool has made. The queue refuses a link that leads out of the folder given to it.
 */
async function locateMedia(
  { config, stateDir, author }: ReplyContext,
  source: string,
): Promise<{ mediaUrl: string } & Pick<Batch, "mediaAccess">> {
  if (!author.powers.sandboxed || /^https?:\/\//i.test(source)) return { mediaUrl: source };
  const { resolveSandboxContext } = await importSdk("agent-harness-runtime", ["resolveSandboxContext"]);
  const sandbox = await resolveSandboxContext({
    config,
    agentId: author.agent,
    sessionKey: author.key,
    workspaceDir: author.root,
  });
  if (!sandbox) throw new Error("the gateway does not say where the session's sandbox is");
  const { workspaceDir, agentWorkspaceDir, workspaceAccess, containerWorkdir } = sandbox;
  const inContainer = source.startsWith(`${containerWorkdir}/`);
  const file = resolve(workspaceDir, inContainer ? posix.relative(containerWorkdir, source) : source);
  const [mediaFolder = ""] = relative(resolve(stateDir, "media"), file).split(sep);
  const root = [
    workspaceDir,
    ...(workspaceAccess === "none" ? [] : [agentWorkspaceDir]),
    ...(TOOL_MEDIA.test(mediaFolder) ? [resolve(stateDir, "media", mediaFolder)] : []),
  ].find((folder) => file.startsWith(resolve(folder) + sep));
  if (!root) throw new Error("it is outside the session's sandbox");
  return { mediaUrl: file, mediaAccess: { localRoots: [root], workspaceDir: root } };
}
