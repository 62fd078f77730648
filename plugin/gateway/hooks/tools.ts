/** Offers the agent tools to each session that may use them. */
import type { AnyAgentTool, OpenClawPluginApi, OpenClawPluginToolContext } from "openclaw/plugin-sdk/plugin-entry";
import type { Peer } from "../../mail/sessions/directory.ts";
import { messageOf } from "../../policy/document/diagnostic.ts";
import { kindOf } from "../../policy/session-keys.ts";
import { guidanceFor } from "../../tools/guidance.ts";
import { peersHistory } from "../../tools/history.ts";
import { peersList } from "../../tools/list.ts";
import { peersSend } from "../../tools/send.ts";
import { peersStatus } from "../../tools/status.ts";
import type { Tool } from "../../tools/tool.ts";
import { passUnseenTurn } from "../guard/every-call.ts";
import { requesterOf } from "../guard/tasks.ts";
import { personsChat } from "../notify/announce.ts";
import { whyUnguarded } from "../sdk/gaps.ts";
import { seesTurns } from "../sdk/hook-permissions.ts";
import { running, whenRunning } from "../service/current-service.ts";
import { callerOf, noteRun } from "../service/turn-notes.ts";
import { routeOf } from "../sessions/chat-address.ts";
import type { OfferContext } from "../sessions/offer.ts";
import { records } from "./tool-records.ts";

const TOOLS: Tool[] = [peersList(records), peersSend, peersHistory(records), peersStatus(records)];

export function registerTools(api: OpenClawPluginApi): void {
  const toolsFor = (context: OpenClawPluginToolContext): AnyAgentTool[] => {
    if (!seesTurns(api)) noteUnseenTurn(context);
    noteCaller(context);
    return offeredTo(context).map((tool) => bind(tool, context));
  };
  api.registerTool(toolsFor, { names: TOOLS.map(({ name }) => name) });
}

function noteCaller(context: OpenClawPluginToolContext): void {
  const service = running();
  service?.mail.background.attempt("noting a caller", () => {
    const id = service.sessionId(context);
    if (!id) return;
    const kind = kindOf(id);
    const by = requesterOf({ kind }, kind !== "cron" && context.senderIsOwner === true, kind === "cron");
    noteRun(callerOf(id), { origin: { by, isPerson: kind !== "cron" }, senderIsOwner: context.senderIsOwner });
  });
}

/** A turn that calls no tool shows itself, and its sender, only here. */
function noteUnseenTurn({ sessionKey, agentId, requesterSenderId, senderIsOwner }: OpenClawPluginToolContext): void {
  const service = running();
  service?.mail.background.start("marking a turn", () =>
    passUnseenTurn(service, { sessionKey, agentId }, { senderId: requesterSenderId, senderIsOwner }),
  );
}

/** What to add to the system prompt of a turn that is starting. */
export function guidanceOf(context: OfferContext): string | undefined {
  const service = running();
  return service?.mail.background.attempt("choosing guidance", () =>
    guidanceFor(service.offers.usable(context, TOOLS)),
  );
}

/** Where it cannot be told, all are offered: each call is checked again, and then says what is wrong. */
function offeredTo(context: OpenClawPluginToolContext): Tool[] {
  const service = running();
  return service?.mail.background.attempt("choosing tools", () => service.offers.offer(context, TOOLS)) ?? TOOLS;
}

function bind(tool: Tool, context: OpenClawPluginToolContext): AnyAgentTool {
  const { name, description, parameters } = tool;
  return {
    name,
    label: name,
    description,
    parameters,
    async execute(_id, args, signal) {
      const details = { ...(await run(tool, context, args as object, signal)), warning: whyUnguarded() };
      return { content: [{ type: "text", text: JSON.stringify(details) }], details };
    },
  };
}

async function run(
  tool: Tool,
  context: OpenClawPluginToolContext,
  args: object,
  signal?: AbortSignal,
): Promise<object> {
  try {
    const service = await whenRunning();
    const caller = await service.directory.caller(context);
    const chat = personsChat(service.mail.provenance.current(caller.id)?.id, routeOf(context.deliveryContext));
    const call = { mail: service.mail, caller, signal, chat, activeRoute: context.deliveryContext };
    return await tool.run({ ...call, maxResultChars: maxResultChars(caller) }, args);
  } catch (error) {
    return { error: messageOf(error), next: "Nothing was done. Stop, and tell your user." };
  }
}

/** Where the gateway cuts a tool's result, by the model's context size. That is known only after a first turn. */
function maxResultChars({ details }: Peer): number {
  const tokens = details?.tokens?.context ?? 32_000;
  if (tokens >= 200_000) return 64_000;
  return tokens >= 100_000 ? 32_000 : Math.min(16_000, tokens / 2);
}
