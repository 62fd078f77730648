/** `peers_send` to several sessions: one receipt for each, and the answers that came in time. */
import type { ToolArguments } from "../../schemas/tools.generated.d.ts";
import type { Message } from "../mail/message.ts";
import { newInlineRoom } from "../mail/replies/waiters.ts";
import type { Peer } from "../mail/sessions/directory.ts";
import { follow, requestOf, type SendResult } from "./sending.ts";
import type { ToolCall } from "./tool.ts";

type Arguments = ToolArguments["peers_send"] & { to: string | string[] };

export async function sendToSeveral(call: ToolCall, args: Arguments): Promise<object> {
  const room = newInlineRoom();
  const followed = new Map<string, Promise<SendResult>>();
  const onStored = (message: Message, to: Peer): void =>
    void followed.set(message.id, follow(call, args, message, to, room));
  const { receipts, several } = await call.mail.sender.sendToSeveral({
    ...requestOf(call, args),
    to: args.to,
    onStored,
  });
  const results = await Promise.all(receipts.map(async (receipt) => (await followed.get(receipt.id)) ?? receipt));
  if (!several) return results[0]!;

  // Fifty receipts must fit in one result, so advice that several share is given once.
  const advice = Map.groupBy(results, ({ next }) => next);
  const isShared = ({ next }: SendResult): boolean => advice.get(next)!.length > 1;
  const shared = [...advice].flatMap(([next, [first, ...rest]]) =>
    rest.length > 0 ? `${rest.length + 1} ${first!.status}: ${next}` : [],
  );
  return {
    receipts: results.map((result) => (isShared(result) ? { ...result, next: undefined } : result)),
    next: shared.join(" ") || "Follow each receipt's `next`.",
  };
}
