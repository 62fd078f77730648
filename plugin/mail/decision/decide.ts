/** The decision on a message or a handover, as a pure function of the policy and of facts that are plain data. */
import type { Decision, Policy, Result } from "../../policy/policy.ts";
import type { Terms } from "../../policy/session.ts";
import type { Status, Verdict } from "../message.ts";
import type { Arrival, BareNotice, DecisionInput, Departure } from "./input.ts";

/** A verdict, with what the log and the deadline need. */
export interface Ruling extends Verdict {
  /** For a hold whose time starts at once, in milliseconds. */
  expires?: number;
  /** For a confined message. */
  terms?: Terms;
  observed?: Decision["observed"];
  revision?: string;
  input?: DecisionInput;
  /** The person who decided. */
  by?: string;
  /** The true cause, for the log alone. */
  cause?: string;
}

export type DecisionPolicy = Pick<
  Policy,
  "revision" | "settings" | "classOf" | "inbound" | "inboundSetting" | "departure" | "isolation"
>;

const STATUS: Record<Result, Status> = { accept: "queued", confine: "queued", hold: "held", refuse: "refused" };

const BY_SETTING = "the gateway's communication setting for one of the two sessions says so";

export function decide(policy: DecisionPolicy, input: DecisionInput): Ruling {
  if (input.kind === "unreadable") return { status: "held", reason: "policy-invalid", cause: input.fault };
  if (input.kind === "no-receiver") return { status: "refused", reason: "unreachable" };
  if (input.kind === "bare-notice") return decideBareNotice(policy, input);

  const ruling = input.kind === "arrival" ? decideArrival(policy, input) : decideDeparture(policy, input);
  const { revision } = ruling;
  // After a fault in the policy, the true decision may be a refusal.
  if (ruling.status === "refused" || ruling.cause) return ruling;
  const bySetting = { reason: "setting", detail: BY_SETTING, revision } as const;
  if (input.communication === "refuse") return { status: "refused", ...bySetting };
  if (isApproved(policy, input))
    return { status: "queued", reason: input.kind === "arrival" ? "approved" : "forwarded", revision };
  if (ruling.status === "held") return ruling;
  if (input.communication === "hold") return { status: "held", ...bySetting };
  if (!input.unguarded) return ruling;
  return { status: "held", reason: "policy-invalid", detail: input.unguarded, revision };
}

/** An approval lapses when its receiver becomes `bypassing`, since the person allowed text for a session that asks first. */
function isApproved(policy: DecisionPolicy, input: DecisionInput): boolean {
  if (!input.approval) return false;
  if (input.kind !== "arrival" || input.approval.receiverClass === "bypassing") return true;
  return policy.classOf(input.to).receives !== "bypassing";
}

function decideArrival(policy: DecisionPolicy, input: Arrival): Ruling {
  const { to, handover } = input;
  const revision = policy.revision(to);
  const { inbound, fault, ...grounds } = policy.inbound(input);
  // Nobody watches a job or a hook, so the expiry of its class holds starts at once, and not when a person sees them.
  if (inbound === "hold" && grounds.reason === "class" && !handover && (to.kind === "cron" || to.kind === "hook")) {
    grounds.expires = policy.settings().dialogExpiry;
  }
  return {
    status: STATUS[inbound],
    ...grounds,
    ...(inbound === "confine" && (grounds.terms?.own ? { inPlace: true } : { confined: true })),
    cause: fault,
    revision,
  };
}

function decideDeparture(policy: DecisionPolicy, departure: Departure): Ruling {
  const { from, marked } = departure;
  if (!marked) return decideByIsolation(policy, departure);
  const { inbound, fault, ...grounds } = policy.departure(marked, from);
  if (inbound === "accept") return { ...decideByIsolation(policy, departure), observed: grounds.observed };
  return { status: STATUS[inbound], ...grounds, cause: fault, revision: policy.revision(from) };
}

function decideByIsolation(policy: DecisionPolicy, { from, heldBy, unconfinable }: Departure): Ruling {
  // If the sender has ended, as a job's run soon does, its folder's policy cannot be read. An earlier hold then stands.
  const layer = policy.isolation(from) ?? (from ? undefined : heldBy);
  const revision = policy.revision(from);
  if (unconfinable && !layer) return { status: "held", reason: "cannot-confine", detail: unconfinable, revision };
  return layer
    ? { status: "held", reason: "leaves-machine", layer, revision }
    : { status: "queued", reason: "forwarded", revision };
}

function decideBareNotice(policy: DecisionPolicy, { to }: BareNotice): Ruling {
  const setting = policy.inboundSetting(to);
  const revision = policy.revision(to);
  return setting && setting.inbound !== "accept"
    ? { status: "refused", reason: "setting", layer: setting.layer, revision }
    : { status: "queued", reason: "idle-notice", revision };
}

/** The terms of a message that goes to a side session. */
export function sideTermsOf({ terms }: Pick<Ruling, "terms">): Terms | undefined {
  return terms?.own ? undefined : terms;
}
