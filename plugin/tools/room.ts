/** A result that the gateway cut would no longer be JSON, so each tool stops short of that and offers a next page. */
import type { ToolCall } from "./tool.ts";

const MAX_RESULT_BYTES = 80 * 1024;

/** For the fields around the rows. */
const FRAME_BYTES = 1500;

/** How many bytes of rows a result can hold. */
export function roomForRows({ maxResultChars = Infinity }: ToolCall): number {
  return Math.min(maxResultChars, MAX_RESULT_BYTES) - FRAME_BYTES;
}

export function bytesOf(value: object): number {
  return Buffer.byteLength(JSON.stringify(value));
}

/** Builds rows in order until one does not fit, so that none is built in vain. The first is always kept. */
export function fill<Item, Built extends object>(items: Item[], room: number, build: (item: Item) => Built): Built[] {
  const rows: Built[] = [];
  for (const item of items) {
    const row = build(item);
    room -= bytesOf(row) + 1;
    if (room < 0 && rows.length > 0) break;
    rows.push(row);
  }
  return rows;
}
