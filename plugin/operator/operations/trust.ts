import type { Address } from "../../mail/message.ts";
import { fold } from "../../mail/sessions/names.ts";
import type { Grant } from "../../mail/decision/grants.ts";
import { count, table, timestamp } from "../layout.ts";
import { endsOf, keyOf, type Ends } from "../lookup.ts";
import { fromTo, localTime, stacked } from "../narrow.ts";
import { BadRequest, defineOperation, type Screen } from "../operation.ts";

export const trust = defineOperation({
  name: "trust",
  scope: "operator.admin",
  summary: "List or revoke the senders that are always allowed",
  words: ["action", "from", "to"],

  async run({ mail, by }, { action, from, to }) {
    await mail.grants.review();
    const matching = mail.grants.all().filter((grant) => isNamed(grant.from, from) && isNamed(grant.to, to));
    if (action !== "revoke") return { trusted: matching.map(describe), revoked: [] };

    if (!from && !to) throw new BadRequest("name the sender, the receiver or both");
    if (matching.length === 0) throw new BadRequest("no such pair is always allowed");
    for (const grant of matching) mail.grants.revoke(grant, { by, detail: "revoked" });
    await mail.upkeep.reconsider();
    return { trusted: mail.grants.all().map(describe), revoked: matching.map(describe) };
  },

  render({ trusted, revoked }, screen) {
    if (revoked.length > 0) return [`Revoked ${count(revoked.length, "pair")}:`, ...linesOf(revoked, screen)];
    if (trusted.length === 0) return ["No sender is always allowed."];
    return [...linesOf(trusted, screen), "", `End one with ${screen.command} trust revoke FROM TO.`];
  },
});

function linesOf(grants: ReturnType<typeof describe>[], { chat, timeZone }: Screen): string[] {
  if (chat) return stacked(grants.map((it) => ({ pair: fromTo(it), by: it.by, since: localTime(it.at, timeZone) })));
  return table(
    grants.map((it) => ({ from: it.fromName, to: it.toName, "allowed by": it.by, since: timestamp(it.at) })),
  );
}

function isNamed(end: Address, typed?: string): boolean {
  return !typed || [end.id, keyOf(end), end.name, end.name.replace(/^[^/]*\//, "")].map(fold).includes(fold(typed));
}

function describe(grant: Grant): Ends & Pick<Grant, "by" | "at"> {
  return { ...endsOf(grant), by: grant.by, at: grant.at };
}
