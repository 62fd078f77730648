/** Which holds have an approval card, where, and how many at once. */
import { isHeld, type Message, type Reason } from "../../mail/message.ts";

export const MAX_CARDS = 20;

/** A setting or an invalid policy holds everything, so a card for each message would be noise. */
const CARD_REASONS: Reason[] = ["class", "rule", "leaves-machine", "cannot-confine"];

export function wantsCard(message: Message): boolean {
  return isHeld(message) && (message.call !== undefined || CARD_REASONS.includes(message.reason));
}

/** The id of the session that shows the card. */
export function placeOf({ reason, from, to, call }: Message): string {
  return to.gateway || reason === "leaves-machine" || (call && !call.confined) ? from.id : to.id;
}

/**
 * The holds to open cards for next. A session has one card at a time, because the Control UI shows only one there, and
 * would put a second under the pointer the moment that someone else decides the first.
 */
export function nextCards(oldestFirst: Message[], hasCard: (message: Message) => boolean): Message[] {
  const room = MAX_CARDS - oldestFirst.filter(hasCard).length;
  const firsts = [...Map.groupBy(oldestFirst, placeOf).values()].flatMap((holds) =>
    holds.some(hasCard) ? [] : holds[0]!,
  );
  return firsts.slice(0, Math.max(0, room));
}
