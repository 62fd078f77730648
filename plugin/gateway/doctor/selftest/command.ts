/** `openclaw peers selftest` in a terminal: an interruption that still cleans up, and the report as text. */
import { aligned, count, sentence } from "../../../operator/layout.ts";
import { SEND_TOOLS, type Request } from "./port.ts";
import { selftest, type Report } from "./selftest.ts";
import { sessionTools } from "./session-tools.ts";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

export async function runSelftest(request: Request): Promise<Report> {
  const stop = new AbortController();
  const interrupt = (): void => stop.abort(new Error("the test was interrupted"));
  for (const signal of SIGNALS) process.on(signal, interrupt);
  try {
    return await selftest({ request, toolsOf: (session) => sessionTools(request, session) }, stop.signal);
  } finally {
    for (const signal of SIGNALS) process.off(signal, interrupt);
  }
}

export function renderReport(report: Report): string[] {
  const rows = report.checks.map(({ result, name, text, agent }) => [
    result,
    name,
    sentence(agent ? `agent ${agent}: ${text}` : text),
  ]);
  return [...aligned(rows), "", summaryOf(report)];
}

function summaryOf({ ok, checks }: Report): string {
  if (!ok) {
    const failures = count(checks.filter(({ result }) => result === "failed").length, "check");
    return `Failed: ${failures}. Do not rely on the plugin to guard this gateway until the self-test passes.`;
  }
  const unproved = SEND_TOOLS.filter((tool) => checks.some(({ name, result }) => name === tool && result !== "passed"));
  if (unproved.length === 0) return "Passed. No model was called.";
  return `Nothing failed, but your settings let no ${unproved.join(" or ")} be held. No model was called.`;
}
