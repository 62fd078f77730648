/** Which holds have an approval card, where, and how many at once. */
import { isHeld, type Message, type Reason } from "../../mail/message.ts";

export const MAX_CARDS = { perSession: 3, inAll: 20 };

/** A setting or an invalid policy holds everything, so a card for each message would be noise. */
const CARD_REASONS: Reason[] = ["class", "rule", "leaves-machine", "cannot-confine"];

export function wantsCard(message: Message): boolean {
  return isHeld(message) && (message.call !== undefined || CARD_REASONS.includes(message.reason));
}

/** The id of the session that shows the card. */
export function placeOf({ reason, from, to, call }: Message): string {
  return to.gateway || reason === "leaves-machine" || (call && !call.confined) ? from.id : to.id;
}

/** The holds to open cards for next. Sessions take turns, so that a flood in one does not crowd out the others. */
export function nextCards(oldestFirst: Message[], hasCard: (message: Message) => boolean): Message[] {
  const room = MAX_CARDS.inAll - oldestFirst.filter(hasCard).length;
  const ranked = [...Map.groupBy(oldestFirst, placeOf).values()].flatMap((holds) => {
    const without = holds.filter((message) => !hasCard(message));
    return without.map((message, index) => ({ message, rank: holds.length - without.length + index }));
  });
  return ranked
    .filter(({ rank }) => rank < MAX_CARDS.perSession)
    .sort((a, b) => a.rank - b.rank)
    .slice(0, Math.max(0, room))
    .map(({ message }) => message);
}
