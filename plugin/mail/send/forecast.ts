/** What a message would meet now, by the checks of a real send that do not depend on its text or its timing. */
import type { Party } from "../../policy/session.ts";
import type { Peer } from "../sessions/directory.ts";
import { senderOf, signerOf } from "./drafts.ts";
import { judge } from "../decision/judge.ts";
import { verdictOf, type Ruling } from "../ledger.ts";
import type { Mail } from "../mail.ts";
import type { Verdict } from "../message.ts";
import { addressOf } from "../sessions/names.ts";
import { checkReceiver, checkTarget, findReceiver, locate } from "./recipient.ts";
import { reachBarrier, type Barrier, type Found } from "../sessions/lookup.ts";

/** `forwarded` leaves for another gateway, whose policy then decides. */
export type Outcome = "delivered" | "forwarded" | "held" | "refused" | "unreachable";

export interface Forecast extends Verdict {
  outcome: Outcome;
  /** The check that settles it. */
  check: "tool" | "target" | "inbound" | "departure";
}

const SCRIPT = { from: { id: "script", name: "script" }, sender: { kind: "script", class: "unknown" } } as const;

/** Gathers the session that a sender means by a name. Without `from`, the sender is a script with no token. */
export function findTarget(mail: Mail, from: Peer | undefined, to: string): Promise<Found> {
  return from && !from.gateway ? findReceiver(mail, { from, to }) : locate(mail, to, outsidersBarrier(mail, from));
}

/** Gives the receiver too, if the message gets that far. */
export function forecast(mail: Mail, from: Peer | undefined, target: Found, via: Party[] = []): [Forecast, Peer?] {
  const found =
    from && !from.gateway ? checkReceiver(mail, { from }, target) : checkTarget(target, outsidersBarrier(mail, from));
  if ("refusal" in found) return [settled(found.refusal, found.refusal.reason === "tool-denied" ? "tool" : "target")];

  const { session } = found;
  const signer = from && signerOf(from, session);
  const origin = signer ? { from: addressOf(signer), sender: senderOf(mail, from, signer) } : SCRIPT;
  const ruling = judge(mail, { ...origin, via, chars: 1 }, session, from?.gateway ? undefined : signer);
  return [settled(ruling, session.gateway ? "departure" : "inbound"), session];
}

/** For a script, or for another gateway's session, which meets its tool and scope checks over there. */
function outsidersBarrier(mail: Mail, from?: Peer): Barrier {
  if (!from) return reachBarrier(mail, undefined, "reach");
  const published = (session: Peer): boolean => !session.gateway && mail.remote?.publishes?.(session) === true;
  return (session) => (published(session) ? undefined : "this gateway does not publish it");
}

function settled(ruling: Ruling, check: Forecast["check"]): Forecast {
  return { outcome: outcomeOf(ruling), check, ...verdictOf(ruling), detail: ruling.cause ?? ruling.detail };
}

function outcomeOf({ status, reason }: Ruling): Outcome {
  if (reason === "unreachable" || reason === "forwarded") return reason;
  if (status === "queued") return "delivered";
  return status === "held" ? "held" : "refused";
}
