/** Keeps agents from reading an owner's direct chat back from its channel, because the posts there show held texts. */
import { fold } from "../../policy/pattern.ts";
import { ownersOf } from "../channels/owners.ts";
import { conversationOf } from "../notify/chat-holds.ts";
import type { CallContext, GuardService, Params } from "./call.ts";

const READING_ACTIONS = ["read", "list-pins"];
const TARGET_ARGUMENTS = ["target", "to", "channelId", "chatId"];

export async function readsOwnersChat(
  { mail, directory }: GuardService,
  params: Params,
  context: Pick<CallContext, "sessionKey" | "agentId">,
): Promise<boolean> {
  if (!READING_ACTIONS.includes(fold(String(params.action)))) return false;
  const named = TARGET_ARGUMENTS.flatMap((name) => params[name] ?? [])
    .map(String)
    .filter(fold);
  const targets = named.length > 0 ? named : [(await directory.caller(context)).chat?.to ?? ""];
  const ids = ownersOf(directory.config()).chats.flatMap(({ owner, route }) => [
    route.to.split(":").at(-1)!,
    conversationOf(mail, owner) ?? [],
  ]);
  return targets.some((target) =>
    ids.flat().some((id) =>
      fold(target)
        .split(/[\s:<>@#!]/)
        .includes(fold(id)),
    ),
  );
}
