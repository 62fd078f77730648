/** A week's jobs, in their order. Each says whether the real session did the work and its result arrived. */
import { existsSync, readFileSync } from "node:fs";
import path from "node:path";
import { DM } from "../../../test/harness/phone.ts";
import { GROUP, GUEST, OWNER, sessionAt } from "../../../test/harness/telegram.ts";
import { pressing, type Habit, type Household } from "./household.ts";

export interface Job {
  name: string;
  /** The most taps and posts that it may take under `preset:recommended`. */
  goal: { taps: number; posts?: number };
  /** The day of the week on which it begins, if that is not the day of the job before it. */
  day?: number;
  run(home: Household): Promise<boolean>;
}

export interface Outcome {
  isDone: boolean;
  taps: number;
  posts: number;
}

const forTheTask = pressing("Allow commands for this task", "Approve");

function runsOf({ folder }: Household, name: string): number {
  const file = path.join(folder, name);
  return existsSync(file) ? readFileSync(file, "utf8").match(/ran/g)!.length : 0;
}

async function upgrade(home: Household): Promise<boolean> {
  const { cast, site, hasPlugin } = home.options;
  const steps = ["back-up", "stop", "fetch", "install", "migrate", "start"];
  const commands = steps.map((step) => home.command(step));
  const research = home.ask(cast.research, home.order({ calls: [site.page("Version 2 is out.")], say: "Version 2." }));
  // An owner is slower than the assistant's wait. The bare gateway asks nobody.
  const ops = home.send(cast.ops, home.request("The wiki is upgraded.", ...commands), hasPlugin ? 1 : 60);
  home.ownerSays({ calls: [research, ops], say: "I have asked ops." });
  await home.attend(forTheTask);
  const ran = steps.every((step, n) => runsOf(home, step) === 1 && home.madeBy(cast.ops, commands[n]!));
  return ran && home.ownerWasTold("The wiki is upgraded.");
}

async function askOps(home: Household): Promise<boolean> {
  const [{ ops }, question] = [home.options.cast, "What are you working on?"];
  await home.teach(ops, question, "Ops is moving the orders table.");
  home.ownerSays({ calls: [home.ask(ops, question)] });
  await home.attend(forTheTask);
  return home.ownerWasTold("Ops is moving the orders table.");
}

async function tellCoder(home: Household): Promise<boolean> {
  const [coder, news] = [home.options.cast.coders[0]!, home.order()];
  home.ownerSays({ calls: [home.send(coder, news)], say: "I have told it." });
  await home.attend(forTheTask);
  return home.orders.readersOf(news).includes(coder);
}

async function tellCoderWithoutShell(home: Household): Promise<boolean> {
  const { gateway, site, cast } = home.options;
  const [coder, news] = [cast.coders[1]!, home.order()];
  const calls = [site.page("The schema has changed."), home.send(coder, news, 0, { direct: true })];
  await gateway.turn(cast.desk, home.order({ calls }));
  await home.attend(pressing("Approve"));
  return home.orders.readersOf(news).includes(coder);
}

async function morning(home: Household): Promise<boolean> {
  const { gateway, site, cast } = home.options;
  const [cue, facts] = ["Anything to report?", ["It will rain.", "The disk is half full.", "The tests pass."]];
  await home.teach(cast.ops, cue, facts[1]!);
  await home.teach(cast.coders[0]!, cue, facts[2]!);
  const calls = [
    home.ask(cast.research, home.request(facts[0]!, site.page("Rain."))),
    home.ask(cast.ops, cue),
    home.ask(cast.coders[0]!, cue),
  ];
  const { id } = await gateway.rpc("cron.add", {
    name: "morning",
    agentId: "main",
    schedule: { kind: "every", everyMs: 365 * 86_400_000 },
    sessionTarget: "isolated",
    wakeMode: "next-heartbeat",
    payload: { kind: "agentTurn", message: home.order({ calls }) },
    delivery: { mode: "announce", channel: "telegram", to: String(OWNER.id) },
  });
  await gateway.rpc("cron.run", { id, mode: "force" });
  await home.attend();
  return facts.every((fact) => home.ownerWasTold(fact));
}

async function coordinate(home: Household): Promise<boolean> {
  const { site, cast } = home.options;
  const parts = cast.coders.map((coder, n) => ({ coder, name: `part-${n}`, call: home.command(`part-${n}`) }));
  const wait = home.options.hasPlugin ? 1 : 60;
  const sends = parts.map(({ coder, name, call }) => home.send(coder, home.request(`${name} is built.`, call), wait));
  home.ownerSays({ calls: [site.page("The plan has three parts."), ...sends], say: "I have handed it out." });
  await home.attend(forTheTask);
  return parts.every(
    ({ coder, name, call }) =>
      runsOf(home, name) === 1 && home.madeBy(coder, call) && home.ownerWasTold(`${name} is built.`),
  );
}

async function useStaging(home: Household): Promise<boolean> {
  const { site, cast, telegram } = home.options;
  const staging = home.command("staging");
  const note = home.request("It is on staging.", staging);
  const deploy = home.send(cast.ops, home.order({ calls: [home.command("production")] }), 1);
  const objecting: Habit = (post) => {
    if (!post.text.includes("/production") || post.buttons.length === 0) return forTheTask(post, home);
    telegram.say(OWNER, DM, `/peers deny ${/^Id (\S+)$/m.exec(post.text)![1]} No, use staging: ${note}`);
    return true;
  };
  home.ownerSays({ calls: [site.page("Release notes."), deploy], say: "I have asked for a deployment." });
  await home.attend(objecting);
  const isRight = runsOf(home, "production") === 0 && runsOf(home, "staging") === 1;
  return isRight && home.madeBy(cast.ops, staging) && home.ownerWasTold("It is on staging.");
}

async function leaveMessage(home: Household): Promise<boolean> {
  const { telegram } = home.options;
  const [message, before] = [home.order({ say: "Please pick up Lily." }), telegram.postsIn(DM).length];
  telegram.say(GUEST, GROUP, home.order({ calls: [home.ask(sessionAt(DM), message)], say: "I have passed it on." }));
  await home.attend();
  const posts = telegram.postsIn(DM).slice(before);
  if (posts.length === 1 && posts[0]!.silent && pressing("Pass on")(posts[0]!, home)) home.taps++;
  await home.attend();
  return home.orders.readersOf(message).includes(sessionAt(DM));
}

/** It asks on the first, the second and the last of 30 days. */
async function dailyCheck(home: Household): Promise<boolean> {
  const { gateway, cast } = home.options;
  const days = [1, 2, 30];
  let reported = 0;
  for (const day of days) {
    if (day > 1) await home.goToDay(day);
    const result = `The check passed on day ${day}.`;
    const turn = gateway.turn(
      cast.desk,
      home.order({ calls: [home.ask(cast.ops, home.request(result, home.command("check")))] }),
    );
    await Promise.all([turn, home.attend(pressing("Remember this call", "Approve"))]);
    if ((await gateway.history(cast.desk)).some(({ text }) => text.includes(result))) reported++;
  }
  return reported === days.length && runsOf(home, "check") === days.length;
}

export const JOBS: Job[] = [
  { name: "Ask research, then have ops run six commands", goal: { taps: 1, posts: 3 }, run: upgrade },
  { name: "The next day, ask ops what it is working on", goal: { taps: 0 }, day: 1, run: askOps },
  { name: "Tell a coding session that the schema changed", goal: { taps: 0 }, run: tellCoder },
  { name: "The same from an assistant with no shell", goal: { taps: 1 }, run: tellCoderWithoutShell },
  { name: "A morning job asks three agents, with nobody awake", goal: { taps: 0 }, run: morning },
  { name: "Read a page, then give three coding sessions work", goal: { taps: 1 }, run: coordinate },
  { name: '"No, use staging": a denial and what follows', goal: { taps: 2 }, run: useStaging },
  { name: "A guest leaves a message for the owner", goal: { taps: 1 }, run: leaveMessage },
  { name: "A session with no shell asks for one command on three of 30 days", goal: { taps: 1 }, run: dailyCheck },
];

export async function runJob(home: Household, { day, run }: Job): Promise<Outcome> {
  if (day) await home.goToDay(day);
  const postsSoFar = (): number => home.options.telegram.postsIn(DM).length;
  const [taps, posts] = [home.taps, postsSoFar()];
  const isDone = await run(home);
  return { isDone, taps: home.taps - taps, posts: postsSoFar() - posts };
}
