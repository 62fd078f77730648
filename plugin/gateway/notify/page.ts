/**
 * Tells the Control UI page when to read again. Anyone with the read scope gets the event, so it carries no details.
 */
import type { Service } from "../service/service.ts";

export function startPageEvents(service: Service): void {
  const { mail, context } = service;
  let announced: string | undefined;
  mail.outbox.addSurface("telling the page of changes", () => {
    // Every decision is logged, whether or not it is a message's.
    const state = `${mail.ledger.entries({ limit: 1 })[0]?.seq} ${mail.policy.revision()}`;
    if (state === announced) return;
    announced = state;
    context.gatewayEvents?.emit("changed", {}, { scope: "operator.read" });
  });
}
