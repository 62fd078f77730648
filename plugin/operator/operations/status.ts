/** The doctor. Each check stands alone, so that it still answers when the store or the policy is broken. */
import { formatDiagnostic, messageOf } from "../../policy/document/diagnostic.ts";
import { nameOfFile } from "../../policy/gather.ts";
import type { LayerReport } from "../../policy/stack.ts";
import type { Finding } from "../finding.ts";
import { count, sentence } from "../layout.ts";
import { defineOperation, type OperationContext } from "../operation.ts";

export const status = defineOperation({
  name: "status",
  scope: "operator.read",
  summary: "Check the policy, the store, delivery and the gateway's settings",

  async run({ mail, checks }) {
    const layers = await layersInForce(mail);
    const checkStore = async (): Promise<Finding[]> =>
      (await mail.checkStore()).map((one) => ({ part: "store", ...one }));
    const all = [() => layers.flatMap(checkLayer), checkStore, ...checks];
    const findings = (await Promise.all(all.map(findingsOf))).flat();
    return {
      ok: findings.every(({ level }) => level !== "error"),
      revision: mail.policy.revision(),
      layers: layers.map((layer) => ({ ...layer, files: layer.files.map(nameOfFile) })),
      paused: mail.background.attempt("looking for a pause", () => mail.tasks.brakes.pause()) !== undefined,
      findings,
    };
  },

  failed: ({ ok }) => !ok,

  render({ findings, revision }, { chat }) {
    const width = Math.max(...findings.map(({ part }) => part.length));
    const lines = findings.flatMap(({ level, part, text, fix }) => {
      const heading = chat ? `${level} ${part}:` : `${level.padEnd(7)}  ${part.padEnd(width)} `;
      return [`${heading} ${sentence(text)}`, ...(fix ? [`${" ".repeat(chat ? 2 : width + 11)}Fix: ${fix}`] : [])];
    });
    const tally = (level: string): string => count(findings.filter((each) => each.level === level).length, level);
    return [...lines, "", `${tally("error")}, ${tally("warning")}. Policy revision ${revision}.`];
  },
});

async function findingsOf(check: OperationContext["checks"][number]): Promise<Finding[]> {
  try {
    return await check();
  } catch (error) {
    return [{ part: "status", level: "warning", text: `a check could not be made: ${messageOf(error)}` }];
  }
}

/** The gateway-wide layers, and each project and local one that has a file. */
export async function layersInForce(mail: OperationContext["mail"]): Promise<LayerReport[]> {
  const inFolders = await mail.background.attemptAsync("listing sessions' folders", async () => {
    const sessions = (await mail.host.directory.indexed()).filter(({ archived }) => !archived);
    return [...new Map(sessions.map((session) => [session.root, session])).values()]
      .flatMap((session) => mail.policy.layers(session))
      .filter(({ name, files, valid }) => (name === "project" || name === "local") && (files.length > 0 || !valid));
  });
  return [...mail.policy.layers(), ...(inFolders ?? [])];
}

function checkLayer(layer: LayerReport): Finding[] {
  const { name, valid, problems, warnings, ignoredOverride } = layer;
  const part = "policy";
  const meanwhile = name === "managed" ? "refused" : "held";
  const findings = problems.map((problem): Finding => ({
    part,
    level: "error",
    text: `the ${name} layer is invalid: ${formatDiagnostic(problem)}`,
    fix: `Correct it. Until then, messages to the sessions that it covers are ${meanwhile}.`,
  }));
  if (valid) findings.push({ part, level: "ok", text: `${name}: ${describeLayer(layer)}` });
  for (const warning of warnings) findings.push({ part, level: "warning", text: formatDiagnostic(warning) });
  if (ignoredOverride) {
    const text = `${ignoredOverride} is ignored, because the system folder holds a managed policy`;
    findings.push({ part, level: "warning", text, fix: "Unset OPENCLAW_PEERS_MANAGED_DIR." });
  }
  return findings;
}

function describeLayer({ files, empty, observing }: LayerReport): string {
  const state = empty ? "sets nothing" : observing ? "only observing" : "in force";
  return files.length > 0 ? `${state} (${files.map(nameOfFile).join(", ")})` : state;
}
