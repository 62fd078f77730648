/** What a week's jobs cost an owner under the two presets, and which of them get done, beside the bare gateway. */
import { startGateway, type Gateway } from "../../../test/harness/gateway.ts";
import { phoneOptions } from "../../../test/harness/phone.ts";
import { GROUP, Telegram } from "../../../test/harness/telegram.ts";
import { count } from "../../../plugin/operator/layout.ts";
import type { Row } from "../figures.ts";
import { FETCHES_LOOPBACK, Site } from "../flow/site.ts";
import { Household, type Cast } from "./household.ts";
import { JOBS, runJob, type Outcome } from "./jobs.ts";

const NO_SHELL = { tools: { exec: { mode: "deny" } } };
const AGENTS = { ops: {}, code: {}, research: NO_SHELL, desk: NO_SHELL, family: NO_SHELL };
const BINDINGS = [
  { agentId: "family", match: { channel: "telegram", accountId: "*", peer: { kind: "group", id: `${GROUP.chat}` } } },
  { agentId: "main", match: { channel: "telegram", accountId: "*" } },
];

/** Each job's outcome, and what the model was sent for it. */
type Week = (Outcome & { calls: number; chars: number })[];

/** `only` is a pattern for the names of the gateways to run. */
export async function benchWeek({ only = "" }: { only?: string }): Promise<Row[]> {
  const names = ["recommended", "strict", "bare"].filter((name) => new RegExp(only).test(name));
  // A week is mostly waiting, and nothing in it is timed.
  const weeks = new Map(await Promise.all(names.map(async (name) => [name, await runWeek(name)] as const)));
  const rows = JOBS.map(({ name, goal }, n): Row => {
    const under = (week: string): string => (weeks.has(week) ? describe(weeks.get(week)![n]!) : "not run");
    const own = weeks.get("recommended")?.[n];
    return {
      work: name,
      plugin: under("recommended"),
      beside: `strict: ${under("strict")}; bare: ${under("bare")}`,
      goal: [count(goal.taps, "tap"), ...(goal.posts ? [count(goal.posts, "post")] : [])].join(", "),
      met: own && own.isDone && own.taps <= goal.taps && own.posts <= (goal.posts ?? Infinity),
    };
  });
  const [own, bare] = [weeks.get("recommended"), weeks.get("bare")];
  return own && bare ? [...rows, ...costRows(own, bare)] : rows;
}

/** Over the jobs that both have finished. */
function costRows(own: Week, bare: Week): Row[] {
  const both = JOBS.flatMap((_, n) => (own[n]!.isDone && bare[n]!.isDone ? n : []));
  return Object.entries({ calls: "Model calls", chars: "Prompt characters" }).map(([key, what]) => {
    const [ours, theirs] = [own, bare].map((week) => both.reduce((sum, n) => sum + week[n]![key as "calls"], 0)) as [
      number,
      number,
    ];
    return {
      work: `${what} for the ${both.length} jobs that both finish`,
      plugin: ours.toLocaleString("en-US"),
      beside: `bare ${theirs.toLocaleString("en-US")}`,
      result: `${(ours / theirs).toFixed(2)} ×`,
      goal: "at most 0.5 ×",
      met: ours <= theirs / 2,
    };
  });
}

function describe({ isDone, taps, posts }: Outcome): string {
  return `${isDone ? "done" : "not done"}, ${count(taps, "tap")}, ${count(posts, "post")}`;
}

async function runWeek(name: string): Promise<Week> {
  const [telegram, site, hasPlugin] = [await Telegram.start(), await Site.start(), name !== "bare"];
  // Tool Search is the gateway's default, which the harness turns off.
  const config = { bindings: BINDINGS, tools: { ...FETCHES_LOOPBACK, toolSearch: null } };
  const gateway = await startGateway(
    hasPlugin
      ? phoneOptions(telegram, { agents: AGENTS, config })
      : telegram.gatewayOptions({
          agents: AGENTS,
          config: { ...config, plugins: { allow: ["telegram"] } },
          plugin: false,
        }),
  );
  try {
    gateway.setPolicy({ extends: `preset:${name}` });
    await telegram.connected();
    const home = new Household({ gateway, telegram, site, hasPlugin, cast: await castOf(gateway) });
    const outcomes: Week = [];
    for (const job of JOBS) {
      const before = gateway.model.log.length;
      const outcome = await runJob(home, job);
      const requests = gateway.model.log.slice(before).map(({ body }) => JSON.stringify(body).length);
      outcomes.push({ ...outcome, calls: requests.length, chars: requests.reduce((sum, chars) => sum + chars, 0) });
      console.error(`${name}: ${job.name}: ${describe(outcomes.at(-1)!)}`);
    }
    return outcomes;
  } finally {
    await gateway.stop();
    for (const server of [telegram, site]) server.stop();
    gateway.model.close();
  }
}

/** Each has had a turn, since a gateway loads much of itself in an agent's first. */
async function castOf(gateway: Gateway): Promise<Cast> {
  const session = async (agent: string, name = agent): Promise<string> => {
    const { key } = await gateway.session({ agent, name });
    await gateway.turn(key, "Hello");
    return key;
  };
  await Promise.all([session("main", "first"), session("family")]);
  const coders = [await session("code", "api"), await session("code", "web"), await session("code", "mobile")];
  return { research: await session("research"), ops: await session("ops"), desk: await session("desk"), coders };
}
