/** What a caller must pass before a tool tells it of other sessions. */
import type { Peer } from "../mail/sessions/directory.ts";
import { findSession, type Found } from "../mail/sessions/lookup.ts";
import { addressOf, fold, match } from "../mail/sessions/names.ts";
import { asText } from "../mail/text/envelope.ts";
import type { Access } from "../policy/policy.ts";
import { listedFor } from "./listed.ts";
import type { Failure, ToolCall } from "./tool.ts";

/** The tools that a turn is offered were chosen at its start, and the policy may have changed since. */
export function checkTool({ mail, caller }: ToolCall, tool: string): Failure | undefined {
  mail.refreshPolicy([caller]);
  const denial = mail.policy.toolDenial(caller, tool);
  return denial && { error: denial.why, reason: "tool-denied", next: "Do not try another route." };
}

/** Puts on record what a layer that only observes would have stopped. */
export function logObserved({ mail, caller }: ToolCall, tool: string, aim?: { access: Access; target: Peer }): void {
  mail.background.attempt("logging what a layer observed", () => {
    for (const { layer, why } of mail.policy.observedStops(caller, tool, aim)) {
      const to = aim && addressOf(aim.target);
      mail.ledger.log({ event: tool, from: addressOf(caller), to, layer, detail: `would have been stopped: ${why}` });
    }
  });
}

/** Finds the session that the caller may read under this name. One that it may not know of is reported as not existing. */
export async function openSession(call: ToolCall, tool: string, typed: string): Promise<Peer | Failure> {
  const { mail, caller } = call;
  const found = fold(typed) === "current" ? { session: caller } : await findReadable(call, typed);
  if ("session" in found) {
    logObserved(call, tool, { access: "read", target: found.session });
    return found.session;
  }
  const { reason, detail = "", cause = detail } = found.refusal;
  const entry = { event: tool, from: addressOf(caller), status: "refused", reason, detail: cause } as const;
  mail.background.attempt("logging a refusal", () => mail.ledger.log(entry));
  if (reason === "ambiguous") return { error: asText(detail), reason, next: "Call again with one name or key." };
  const scope = `your visibility, which is "${mail.policy.scopes(caller).visibility}"`;
  if (await findListed(call, typed))
    return { error: `that session is outside ${scope}`, reason, next: "To ask it, use peers_send." };
  return {
    error: `no such session within ${scope}`,
    reason,
    next: "peers_list marks the sessions that you can read. To ask any other session, use peers_send.",
  };
}

/** The one session that `peers_list` shows the caller under this name. */
export async function findListed({ mail, caller }: ToolCall, typed: string): Promise<Peer | undefined> {
  const known = mail.policy.toolDenial(caller, "peers_list") ? [] : await listedFor(mail, caller);
  const [session, namesake] = match(typed, known, caller.agent);
  return namesake ? undefined : session;
}

/** An archived session can be read, but a live session with the same name comes first. */
async function findReadable({ mail, caller }: ToolCall, typed: string): Promise<Found> {
  const hidden = mail.policy.outOfScope(caller, "read");
  const live = await findSession(
    mail,
    typed,
    (session) => (session.archived ? "it is archived" : hidden(session)),
    caller,
  );
  return "refusal" in live && live.refusal.reason === "unreachable" ? findSession(mail, typed, hidden, caller) : live;
}
