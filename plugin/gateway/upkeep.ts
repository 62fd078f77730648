/** Keeps mail up with the clock and with changes to sessions. */
import auditSchema from "../../schemas/audit.schema.json" with { type: "json" };
import type { AuditConfig } from "../../schemas/audit.generated.d.ts";
import { reviewTrust } from "../mail/trust.ts";
import { prune, reconsider, tick } from "../mail/upkeep.ts";
import { formatDiagnostic, formatPath } from "../policy/document/diagnostic.ts";
import { Schema } from "../policy/document/schema.ts";
import { parseDuration } from "../policy/duration.ts";
import type { Service } from "./service.ts";

/** Every turn raises these, and none of them is about a session's powers. */
const TURN_EVENTS = new Set(["send", "participants", "agent.run.started", "agent.input.settled"]);

export function startUpkeep(service: Service): void {
  const { mail, api, context } = service;
  const changed = new Map<string, { sessionKey: string; agentId?: string }>();
  const unsubscribe = context.gatewayEvents?.onSessionsChanged((event) => {
    // An event with a phase reports a run's progress, which changes nothing that policy reads.
    if (event.phase) return;
    // The gateway merges events that come close together, so even a turn's may stand for a change.
    changed.set(`${event.agentId} ${event.sessionKey}`, event);
    if (TURN_EVENTS.has(event.reason ?? "")) return;
    // A class may be changed back before the next round, and always-allow must end all the same.
    mail.attempt("following a session", () => reviewTrust(mail, service.sessionId(event)));
  });
  service.onStop(() => unsubscribe?.());

  service.every(1000, "looking after the mail", () => {
    tick(mail);
    for (const [key, event] of changed) {
      const session = mail.attempt("following a session", () => service.sessionId(event));
      if (session) reconsider(mail, session);
      changed.delete(key);
    }
  });
  // No event tells of a change to an agent's config or to exec approvals, and either can change a class.
  service.every(15_000, "judging waiting mail again", () => reconsider(mail));

  let logged: string | undefined;
  service.every(1000, "checking the policy", () => {
    const revision = mail.policy.revision();
    if (revision === logged) return;
    logged = revision;
    const problems = mail.policy.layers().flatMap((layer) => layer.problems);
    for (const problem of problems) api.logger.error(`peers: invalid policy: ${formatDiagnostic(problem)}`);
  });
}

/** With a bad `audit` value nothing is pruned, since what is deleted cannot be had back. */
export function startPruning(service: Service): void {
  const config = (service.config.audit ?? {}) as AuditConfig;
  const [problem] = service.config.audit === undefined ? [] : new Schema(auditSchema).check(config);
  if (problem) throw new Error(`${formatPath(["audit", ...problem.path])}: ${problem.message}`);
  const { keepLog = auditSchema.properties.keepLog.default, keepTexts = auditSchema.properties.keepTexts.default } =
    config;
  const keep = { log: parseDuration(keepLog)!, texts: parseDuration(keepTexts)! };
  service.every(3_600_000, "pruning the store", () => prune(service.mail, keep));
  service.checks.push(() => [
    { part: "audit", level: "ok", text: `keeps the log: ${keepLog}; message texts: ${keepTexts}` },
  ]);
}
