/** How much of a tool's result the gateway gives a model unchanged. Its own count is not in the public SDK. */
import { LRUCache } from "lru-cache";
import { sdk } from "./sdk.ts";
import { shared } from "./shared.ts";

/** The gateway allows more on larger models, but it also has a limit for all of a conversation's results together. */
const MAX_SIZE = 16_000;
const MARGIN = 1000;

/**
 * The gateway counts 4 for a common Chinese, Japanese or Korean character, and up to 16 for a rare one. The first
 * range that has a character gives its size. The later ranges are wider than the gateway's, so no text is undercounted.
 */
const SIZES: [from: number, to: number, size: number][] = [
  [0xb7, 0xb7, 4],
  [0x3000, 0x319f, 4],
  [0x4e00, 0x9fa5, 4],
  [0xac00, 0xd7af, 4],
  [0xff01, 0xff60, 4],
  [0x2c7, 0x323, 8],
  [0x1100, 0x11ff, 12],
  [0x2e80, 0xffff, 12],
  [0x10000, 0x10ffff, 16],
];

const contextTokens = shared("context sizes", () => new LRUCache<string, number>({ max: 2000 }));

/** Notes the size of the context that a run's model has, in tokens. */
export function noteContextSize(run: string, tokens?: number): void {
  if (tokens) contextTokens.set(run, tokens);
}

/** Whether `text` can stand after `beside` in one result. The gateway would mask what looks like a credential there. */
export function fitsToolResult(run: string, text: string, beside = ""): boolean {
  const room = Math.min(MAX_SIZE, (contextTokens.get(run) ?? Infinity) / 2) - MARGIN;
  if (beside.length + text.length > room || sizeOf(beside + text) > room) return false;
  return (sdk.redactToolPayloadText?.(text) ?? text) === text;
}

function sizeOf(text: string): number {
  let size = 0;
  for (const character of text) {
    const code = character.codePointAt(0)!;
    size += code < 0x80 ? 1 : (SIZES.find(([from, to]) => from <= code && code <= to)?.[2] ?? 1);
  }
  return size;
}
