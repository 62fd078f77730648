/**
 * Keeps agents from making a control that decides for a person. A channel runs a button's hidden value as if whoever
 * pressed it had typed it, so a command cannot tell a forged press from a typed line, and the button must not be posted.
 */
import type { OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";
import { isHoldPost } from "../notify/chat-holds.ts";
import { running } from "../service/current-service.ts";
import type { Params } from "./call.ts";
import { readsOwnersChat } from "./owner-chat.ts";

/** The tools whose arguments become controls. A reply's text cannot make a button, and a widget cannot send a command. */
const TOOLS: [string, ...string[]] = ["message", "suggest_task"];

/** Anywhere in a value, because the gateway takes mentions and the like off the front of a line before it looks for a command. */
const DECIDING = [
  /\/\s*(?:peers|approve)(?![\w/.?#-])./is,
  /^\s*(?:tgcmd:)?approve(?:@\S+)?\s+\S+\s+(?:allow|always|deny)/i,
  // The form in which Telegram carries the answer to one of the gateway's cards.
  /^\s*tga1:/i,
  // And a press on a hold's own button.
  /^\s*(?:tgcb1:\w+:)?peers\s*:/i,
];

/** What a person reads, and what names a file or a search. An agent may write about a command there. */
const READ_AT_TOP = [
  ...["message", "text", "content", "caption", "title", "tldr", "pollQuestion"],
  ...["query", "media", "path", "filePath", "filename"],
];
const READ_ANYWHERE = ["label", "title"];
const TEXT_BLOCKS: unknown[] = ["text", "context"];

export function registerButtonGuard(api: OpenClawPluginApi): void {
  api.on(
    "before_tool_call",
    async ({ toolName, params }, context) => {
      const [service, { sessionKey }] = [running(), context];
      const mail = service?.mail;
      // Some channels keep a post's buttons when its text is replaced.
      const editsHold =
        mail &&
        /edit|update|delete|unsend/i.test(String(params.action)) &&
        isHoldPost(mail, [params.messageId, params.message_id]);
      const detail = [
        editsHold && "the post asks a person about a hold, and an agent may not change it",
        hasDecidingControl(params) && "a button or a menu that an agent makes may not run /peers or answer an approval",
        service && (await readsOwnersChat(service, params, context)) && "an owner's direct chat shows held messages",
      ].find(Boolean);
      if (!TOOLS.includes(toolName) || !detail) return undefined;
      const from = sessionKey ? { id: sessionKey, key: sessionKey, name: sessionKey } : undefined;
      const verdict = { status: "refused", reason: "tool-denied" } as const;
      mail?.background.attempt("recording a refusal", () =>
        mail.ledger.log({ event: toolName, from, ...verdict, detail }),
      );
      const next = `Nothing was done, because ${detail}. You may tell the person what to type.`;
      return { block: true, blockReason: JSON.stringify({ ...verdict, next }) };
    },
    { matcher: TOOLS },
  );
}

/** Channels have many forms of control, so this looks at every value that a person does not read. */
export function hasDecidingControl(params: Params): boolean {
  return Object.entries(params).some(([key, value]) => !isRead(READ_AT_TOP, key, value) && decides(value));
}

function decides(value: unknown): boolean {
  if (typeof value === "string") {
    // The tool takes a structure as JSON text too.
    const parsed = structureIn(value);
    return parsed ? decides(parsed) : DECIDING.some((pattern) => pattern.test(value.replace(/\p{Cf}/gu, "")));
  }
  if (typeof value !== "object" || value === null) return false;
  const { type, approvalId, action_id: action } = value as Params;
  // Slack puts a button's `action_id` before its value.
  if (approvalId !== undefined || (typeof action === "string" && decides(`${action}:`))) return true;
  const read = TEXT_BLOCKS.includes(type) ? [...READ_ANYWHERE, "text"] : READ_ANYWHERE;
  return Object.entries(value).some(([key, part]) => !isRead(read, key, part) && decides(part));
}

function isRead(keys: string[], key: string, value: unknown): boolean {
  return keys.includes(key) && typeof value === "string";
}

function structureIn(text: string): object | undefined {
  try {
    return /^\s*[[{]/.test(text) ? (JSON.parse(text.trim()) as object) : undefined;
  } catch {
    return undefined;
  }
}
