import type { Peer } from "../../mail/sessions/directory.ts";
import { addressOf, nameOf } from "../../mail/sessions/names.ts";
import type { Inbound } from "../../policy/policy.ts";
import { oneLine } from "../layout.ts";
import { sessionNamed } from "../lookup.ts";
import { BadRequest, defineOperation, type OperationContext } from "../operation.ts";

export const inbound = defineOperation({
  name: "inbound",
  scope: "operator.admin",
  summary: "Show or set whether one session accepts, holds or refuses messages",
  words: ["value", "session"],

  async run(context, { value, session: typed = context.here }) {
    const { mail } = context;
    if (!typed) throw new BadRequest("name the session, as in: inbound hold NAME");
    const session = await sessionNamed(mail, typed);
    if (session.gateway) throw new BadRequest(`that session is on ${session.gateway}; set its inbound value there`);
    if (value) await setLayer(context, session, value === "unset" ? undefined : value);
    return {
      session: session.key,
      name: nameOf(session),
      value: mail.sessionSettings.get(session) ?? null,
      inForce: mail.policy.inboundSetting(session) ?? null,
    };
  },

  render({ name, value, inForce }) {
    const own = value ? `${oneLine(name)} is set to ${value}.` : `${oneLine(name)} has no inbound value of its own.`;
    if (!inForce) return [own, "The rules decide. If no rule matches, the permission classes decide."];
    return inForce.layer === "session" ? [own] : [own, `In force: ${inForce.inbound}, by the ${inForce.layer} layer.`];
  },
});

async function setLayer({ mail, by }: OperationContext, session: Peer, value?: Inbound): Promise<void> {
  const { layers } = mail.policy.explain({ from: session, to: session }).receiver;
  const managed = layers.find(({ layer, observing }) => layer === "managed" && !observing)?.setting;
  if (value && managed) {
    throw new BadRequest(`the managed policy sets ${managed} for this session, and only its files can change that`);
  }
  if (mail.sessionSettings.get(session) === value) return;
  mail.transaction(() => {
    mail.sessionSettings.set(session, value, { by, at: mail.host.now() });
    mail.ledger.log({ event: "inbound", to: addressOf(session), layer: "session", detail: value ?? "unset", by });
  });
  // Judge all waiting mail again, because mail for a sub-agent is judged for its root session too.
  await mail.upkeep.reconsider();
}
