/** Tool calls as the model sees them. */
import type { Gateway, Session } from "../../test/harness/gateway.ts";
import type { ToolCall } from "../../test/harness/tool-surface.ts";

/** A send that waits for no reply, by each side's tool. */
export type Send = (to: Session, message: string) => ToolCall;

export const peersSend: Send = ({ key }, message) => ({ tool: "peers_send", args: { to: key, message } });
export const nativeSend: Send = ({ key }, message) => ({
  tool: "sessions_send",
  args: { sessionKey: key, message, timeoutSeconds: 0 },
});

export interface TimedCall {
  /** When the model made the call. */
  at: number;
  /** From then until the model was given the result. */
  ms: number;
  result: string;
}

/** Makes these calls in one turn. */
export async function timedCalls(gateway: Gateway, session: Session, calls: ToolCall[]): Promise<TimedCall[]> {
  const timed: TimedCall[] = [];
  let at = 0;
  const prompt = gateway.model.task((seen) => {
    const result = seen.results[timed.length];
    if (result !== undefined) timed.push({ at, ms: seen.at - at, result });
    at = performance.now();
    return calls[timed.length] ?? { say: "Done" };
  });
  await gateway.turn(session, prompt);
  return timed;
}
