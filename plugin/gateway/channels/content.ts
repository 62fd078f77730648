/** What the plugin says in a chat, and the payloads in which one channel is given it. */
import type { MessagePresentation } from "openclaw/plugin-sdk/interactive-runtime";
import { asCode } from "../../mail/text/plain-text.ts";
import { visibleText } from "../../mail/text/visible-text.ts";
import { wordedFor } from "./stand-ins.ts";
import type { Traits } from "./traits.ts";

/** The most that a button's value may have on any channel. */
const MAX_BUTTON_BYTES = 64;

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
  /** It shows a call, in which every character counts. */
  isExact?: boolean;
}

export interface Payload {
  text?: string;
  presentation?: MessagePresentation;
}

/** The text with its choices as commands to type. */
export function writtenOut({ markdown, buttons = [] }: Content, gap = "\n"): string {
  const choices = buttons.map(({ label, command }) => `${label}: ${asCode(visibleText(command))}`);
  return [markdown, ...choices].filter(Boolean).join(gap);
}

/** One payload, or two on a channel that wants the choices apart, or one for each line on a channel that joins lines. */
export function payloadsOf(traits: Traits, content: Content, gatewayHasButtons = false): Payload[] {
  if (traits.isPlain) return (payloadOf(traits, content).text!.match(/.*\S.*/g) ?? []).map((text) => ({ text }));
  const { buttons = [], ...text } = content;
  const parts = traits.choicesApart && buttons.length > 0 ? [text, { markdown: "", buttons }] : [content];
  return parts.map((part) => payloadOf(traits, part, gatewayHasButtons));
}

export function payloadOf(traits: Traits, content: Content, gatewayHasButtons = false): Payload {
  const { buttons = [], isExact } = content;
  const kind = traits.buttons ?? (gatewayHasButtons ? "command" : "none");
  const fits = buttons.every(({ command }) => Buffer.byteLength(command) <= MAX_BUTTON_BYTES);
  const controls = kind !== "none" && fits ? buttons.map((button) => controlOf(button, kind)) : [];
  const isReliable = controls.length > 0 && kind !== "command" && !traits.lasting;
  const note = controls.length > 0 && traits.lasting ? `\n${traits.lasting.note}` : "";
  const text = wordedFor(traits, isReliable ? content.markdown : writtenOut(content) + note, isExact);
  const blocks: MessagePresentation["blocks"] = controls.length > 0 ? [{ type: "buttons", buttons: controls }] : [];
  // Only in a block of this type does Slack leave addresses and names as they are.
  if (traits.isMrkdwn) return { presentation: { blocks: [{ type: "context", text }, ...blocks] } };
  return blocks.length > 0 ? { text, presentation: { blocks } } : { text };
}

/**
 * A `callback` goes to the handler that the word before its colon names. So does such a `value`, and any other `value`
 * runs as a typed line. Telegram would give a `command` to the model.
 */
function controlOf({ label, command, decides }: Button, kind: "value" | "callback" | "command") {
  const deciding = decides && command.replace("/peers ", "peers:");
  if (kind === "value") return { label, value: deciding || command };
  if (kind === "command") return { label, action: { type: kind, command } };
  return { label, action: { type: kind, value: deciding || `peers:${command}` }, reusable: true };
}
