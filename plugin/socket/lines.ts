export const TOO_LONG = Symbol("too long");

/** Splits text into lines, of which the last needs no line end. It stops at one that passes the limit. */
export async function* linesOf(
  chunks: AsyncIterable<string>,
  maxChars: number,
): AsyncGenerator<string | typeof TOO_LONG> {
  let line = "";
  for await (const chunk of chunks) {
    for (const [index, piece] of chunk.split("\n").entries()) {
      if (index > 0) yield line;
      line = index > 0 ? piece : line + piece;
      if (line.length <= maxChars) continue;
      yield TOO_LONG;
      return;
    }
  }
  yield line;
}
