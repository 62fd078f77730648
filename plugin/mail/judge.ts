/** Puts a message to policy, at its send and each time that it is judged again. */
import type { Inbound } from "../policy/policy.ts";
import type { Party, PermissionClass } from "../policy/session.ts";
import type { Peer } from "./directory.ts";
import type { Draft, Ruling } from "./ledger.ts";
import type { Mail } from "./mail.ts";
import type { Status } from "./message.ts";
import { isTrusted } from "./trust.ts";

const STATUS: Record<Inbound, Status> = { accept: "queued", hold: "held", refuse: "refused" };
const POWER: Record<PermissionClass, number> = { unknown: 0, prompting: 1, bypassing: 2 };

export type Case = Pick<Draft, "from" | "sender" | "via" | "chars" | "pass" | "notice" | "approved"> &
  Pick<Ruling, "layer">;

/** `from` is the sending session as it is now, if it is on this gateway and still exists. */
export function judge(mail: Mail, message: Case, to: Peer, from?: Peer): Ruling {
  if (to.gateway) return judgeDeparture(mail, message, from);
  const revision = mail.policy.revision(to);
  if (message.notice && message.chars === 0) return { ...judgeBareNotice(mail, to), revision };

  const sender = from ? neverRisen(message.sender, mail.policy.classOf(from).sends) : message.sender;
  const query = { from: sender, to, via: message.via };
  let decision = mail.policy.inbound({ ...query, pass: message.pass });
  if (isTrusted(mail, { id: message.from.id, class: sender.class, session: from }, to)) {
    decision = mail.policy.inbound({ ...query, pass: message.pass ?? "trusted" });
  }
  const { inbound, fault, ...grounds } = decision;
  if (message.approved && inbound !== "refuse" && !fault) return { status: "queued", reason: "approved", revision };
  // Nobody watches a job or a hook, so its class holds do not wait to be seen.
  if (inbound === "hold" && grounds.reason === "class" && (to.kind === "cron" || to.kind === "hook")) {
    grounds.expires = mail.policy.settings().dialogExpiry;
  }
  return { status: STATUS[inbound], ...grounds, cause: fault, revision };
}

function neverRisen(sender: Party, current: PermissionClass): Party {
  return POWER[current] < POWER[sender.class] ? { ...sender, class: current } : sender;
}

/** The other gateway's policy decides whether it is delivered. This one decides only whether it may leave. */
function judgeDeparture(mail: Mail, message: Case, from?: Peer): Ruling {
  if (message.approved) return { status: "queued", reason: "forwarded" };
  // A sender that has ended, as a job's run soon does, has no folder left to ask, so a hold that it had stands.
  const layer = mail.policy.isolation(from) ?? (from ? undefined : message.layer);
  const revision = mail.policy.revision(from);
  return layer
    ? { status: "held", reason: "leaves-machine", layer, revision }
    : { status: "queued", reason: "forwarded", revision };
}

/** An idle notice without a status line holds no peer's words, and its receiver asked for it. */
function judgeBareNotice(mail: Mail, to: Peer): Ruling {
  const setting = mail.policy.inboundSetting(to);
  return setting && setting.inbound !== "accept"
    ? { status: "refused", reason: "setting", layer: setting.layer }
    : { status: "queued", reason: "idle-notice" };
}
