/** One inbound decision, beside two general policy engines. No side keeps results. */
import assert from "node:assert/strict";
import fc from "fast-check";
import type { Session } from "../../plugin/policy/session.ts";
import { casbin, cedar, plugin, type Engine, type Rule } from "./engines.ts";
import { interleave, median, ratios, short, spread, time, type Row, type Side } from "./figures.ts";

const RULES = 1000;
const MESSAGES = 500;
const ROUND_MS = 40;

type Pair = [from: Session, to: Session];

export async function benchDecisions(): Promise<Row[]> {
  const rules = rulesOf(RULES);
  const messages = messagesFor(rules);
  const engines = { plugin: plugin(rules), casbin: await casbin(rules), Cedar: cedar(rules) };
  checkAgreement(Object.values(engines), messages);
  const sides = Object.fromEntries(Object.entries(engines).map(([name, engine]) => [name, timing(engine, messages)]));
  const samples = await interleave(sides, { rounds: 15, warmUp: 3 });
  const [faster] = [samples.casbin!, samples.Cedar!].sort((a, b) => median(a) - median(b));
  return [
    {
      work: `The decision of a real send, ${short(RULES)} rules`,
      plugin: time(samples.plugin!),
      beside: `casbin ${time(samples.casbin!)}; Cedar ${time(samples.Cedar!)}`,
      result: `${spread(ratios(faster!, samples.plugin!), "×")} as fast`,
    },
  ];
}

const agent = fc
  .tuple(fc.integer({ min: 10, max: 29 }), fc.nat(9))
  .map(([team, member]) => `team${team}-member${member}`);
const pair = fc.tuple(agent, agent);
const seeded = (seed: number, numRuns: number) => ({ seed, numRuns, unbiased: true });

/** Every tenth rule has wildcards, for whole teams, and every seventh refuses. */
function rulesOf(size: number): Rule[] {
  return fc.sample(pair, seeded(1, size)).map((names, n) => {
    const [from, to] = n % 10 === 9 ? names.map((name) => name.replace(/-.*/, "-*")) : names;
    return { from: from!, to: to!, inbound: n % 7 === 6 ? "refuse" : "accept" };
  });
}

/** Half are between any two of 200 agents, and half between two that some rule is about. */
function messagesFor(rules: Rule[]): Pair[] {
  const ruled = fc.constantFrom(...rules).map(({ from, to }) => [from, to].map((name) => name.replace("*", "member0")));
  return fc.sample(fc.oneof(pair, ruled), seeded(2, MESSAGES)).map((names) => names.map(sessionOf) as Pair);
}

function sessionOf(agent: string): Session {
  const key = `agent:${agent}:main`;
  const powers = { mode: "guarded", sandboxed: false, exec: true };
  return { id: key, key, agent, kind: "main", root: `/work/${agent}`, powers };
}

function checkAgreement(engines: Engine[], messages: Pair[]): void {
  const [ours, ...theirs] = engines.map((engine) => messages.map((message) => engine(...message)));
  assert.ok(ours!.includes(true) && ours!.includes(false), "every message meets the same answer");
  for (const answers of theirs) assert.deepEqual(answers, ours, "the engines disagree");
}

/** Each round goes on through the messages from where the last one stopped. */
function timing(engine: Engine, messages: Pair[]): Side {
  let next = 0;
  return () => {
    const [first, start] = [next, performance.now()];
    while (performance.now() - start < ROUND_MS) {
      for (const end = next + 10; next < end; next++) engine(...messages[next % messages.length]!);
    }
    return (performance.now() - start) / (next - first);
  };
}
