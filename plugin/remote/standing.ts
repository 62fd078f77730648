/** How the list of gateways bears on mail. This file loads without the rest, since an empty list bears on it too. */
import { amend, move } from "../mail/ledger.ts";
import type { Mail } from "../mail/mail.ts";
import { isWaiting, type Message } from "../mail/message.ts";
import { review } from "../mail/holds/review.ts";
import { revokeTrust } from "../mail/decision/grants.ts";
import type { Party } from "../policy/session.ts";

export type Listed = ReadonlyMap<string, { trustClass: boolean }>;

/** A claim to be `bypassing` is believed only if both its own gateway and the one that passed it on are. */
export function withStanding(sender: Party, via: Party[], listed: Listed): Pick<Message, "sender" | "via"> {
  const believed = ({ gateway }: Party): boolean => listed.get(gateway ?? "")?.trustClass ?? false;
  const stand = (party: Party): Party => {
    if (!party.gateway || party.class !== "bypassing") return party;
    return { ...party, doubted: believed(party) && believed(sender) ? undefined : true };
  };
  return { sender: stand(sender), via: via.map(stand) };
}

/** Ends the mail and the always-allows of gateways that are no longer listed, and judges the others' mail again. */
export function applyListing(mail: Mail, listed: Listed): void {
  const isGone = ({ gateway }: { gateway?: string }): boolean => gateway !== undefined && !listed.has(gateway);
  for (const message of mail.messages.open()) {
    const gone = [message.from, message.to].find(isGone);
    if (!gone) continue;
    const detail = `${gone.gateway} is no longer in remote.gateways`;
    if (message.away) {
      move(mail, message, { status: "failed", reason: "host-error", detail: `${detail}; it may have been delivered` });
    } else if (isWaiting(message)) {
      move(mail, message, { status: "refused", reason: "unreachable", detail });
    }
  }
  for (const trust of mail.store.trust.all()) {
    if (isGone(trust.from)) revokeTrust(mail, trust, { detail: "ended, because its gateway is no longer listed" });
  }
  applyTrustClass(mail, listed);
}

export function applyTrustClass(mail: Mail, listed: Listed): void {
  for (const message of mail.messages.open()) {
    if (!message.from.gateway) continue;
    const { sender, via } = withStanding(message.sender, message.via, listed);
    const same = JSON.stringify([sender, via]) === JSON.stringify([message.sender, message.via]);
    if (!same) amend(mail, message, { sender, via });
  }
  const fromElsewhere = (): Message[] => mail.messages.open().filter(({ from }) => from.gateway);
  mail.tasks.background("judging other gateways' mail again", () => review(mail, fromElsewhere));
}
