/** What a message would meet now, by the checks of a real send that do not depend on its text or its timing. */
import type { Ruling } from "../decision/decide.ts";
import type { Judge } from "../decision/judge.ts";
import { verdictOf, type Draft, type Verdict } from "../message.ts";
import type { Peer, RemoteDirectory } from "../sessions/directory.ts";
import type { Barrier, Found } from "../sessions/lookup.ts";
import { addressOf } from "../sessions/names.ts";
import { SCRIPT, signerOf, type Drafts } from "./drafts.ts";
import type { Recipients } from "./recipients.ts";

/** `forwarded` leaves for another gateway, whose policy then decides. */
export type Outcome = "delivered" | "confined" | "forwarded" | "held" | "refused" | "unreachable";

export interface Forecast extends Verdict {
  outcome: Outcome;
  /** The check that settles it. */
  check: "tool" | "target" | "inbound" | "departure";
}

interface Ports {
  remote?: RemoteDirectory;
  judge: Judge;
  recipients: Recipients;
  drafts: Drafts;
}

export class Forecasts {
  readonly #ports: Ports;

  constructor(ports: Ports) {
    this.#ports = ports;
  }

  /** Gathers the session that a sender means by a name. Without `from`, the sender is a script with no token. */
  findTarget(from: Peer | undefined, to: string, { answer }: Pick<Draft, "answer"> = {}): Promise<Found> {
    const { recipients } = this.#ports;
    return from && !from.gateway
      ? recipients.find({ from, to, answer })
      : recipients.locate(to, this.#outsidersBarrier(from));
  }

  /** Gives the receiver too, if the message gets that far. */
  of(
    from: Peer | undefined,
    target: Found,
    { via = [], answer }: Partial<Pick<Draft, "via" | "answer">> = {},
  ): [Forecast, Peer?] {
    const { judge, recipients, drafts } = this.#ports;
    const local = from?.gateway ? undefined : from;
    const found = local
      ? recipients.check({ from: local, answer }, target)
      : recipients.checkTarget(target, this.#outsidersBarrier(from));
    if ("refusal" in found) return [settled(found.refusal, found.refusal.reason === "tool-denied" ? "tool" : "target")];

    const { session } = found;
    const signer = from && signerOf(from, session);
    const origin = signer
      ? { from: addressOf(signer), sender: drafts.senderOf(from, signer), jobId: signer.jobId }
      : SCRIPT;
    const ruling = judge.message({ ...origin, via, answer, chars: 1 }, session, local && signer);
    return [settled(ruling, session.gateway ? "departure" : "inbound"), session];
  }

  /** For a script, or for another gateway's session, which meets its tool and scope checks over there. */
  #outsidersBarrier(from?: Peer): Barrier {
    const { remote, recipients } = this.#ports;
    if (!from) return recipients.scriptBarrier();
    const published = (session: Peer): boolean => !session.gateway && remote?.publishes?.(session) === true;
    return (session) => (published(session) ? undefined : "this gateway does not publish it");
  }
}

function settled(ruling: Ruling, check: Forecast["check"]): Forecast {
  return { outcome: outcomeOf(ruling), check, ...verdictOf(ruling), detail: ruling.cause ?? ruling.detail };
}

function outcomeOf({ status, reason, confined }: Ruling): Outcome {
  if (reason === "unreachable" || reason === "forwarded") return reason;
  if (status === "queued") return confined ? "confined" : "delivered";
  return status === "held" ? "held" : "refused";
}
