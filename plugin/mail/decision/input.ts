import type { DepartureQuery, Excerpts, Inbound, InboundQuery, LayerName, ReachQuery } from "../../policy/policy.ts";
import type { Session } from "../../policy/session.ts";
import type { Approval } from "../message.ts";

/** Text for a session on this gateway. */
export interface Arrival extends InboundQuery {
  kind: "arrival";
}

/** A message for another gateway, whose policy decides whether it is delivered. This one decides whether it may leave. */
export interface Departure {
  kind: "departure";
  /** The sender, unless it has ended. */
  from?: Session;
  /** What rules select on. Only a marked message has it. */
  marked?: DepartureQuery;
  /** The layer that holds it now. */
  heldBy?: LayerName;
  /** Why a side session's message must not leave unasked. */
  unconfinable?: string;
}

/** An idle notice without a status line holds no peer's words, and its receiver asked for it. */
export interface BareNotice {
  kind: "bare-notice";
  to: Session;
}

/** The facts of a session could not be worked out. */
interface Unreadable {
  kind: "unreadable";
  fault: string;
}

/** No policy would let the send through: its name means no single session, or more than reach keeps the sender out. */
interface NoReceiver {
  kind: "no-receiver";
}

/** All that a decision depends on, beside the policy. It holds no text, and survives `JSON.stringify`. */
export type DecisionInput = (Arrival | Departure | BareNotice | Unreadable | NoReceiver) & {
  approval?: Approval;
  /** What the gateway's own communication settings do with it. */
  communication?: Inbound;
  /** Why the plugin cannot guard the host, if it cannot. Only a person can then let text through. */
  unguarded?: string;
  /** What the layers said, which only a replay reads. */
  layers?: Excerpts;
  /** For a send that was refused as out of reach. The rest is what policy would have been asked otherwise. */
  reach?: ReachQuery;
};
