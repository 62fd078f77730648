/** What a message would meet now, by the checks of a real send that do not depend on its text or its timing. */
import type { Ruling } from "../decision/decide.ts";
import { verdictOf, type Draft, type Verdict } from "../message.ts";
import type { Peer } from "../sessions/directory.ts";
import type { Found } from "../sessions/lookup.ts";
import { addressOf } from "../sessions/names.ts";
import { SCRIPT, senderOf, signerOf } from "./drafts.ts";
import type { SendPorts } from "./ports.ts";
import { checkRecipient, type Lookup } from "./recipients.ts";

/** `forwarded` leaves for another gateway, whose policy then decides. */
export type Outcome = "delivered" | "confined" | "forwarded" | "held" | "refused" | "unreachable";

export interface Forecast extends Verdict {
  outcome: Outcome;
  /** The check that settles it. */
  check: "tool" | "target" | "inbound" | "departure";
}

/** Without `from`, the sender is a script with no token. It gives the receiver too, if the message gets that far. */
export function forecast(
  ports: Lookup & Pick<SendPorts, "host" | "provenance" | "marks" | "judge">,
  from: Peer | undefined,
  target: Found,
  { via = [], answer, ...more }: Partial<Pick<Draft, "via" | "answer" | "direct" | "taskFacts">> = {},
): [Forecast, Peer?] {
  const withheld = from && !from.gateway && !ports.host.hasTool(from, "peers_send");
  const found = checkRecipient(ports, { from, answer, automatic: answer, withheld }, target);
  if ("refusal" in found) return [settled(found.refusal, found.refusal.reason === "tool-denied" ? "tool" : "target")];

  const { session } = found;
  const signer = from && signerOf(from, session);
  const origin = signer
    ? { from: addressOf(signer), sender: senderOf(ports, from, signer), jobId: signer.jobId }
    : SCRIPT;
  const ruling = ports.judge.message(
    { ...origin, via, answer, direct: more.direct, taskFacts: more.taskFacts, chars: 1 },
    session,
    from?.gateway ? undefined : signer,
  );
  return [settled(ruling, session.gateway ? "departure" : "inbound"), session];
}

function settled(ruling: Ruling, check: Forecast["check"]): Forecast {
  return { outcome: outcomeOf(ruling), check, ...verdictOf(ruling), detail: ruling.cause ?? ruling.detail };
}

function outcomeOf({ status, reason, confined, inPlace }: Ruling): Outcome {
  if (reason === "unreachable" || reason === "forwarded") return reason;
  if (status === "queued") return (confined ?? inPlace) ? "confined" : "delivered";
  return status === "held" ? "held" : "refused";
}
