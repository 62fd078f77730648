/** The copies of one send to several sessions, which a person decides together. */
import type { Message } from "../../mail/message.ts";

/** All copies of one send have the same value. */
export function sendOf({ broadcast, id }: Message): string {
  return broadcast ?? id;
}

/** The copies of one send are entered one after another, so a person is asked only after a moment. */
export function awaitsCopies({ broadcast, at }: Message, now: number): boolean {
  return broadcast !== undefined && Math.abs(now - at) < 1500;
}
