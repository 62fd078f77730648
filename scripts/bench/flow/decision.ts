/** A decision at 1,000 rules that select marks and powers, beside the plugin as it was before it had either. */
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import path from "node:path";
import type { Result } from "../../../plugin/policy/policy.ts";
import type { Session } from "../../../plugin/policy/session.ts";
import { checkout } from "../../../test/harness/packed-plugin.ts";
import { throwawayFolder } from "../../../test/harness/throwaway.ts";
import { messagesFor, rulesOf, timing } from "../decisions.ts";
import { policyOf, type plugin, type Rule } from "../engines.ts";
import { interleave, median, ratios, spread, time, type Row } from "../figures.ts";

const EARLIER = "3486bec";
const MODES = ["read-only", "guarded", "workspace", "full"];

export async function benchDecision(): Promise<Row> {
  const rules = rulesOf(1000);
  const messages = messagesFor(rules);
  for (const [n, session] of messages.flat().entries()) session.powers.mode = MODES[(n % 7) % MODES.length];
  const [decide, earlier] = [withMarksAndPowers(rules), (await earlierEngine())(rules)];
  assert.equal(new Set(messages.map((message) => earlier(...message))).size, 2);
  assert.equal(new Set(messages.map((message) => decide(...message))).size, 4, "some result is never reached");

  const sides = {
    now: timing((from, to) => decide(from, to) === "accept", messages),
    before: timing(earlier, messages),
  };
  const { now, before } = await interleave(sides, { rounds: 51, warmUp: 5 });
  return {
    work: "A decision at 1,000 rules with marks and powers",
    plugin: time(now),
    beside: `commit ${EARLIER} ${time(before)}`,
    result: spread(ratios(now, before), "×"),
    goal: "at most 3 ×",
    met: median(ratios(now, before)) <= 3,
  };
}

/** The same rules on top of the preset. Each also selects a mark, a power or a gain, and half of the senders are marked. */
function withMarksAndPowers(rules: Rule[]): (from: Session, to: Session) => Result {
  const policy = policyOf({
    extends: "preset:recommended",
    marks: { untrusted: { sessions: [{ agent: "team1*" }] }, payroll: { sessions: [{ agent: "*-member3" }] } },
    rules: rules.map(({ from, to, inbound }, n) => ({
      id: `r${n}`,
      from: { agent: from, ...(n % 3 === 0 && { mark: ["untrusted", "payroll"] }) },
      to: { agent: to, ...(n % 3 === 1 && { power: ["commands", "write"] }) },
      ...(n % 3 === 2 && { gains: ["commands", "write"] }),
      inbound: n % 5 === 4 ? "hold" : inbound,
    })),
  });
  return (from, to) => policy.inbound({ from: policy.partyOf(from), to, toMarks: [] }).inbound;
}

/** That commit's own benchmark engine, from git. */
async function earlierEngine(): Promise<typeof plugin> {
  const folder = throwawayFolder();
  const archive = path.join(folder, "source.tar");
  const parts = ["package.json", "plugin", "policies", "schemas", "scripts/bench"];
  execFileSync("git", ["archive", "--output", archive, EARLIER, ...parts], { cwd: checkout });
  execFileSync("tar", ["-xf", archive, "-C", folder]);
  symlinkSync(path.join(checkout, "node_modules"), path.join(folder, "node_modules"));
  return (await import(path.join(folder, "scripts/bench/engines.ts"))).plugin;
}
