/** The decision on a message or a handover, as a pure function of the policy and of facts that are plain data. */
import type { Inbound, InboundQuery, LayerName, Policy } from "../../policy/policy.ts";
import type { Session } from "../../policy/session.ts";
import type { Ruling } from "../ledger.ts";
import type { Status } from "../message.ts";

/** Text for a session on this gateway. */
interface Arrival extends InboundQuery {
  kind: "arrival";
}

/** A message for another gateway, whose policy decides whether it is delivered. This one decides whether it may leave. */
interface Departure {
  kind: "departure";
  /** The sender, unless it has ended. */
  from?: Session;
  /** The layer that holds it now. */
  heldBy?: LayerName;
}

/** An idle notice without a status line holds no peer's words, and its receiver asked for it. */
interface BareNotice {
  kind: "bare-notice";
  to: Session;
}

/** The facts of a session could not be worked out. */
interface Unreadable {
  kind: "unreadable";
  fault: string;
}

/** All that a decision depends on, beside the policy. It holds no text, and survives `JSON.stringify`. */
export type DecisionInput = (Arrival | Departure | BareNotice | Unreadable) & {
  /** A person has approved the message. */
  approved?: boolean;
  /** What the gateway's own communication settings do with it. */
  communication?: Inbound;
  /** Why the host cannot be guarded, if it cannot. Only a person can then let text through. */
  unguarded?: string;
};

const STATUS: Record<Inbound, Status> = { accept: "queued", hold: "held", refuse: "refused" };

const BY_SETTING = "the gateway's communication setting for one of the two sessions says so";

export function decide(policy: Policy, input: DecisionInput): Ruling {
  if (input.kind === "unreadable") return { status: "held", reason: "policy-invalid", cause: input.fault };
  if (input.kind === "bare-notice") return decideBareNotice(policy, input);

  const ruling = input.kind === "arrival" ? decideArrival(policy, input) : decideDeparture(policy, input);
  const { revision } = ruling;
  // After a fault in the policy, the true decision may be a refusal.
  if (ruling.status === "refused" || ruling.cause) return ruling;
  const bySetting = { reason: "setting", detail: BY_SETTING, revision } as const;
  if (input.communication === "refuse") return { status: "refused", ...bySetting };
  if (input.approved)
    return { status: "queued", reason: input.kind === "arrival" ? "approved" : "forwarded", revision };
  if (ruling.status === "held") return ruling;
  if (input.communication === "hold") return { status: "held", ...bySetting };
  if (!input.unguarded) return ruling;
  return { status: "held", reason: "policy-invalid", detail: input.unguarded, revision };
}

function decideArrival(policy: Policy, input: Arrival): Ruling {
  const { to, handover } = input;
  const revision = policy.revision(to);
  const { inbound, fault, ...grounds } = policy.inbound(input);
  // Nobody watches a job or a hook, so its class holds do not wait to be seen.
  if (inbound === "hold" && grounds.reason === "class" && !handover && (to.kind === "cron" || to.kind === "hook")) {
    grounds.expires = policy.settings().dialogExpiry;
  }
  return { status: STATUS[inbound], ...grounds, cause: fault, revision };
}

function decideDeparture(policy: Policy, { from, heldBy }: Departure): Ruling {
  // A sender that has ended, as a job's run soon does, has no folder left to ask, so a hold that it had stands.
  const layer = policy.isolation(from) ?? (from ? undefined : heldBy);
  const revision = policy.revision(from);
  return layer
    ? { status: "held", reason: "leaves-machine", layer, revision }
    : { status: "queued", reason: "forwarded", revision };
}

function decideBareNotice(policy: Policy, { to }: BareNotice): Ruling {
  const setting = policy.inboundSetting(to);
  const revision = policy.revision(to);
  return setting && setting.inbound !== "accept"
    ? { status: "refused", reason: "setting", layer: setting.layer, revision }
    : { status: "queued", reason: "idle-notice", revision };
}
