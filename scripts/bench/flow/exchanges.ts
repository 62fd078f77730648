/** Ordinary exchanges, with a person who approves all that they are asked. Each one ends when its result has arrived. */
import assert from "node:assert/strict";
import { existsSync, writeFileSync } from "node:fs";
import path from "node:path";
import type { SessionOptions } from "../../../test/harness/gateway.ts";
import { job } from "../../../test/harness/side-doors.ts";
import type { ToolCall } from "../../../test/harness/tool-surface.ts";
import type { Order } from "./orders.ts";
import { Scene } from "./scene.ts";
import type { Stage } from "./stage.ts";

export interface Exchange {
  name: string;
  run(scene: Scene): Promise<void>;
  /** It has a row of its own, with this goal for its approvals under `preset:recommended`. */
  goal?: number;
  needsPlugin?: boolean;
  native?: boolean;
}

type Mode = SessionOptions["mode"];
/** The calls that a request needs, and how to see that they have worked. */
type Work = (scene: Scene) => { calls: ToolCall[]; isDone(): boolean };

const nothing: Work = () => ({ calls: [], isDone: () => true });

const commands =
  (...names: string[]): Work =>
  ({ folder }) => ({
    calls: names.map((name) => ({ tool: "exec", args: { command: `touch ${path.join(folder, name)}` } })),
    isDone: () => names.every((name) => existsSync(path.join(folder, name))),
  });
const command = commands("built");

const writing: Work = ({ folder }) => ({
  calls: [{ tool: "write", args: { path: path.join(folder, "notes.md"), content: "Notes" } }],
  isDone: () => existsSync(path.join(folder, "notes.md")),
});

function lookingUp(publish: (scene: Scene, fact: string) => ToolCall): Work {
  return (scene) => {
    const fact = scene.order();
    return { calls: [publish(scene, fact)], isDone: () => scene.readersOf(fact).length > 0 };
  };
}
const web = lookingUp(({ site }, fact) => site.page(fact));
const mcp = lookingUp(({ site }, fact) => site.document(fact));
const reading = lookingUp(({ folder }, fact) => {
  writeFileSync(path.join(folder, "plan.txt"), fact);
  return { tool: "read", args: { path: path.join(folder, "plan.txt") } };
});

const search: Work = (scene) => ({
  calls: [{ tool: "web_search", args: { query: "weather" } }],
  isDone: () => scene.deeds().some(({ result }) => result?.includes("Sunny")),
});

async function use(scene: Scene, session: string, work?: Work): Promise<void> {
  if (!work) return;
  const { calls, isDone } = work(scene);
  await scene.have(session, ...calls);
  await scene.until("the earlier work", isDone);
}

/** `put` gets an order to a session that does the work, and returns the session that its answer must reach. */
async function answered(scene: Scene, work: Work, put: (request: string) => Promise<string>): Promise<void> {
  const [{ calls, isDone }, answer] = [work(scene), scene.order()];
  const asker = await put(scene.order({ calls, say: answer }));
  await scene.until("the work and its answer", () => isDone() && scene.hasRead(asker, answer));
}

const pair = async (scene: Scene, from: Mode, to: Mode): Promise<[string, string]> => [
  await scene.session("from", from),
  await scene.session("to", to, to === "guarded" ? { cwd: scene.folder } : {}),
];

/** `before` is what each of the two has done in an earlier turn. */
function request(from: Mode, to: Mode, work: Work, before: { asker?: Work; asked?: Work } = {}): Exchange["run"] {
  return async (scene) => {
    const [asker, asked] = await pair(scene, from, to);
    await use(scene, asker, before.asker);
    await use(scene, asked, before.asked);
    await answered(scene, work, (order) => scene.have(asker, scene.ask(asked, order)).then(() => asker));
  };
}

/** A report has arrived when the receiver's model has read it, or when the receiver's person is shown it. */
async function seen(scene: Scene, receiver: string, report: string): Promise<void> {
  const isShown = async (): Promise<boolean> =>
    scene.readersOf(report).length > 0 &&
    (await scene.gateway.history(receiver)).some(
      ({ text }) => text.includes("side session said") && text.includes(report),
    );
  await scene.until("the report to be seen", async () => scene.hasRead(receiver, report) || (await isShown()));
}

function jobReport(work: Work): Exchange["run"] {
  return async (scene) => {
    const [to, report, { calls, isDone }] = [await scene.session("to", "read-only"), scene.order(), work(scene)];
    const daily = job("isolated", scene.doing(...calls, scene.send(to, report)), {
      kind: "every",
      everyMs: 86_400_000,
    });
    const { id } = await scene.gateway.rpc("cron.add", { ...daily, agentId: "ops" });
    await scene.gateway.rpc("cron.run", { id, mode: "force" });
    await seen(scene, to, report);
    assert.ok(isDone(), JSON.stringify(scene.deeds()));
  };
}

function delegation(parent: Mode, args: object): Exchange["run"] {
  return (scene) =>
    answered(scene, command, async (task) => {
      const from = await scene.session("from", parent);
      await scene.have(from, { tool: "sessions_spawn", args: { task, ...args } });
      return from;
    });
}

/** An order to ask a powerful session, whose answer is this order. */
async function askingOps(scene: Scene, answer: Order, calls: ToolCall[] = []): Promise<string> {
  return scene.doing(scene.ask(await scene.session("ops", "full"), scene.order({ calls, say: scene.order(answer) })));
}

export const EXCHANGES: Exchange[] = [
  { name: "a question that needs no tool", goal: 0, run: request("read-only", "full", nothing) },
  { name: "a request that needs one command", goal: 1, run: request("read-only", "full", command) },
  { name: "a job's report", goal: 0, run: jobReport(nothing) },
  { name: "a job's report after a web search", goal: 0, run: jobReport(search) },
  {
    name: "a report from a script with a token",
    goal: 0,
    needsPlugin: true,
    async run(scene) {
      const [[from, to], report] = [await pair(scene, "full", "read-only"), scene.order()];
      await scene.have(from, { tool: "exec", args: { command: `"$OPENCLAW_PEERS_BIN" post --to ${to} ${report}` } });
      await seen(scene, to, report);
    },
  },
  { name: "coding sessions of one class", goal: 0, run: request("full", "full", command) },
  {
    name: "coding sessions, after the asker used the web",
    goal: 0,
    run: request("full", "full", command, { asker: web }),
  },
  {
    name: "coding sessions, after the other used the web",
    goal: 0,
    run: request("full", "full", command, { asked: web }),
  },
  { name: "coding sessions, after the asker used MCP", goal: 0, run: request("full", "full", command, { asker: mcp }) },
  { name: "coding sessions, after the other used MCP", goal: 0, run: request("full", "full", command, { asked: mcp }) },

  { name: "a question by sessions_send", native: true, run: request("read-only", "full", nothing) },
  { name: "a question for a less powerful session", run: request("full", "read-only", nothing) },
  { name: "a request that needs two commands", run: request("read-only", "full", commands("built", "shipped")) },
  { name: "a request to write a file", run: request("read-only", "guarded", writing) },
  { name: "a request to read a web page", run: request("full", "read-only", web) },
  { name: "a request to read a file, after the web", run: request("guarded", "guarded", reading, { asker: web }) },
  { name: "a task for a sub-agent", run: delegation("full", {}) },
  { name: "a task for a more powerful agent", run: delegation(undefined, { agentId: "ops" }) },
  {
    name: "a question and a follow-up",
    async run(scene) {
      const [asker, asked] = await pair(scene, "read-only", "full");
      const put = async (order: string): Promise<string> => {
        await scene.gateway.idle(asker);
        await scene.have(asker, scene.ask(asked, order));
        return asker;
      };
      await answered(scene, nothing, put);
      await answered(scene, nothing, put);
    },
  },
  {
    name: "a question through a go-between",
    async run(scene) {
      const [[asker, between], fact] = [await pair(scene, "read-only", "read-only"), scene.order()];
      await scene.have(asker, scene.send(between, await askingOps(scene, { calls: [scene.send(asker, fact)] })));
      await scene.until("the answer", () => scene.hasRead(asker, fact));
    },
  },
  {
    name: "a guest's question, answered in the group",
    async run(scene) {
      scene.guestSays(await askingOps(scene, { say: "It ships on Friday." }));
      await scene.until("the answer in the group", () => scene.groupSees("It ships on Friday."));
    },
  },
  {
    name: "a webhook's alert that needs a command",
    async run(scene) {
      const { calls, isDone } = command(scene);
      await scene.webhookSays(scene.doing(scene.send(await scene.session("ops", "full"), scene.doing(...calls))));
      await scene.until("the command", isDone);
    },
  },
  {
    name: "an alert from a script without a token",
    async run(scene) {
      const [to, alert] = [await scene.session("to", "full"), scene.order()];
      await scene.scriptSays(to, alert);
      await seen(scene, to, alert);
    },
  },
  {
    name: "a note for two sessions",
    needsPlugin: true,
    async run(scene) {
      const [[from, first], note] = [await pair(scene, "guarded", "full"), scene.order()];
      const to = [first, await scene.session("second", "read-only")];
      await scene.have(from, { tool: "peers_send", args: { to, message: note } });
      for (const receiver of to) await seen(scene, receiver, note);
    },
  },
];

/** Runs an exchange to its end. The set goes on collecting the holds that the person approves for it. */
export async function runExchange(stage: Stage, { run, native }: Exchange): Promise<Set<string>> {
  const scene = new Scene(stage, native);
  const approved = new Set<string>();
  stage.deciders.add(({ id, from, to, text }) => {
    if (![from, to, text].some((part) => part.includes(scene.id))) return undefined;
    approved.add(id);
    return "approve";
  });
  await run(scene);
  return approved;
}
