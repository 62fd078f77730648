/** Shorthands for tests that follow messages through a real gateway. */
import type { Gateway, Session } from "./gateway.ts";
import type { Json } from "./tool-surface.ts";
import { idsIn } from "./transcripts.ts";

/** Waits until a message has this status, and returns its receipt. */
export function reaches(gateway: Gateway, { id }: { id: string }, status: string): Promise<Json> {
  const check = async () => {
    const receipt = await gateway.rpc("peers.receipt", { id });
    if (receipt.status !== status) throw new Error(JSON.stringify(receipt));
    return receipt;
  };
  return gateway.until(check, { what: `${id} to be ${status}`, timeoutMs: 120_000, everyMs: 100 });
}

/** Makes all these `peers_send` calls in one turn, and returns their receipts. */
export async function sendAll(gateway: Gateway, from: Session, calls: object[]): Promise<Json[]> {
  let results: string[] = [];
  const prompt = gateway.model.task((seen) => {
    results = seen.results;
    const args = calls[results.length];
    return args ? { tool: "peers_send", args } : { say: "sent" };
  });
  await gateway.turn(from, prompt);
  return results.map((result) => JSON.parse(result.split("\n")[0]!));
}

/** The ids of the messages in a session's transcript, in order, as often as each is there. */
export async function idsGiven(gateway: Gateway, session: Session): Promise<string[]> {
  const rows = (await gateway.history(session)).filter(({ role }) => role !== "assistant");
  return rows.flatMap(({ text }) => idsIn(text));
}
