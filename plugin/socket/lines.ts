import { StringDecoder } from "node:string_decoder";

export const TOO_LONG = Symbol("too long");

/**
 * Splits bytes into lines, of which the last needs no line end. It stops at one that passes the limit. The chunks are in
 * Latin-1, which keeps every byte, so that a line which is not UTF-8 can be refused by itself.
 */
export async function* linesOf(
  chunks: AsyncIterable<string>,
  maxChars: number,
): AsyncGenerator<Buffer | typeof TOO_LONG> {
  const counter = new StringDecoder();
  let [line, chars] = ["", 0];
  for await (const chunk of chunks) {
    for (const [index, piece] of chunk.split("\n").entries()) {
      if (index > 0) {
        yield Buffer.from(line, "latin1");
        [line, chars] = ["", 0];
      }
      line += piece;
      chars += counter.write(Buffer.from(piece, "latin1")).length;
      if (chars <= maxChars) continue;
      yield TOO_LONG;
      return;
    }
  }
  yield Buffer.from(line, "latin1");
}
