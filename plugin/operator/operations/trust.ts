import type { CallGrant } from "../../mail/confine/call-grants.ts";
import type { Grant } from "../../mail/decision/grants.ts";
import type { Mail } from "../../mail/mail.ts";
import type { Address } from "../../mail/message.ts";
import { fold } from "../../mail/sessions/names.ts";
import { count, table, timestamp, type Row } from "../layout.ts";
import { endsOf, keyOf, maskedPreview, type Ends } from "../lookup.ts";
import { fromTo, localTime, stacked } from "../narrow.ts";
import { BadRequest, defineOperation, type OperationContext, type Screen } from "../operation.ts";

/** A pair that is always allowed, or, with an `id`, what was allowed with one call. */
type Trusted = Ends &
  Pick<Grant, "by" | "at"> &
  Partial<Pick<CallGrant, "id" | "kind" | "tool" | "task" | "powers" | "until" | "uses">> & {
    sessions?: string[];
    agents?: CallGrant["pair"];
    /** For a remembered call: its arguments, while they are kept. */
    call?: string;
  };

export const trust = defineOperation({
  name: "trust",
  scope: "operator.admin",
  summary: "List or revoke what runs or is delivered without asking",
  words: ["action", "from", "to"],

  async run(context, { action, from, to, id }) {
    const { mail, by } = context;
    const describe = (grant: Grant | CallGrant): Trusted => describeGrant(context, grant);
    await Promise.all([mail.judge.grants.review(), mail.control.survey.endFinished()]);
    mail.confine.grants.review();
    const matching = allGrants(mail)
      .filter((grant) => isNamed(grant.from, from) && isNamed(grant.to, to))
      .filter((grant) => !id || ("id" in grant && grant.id === fold(id)));
    if (action !== "revoke") return { trusted: matching.map(describe), revoked: [] };

    if (!from && !to && !id) throw new BadRequest("name the sender, the receiver or both, or give --id");
    if (matching.length === 0) throw new BadRequest(id ? "no grant has that id" : "no such pair is always allowed");
    for (const grant of matching) {
      if ("id" in grant) mail.confine.grants.revoke(grant, { by, detail: "revoked" });
      else mail.judge.grants.revoke(grant, { by, detail: "revoked" });
    }
    await mail.upkeep.reconsider();
    return { trusted: allGrants(mail).map(describe), revoked: matching.map(describe) };
  },

  render({ trusted, revoked }, screen) {
    const noun = revoked.some(({ id }) => id) ? "grant" : "pair";
    if (revoked.length > 0) return [`Revoked ${count(revoked.length, noun)}:`, ...linesOf(revoked, screen)];
    if (trusted.length === 0) return ["No sender is always allowed, and no work may act unasked."];
    const byId = trusted.some(({ id }) => id) ? ", or trust revoke --id ID" : "";
    return [...linesOf(trusted, screen), "", `End one with ${screen.command} trust revoke FROM TO${byId}.`];
  },
});

function allGrants(mail: Mail): (Grant | CallGrant)[] {
  return [...mail.judge.grants.all(), ...mail.confine.grants.all()];
}

function linesOf(grants: Trusted[], { chat, timeZone }: Screen): string[] {
  const when = (at: number): string => (chat ? localTime(at, timeZone) : timestamp(at));
  const termsOf = ({ at, until, kind, tool, powers, uses, id, call }: Trusted): Row => ({
    covers: kind && { task: "one task", call: `one ${tool} call`, tool: `any ${tool} call` }[kind],
    since: when(at),
    until: until && when(until),
    powers: powers?.join(", "),
    uses,
    id,
    call,
  });
  if (chat) return stacked(grants.map((it) => ({ pair: fromTo(it), by: it.by, ...termsOf(it) })));
  return table(grants.map((it) => ({ from: it.fromName, to: it.toName, "allowed by": it.by, ...termsOf(it) })));
}

function isNamed(end: Address, typed?: string): boolean {
  return !typed || [end.id, keyOf(end), end.name, end.name.replace(/^[^/]*\//, "")].map(fold).includes(fold(typed));
}

function describeGrant(context: OperationContext, grant: Grant | CallGrant): Trusted {
  const pair = { ...endsOf(grant), by: grant.by, at: grant.at };
  if (!("id" in grant)) return pair;
  const { id, kind, tool, task, powers, until, uses } = grant;
  const reach =
    kind === "task" ? { task, sessions: grant.sessions.map(({ name }) => name) } : { tool, agents: grant.pair };
  // Agents can read a chat's transcript.
  const call = kind === "call" && !context.here ? maskedPreview(context, id) : undefined;
  return { ...pair, id, kind, ...reach, call, powers, until, uses };
}
