/** The tool calls that a card asks about, kept so that `show` can give them whole. Like a card, they end with the process. */
import { LRUCache } from "lru-cache";
import { customAlphabet } from "nanoid";
import { previewOf, visibleCode } from "../mail/text/visible-text.ts";
import type { AskedCall } from "../operator/operation.ts";
import { shared } from "./shared.ts";

const PREVIEW_CHARS = 250;
const newId = customAlphabet("23456789abcdefghjkmnpqrstuvwxyz", 10);

/** No card lasts longer than ten minutes. */
export const askedCalls = shared(
  "asked-calls",
  () =>
    new LRUCache<string, AskedCall>({
      ttl: 600_000,
      maxSize: 20_000_000,
      sizeCalculation: ({ text }) => text.length + 1000,
    }),
);

/** Keeps a question about a call, and gives the description for its card. */
export function describeCall(tool: string, question: string): string {
  const id = `call${newId()}`;
  askedCalls.set(id, { id, tool, at: Date.now(), text: question });
  const { text, omitted } = previewOf(question.replace(/\s+/g, " "), PREVIEW_CHARS);
  const rest = omitted > 0 ? `${omitted} more characters follow. ` : "";
  return `${visibleCode(text)}\n${rest}Read it whole with /peers show ${id}`;
}
