/**
 * If the gateway cut a result short, it would no longer be JSON. So each tool stops before the limit and offers a next
 * page.
 */
import type { ToolCall } from "./tool.ts";

const MAX_RESULT_BYTES = 80 * 1024;

/** For the fields around the rows. */
const FRAME_BYTES = 1500;

export function bytesOf(value: unknown): number {
  return Buffer.byteLength(JSON.stringify(value));
}

/** The part of a whole result's room that a row takes. */
export function shareOf({ maxResultChars = Infinity }: ToolCall, row: object): number {
  return Math.max(
    (bytesOf(row) + 1) / (MAX_RESULT_BYTES - FRAME_BYTES),
    shownSize(row) / Math.max(maxResultChars - FRAME_BYTES, 1),
  );
}

/** Builds rows in order until one does not fit, so that few are built in vain. The first is always kept. */
export async function fill<Item>(
  call: ToolCall,
  items: Item[],
  build: (item: Item) => object | Promise<object>,
): Promise<object[]> {
  const rows: object[] = [];
  let used = 0;
  for (const item of items) {
    const row = await build(item);
    used += shareOf(call, row);
    if (used > 1 && rows.length > 0) break;
    rows.push(row);
  }
  return rows;
}

/** Tool Search, which is on by default, shows a row twice: quoted in the text, and indented in the details. */
function shownSize(row: object): number {
  const indented = JSON.stringify(row, undefined, 2).replace(/^/gm, " ".repeat(8));
  return bytesOf(JSON.stringify(row)) + Buffer.byteLength(indented) + 2;
}
