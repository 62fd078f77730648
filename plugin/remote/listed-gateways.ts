/**
 * How the list of gateways affects mail. This file loads without the rest of the folder, because an empty list matters
 * too.
 */
import { isRemote, isWaiting } from "../mail/delivery/state.ts";
import type { Mail } from "../mail/mail.ts";
import type { Message } from "../mail/message.ts";
import { UNTRUSTED, type Party } from "../policy/session.ts";

export type Listed = ReadonlyMap<string, { trustClass: boolean }>;

/**
 * A claim to be `bypassing`, to have a power or to lack a mark is believed only if this gateway trusts both the
 * session's gateway and the gateway that passed the claim on. A claim to have a mark is always believed.
 */
export function withTrust(sender: Party, via: Party[], listed: Listed): Pick<Message, "sender" | "via"> {
  const believed = ({ gateway }: Party): boolean => listed.get(gateway ?? "")?.trustClass ?? false;
  const judged = (party: Party): Party => {
    if (!party.gateway) return party;
    const { claimed } = party;
    const isBelieved = believed(party) && believed(sender);
    return {
      ...party,
      doubted: party.class === "bypassing" && !isBelieved ? true : undefined,
      ...(claimed && {
        marks: [...new Set(isBelieved ? claimed.marks : [...claimed.marks, UNTRUSTED])],
        powers: (isBelieved && claimed.powers) || [],
      }),
    };
  };
  return { sender: judged(sender), via: via.map(judged) };
}

/** Ends the mail and the always-allows of gateways that are no longer listed, and judges the others' mail again. */
export function applyListing(mail: Mail, listed: Listed): void {
  const isGone = ({ gateway }: { gateway?: string }): boolean => gateway !== undefined && !listed.has(gateway);
  for (const message of mail.messages.open()) {
    const gone = [message.from, message.to].find(isGone);
    if (!gone) continue;
    const detail = `${gone.gateway} is no longer in remote.gateways`;
    if (isRemote(message)) {
      mail.ledger.move(message, {
        status: "failed",
        reason: "host-error",
        detail: `${detail}; it may have been delivered`,
      });
    } else if (isWaiting(message)) {
      mail.ledger.move(message, { status: "refused", reason: "unreachable", detail });
    }
  }
  for (const grant of mail.judge.grants.all()) {
    if (isGone(grant.from))
      mail.judge.grants.revoke(grant, { detail: "ended, because its gateway is no longer listed" });
  }
  applyTrustClass(mail, listed);
}

export function applyTrustClass(mail: Mail, listed: Listed): void {
  for (const message of mail.messages.open()) {
    if (!message.from.gateway) continue;
    const { sender, via } = withTrust(message.sender, message.via, listed);
    const same = JSON.stringify([sender, via]) === JSON.stringify([message.sender, message.via]);
    if (!same) mail.ledger.amend(message, { sender, via });
  }
  mail.background.start("judging other gateways' mail again", () =>
    mail.holds.review.run(({ from }) => from.gateway !== undefined),
  );
}
