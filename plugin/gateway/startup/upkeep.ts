/** Keeps mail up with the clock and the policy, and the store pruned. */
import { existsSync } from "node:fs";
import type { AuditConfig } from "../../../schemas/audit.generated.d.ts";
import auditSchema from "../../../schemas/audit.schema.json" with { type: "json" };
import { formatDiagnostic, formatPath } from "../../policy/document/diagnostic.ts";
import { Schema } from "../../policy/document/schema.ts";
import { parseDuration } from "../../policy/duration.ts";
import type { Service } from "../service/service.ts";

export function startUpkeep(service: Service): void {
  const { mail, api } = service;
  let logged: string | undefined;
  service.every(1000, "looking after the mail", () => {
    const revision = mail.policy.revision();
    const problems = revision === logged ? [] : mail.policy.layers().flatMap((layer) => layer.problems);
    for (const problem of problems) api.logger.error(`peers: invalid policy: ${formatDiagnostic(problem)}`);
    logged = revision;
    mail.upkeep.tick();
  });
  // No event tells of a change to an agent's config or to exec approvals, and either can change a class.
  service.every(15_000, "judging waiting mail again", () => mail.upkeep.reconsider());

  service.every(3_600_000, "forgetting ended marks", () => mail.marks.sweep());
  service.every(3_600_000, "forgetting removed jobs", () => mail.marks.jobs.sweep(() => listJobs(service)));
  service.every(3_600_000, "forgetting deleted files", () => mail.marks.files.sweep(existsSync));
  service.every(3_600_000, "forgetting unused titles", () => mail.marks.titles.sweep(() => listTitles(service)));
}

async function listTitles(service: Service): Promise<string[]> {
  const titled = (await service.directory.all()).flatMap((session) => (session.titleMarks ? session.titles : []));
  return [...titled, ...(await listJobs(service)).map(({ name }) => name)];
}

async function listJobs(service: Service): Promise<{ name: string; createdAt: number; texts: string[] }[]> {
  type Page = { jobs: { name: string; createdAtMs?: number; payload: object }[]; hasMore?: boolean };
  const jobs: Page["jobs"] = [];
  for (let hasMore = true; hasMore;) {
    const query = { includeDisabled: true, limit: 200, offset: jobs.length };
    const page = await (await service.connectionWith("operator.admin")).request<Page>("cron.list", query);
    jobs.push(...page.jobs);
    hasMore = page.hasMore === true && page.jobs.length > 0;
  }
  return jobs.map(({ name, createdAtMs = 0, payload }) => ({
    name,
    createdAt: createdAtMs,
    texts: Object.values(payload).map(String),
  }));
}

/** With a bad `audit` value nothing is pruned, since what is deleted cannot be had back. */
export function startPruning(service: Service): void {
  const config = (service.config.audit ?? {}) as AuditConfig;
  const [problem] = service.config.audit === undefined ? [] : new Schema(auditSchema).check(config);
  let keep = { log: Infinity, texts: Infinity };
  service.every(600_000, "ending side sessions", () => service.mail.confine.sides.sweep(keep.texts));
  if (problem) throw new Error(`${formatPath(["audit", ...problem.path])}: ${problem.message}`);
  const { keepLog = auditSchema.properties.keepLog.default, keepTexts = auditSchema.properties.keepTexts.default } =
    config;
  keep = { log: parseDuration(keepLog)!, texts: parseDuration(keepTexts)! };
  service.every(3_600_000, "pruning the store", () => service.mail.upkeep.prune(keep));
  service.checks.push(() => [
    { part: "audit", level: "ok", text: `keeps the log: ${keepLog}; message texts: ${keepTexts}` },
  ]);
}
