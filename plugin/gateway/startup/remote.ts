/** Starts messaging with other gateways. The broker's client is loaded only if that is configured. */
import { applyListing, applyTrustClass } from "../../remote/listed-gateways.ts";
import type { Service } from "../service/service.ts";

export async function startRemote(service: Service): Promise<void> {
  const { mail, config } = service;
  if (config.remote === undefined) {
    return mail.background.attempt("applying the list of gateways", () => applyListing(mail, new Map()));
  }
  try {
    const { findingsOf, readSettings, Remote } = await import("../../remote/index.ts");
    const remote = new Remote(mail, readSettings(config.remote, service.configDir));
    service.onStop(() => remote.stop());
    service.every(3_600_000, "pruning what is kept of other gateways", () => remote.state.prune());
    service.checks.push(() => findingsOf(remote));
  } catch (error) {
    // A typo ends nobody's mail, but no gateway is believed until it is corrected.
    mail.background.attempt("applying the list of gateways", () => applyTrustClass(mail, new Map()));
    throw error;
  }
}
