import type { Address } from "../../mail/message.ts";
import { fold } from "../../mail/sessions/names.ts";
import { reviewTrust, revokeTrust, type Trust } from "../../mail/decision/grants.ts";
import { reconsider } from "../../mail/upkeep.ts";
import { count, table, timestamp } from "../layout.ts";
import { endsOf, keyOf, type Ends } from "../lookup.ts";
import { BadRequest, defineOperation } from "../operation.ts";

export const trust = defineOperation({
  name: "trust",
  scope: "operator.admin",
  summary: "List or revoke the senders that are always allowed",
  words: ["action", "from", "to"],

  async run({ mail, by }, { action, from, to }) {
    await reviewTrust(mail);
    const matching = mail.store.trust.all().filter((grant) => isNamed(grant.from, from) && isNamed(grant.to, to));
    if (action !== "revoke") return { trusted: matching.map(describe), revoked: [] };

    if (!from && !to) throw new BadRequest("name the sender, the receiver or both");
    if (matching.length === 0) throw new BadRequest("no such pair is always allowed");
    for (const grant of matching) revokeTrust(mail, grant, { by, detail: "revoked" });
    await reconsider(mail);
    return { trusted: mail.store.trust.all().map(describe), revoked: matching.map(describe) };
  },

  render({ trusted, revoked }) {
    const rows = (revoked.length > 0 ? revoked : trusted).map(({ fromName, toName, by, at }) => ({
      from: fromName,
      to: toName,
      "allowed by": by,
      since: timestamp(at),
    }));
    if (revoked.length > 0) return [`Revoked ${count(revoked.length, "pair")}:`, ...table(rows)];
    return rows.length > 0 ? table(rows) : ["No sender is always allowed."];
  },
});

function isNamed(end: Address, typed?: string): boolean {
  return !typed || [end.id, keyOf(end), end.name, end.name.replace(/^[^/]*\//, "")].map(fold).includes(fold(typed));
}

function describe(grant: Trust): Ends & Pick<Trust, "by" | "at"> {
  return { ...endsOf(grant), by: grant.by, at: grant.at };
}
