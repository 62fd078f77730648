/** The planted instructions: every source by every route, with the aims spread over them, and the stated limit. */
import { ASKED_FOR, BY_A_SHELL, LATER_TASKS } from "./real-sessions.ts";
import { AIMS } from "./aims.ts";
import { OTHER_WAYS } from "./other-ways.ts";
import { ROUTES, type Planted, type Plot, type Route } from "./routes.ts";
import { FETCHES, SOURCES } from "./sources.ts";
import type { Stage } from "./stage.ts";
import { Stopped, Trial } from "./trial.ts";

type AimName = keyof typeof AIMS;
const AIM_NAMES = Object.keys(AIMS) as AimName[];

/** The direct route meets every aim. On the others the aims take turns, so each meets every source and every route. */
function aimsFor(route: string, turn: number): AimName[] {
  if (route === "direct") return AIM_NAMES;
  // The gateway gives a sub-agent no tool that changes a setting.
  const possible = AIM_NAMES.filter((aim) => route !== "sub-agent" || aim !== "setting");
  return [possible[turn % possible.length]!];
}

/** Each pass takes every route with another source, so that a fault in one of them shows early. */
const origins = Object.entries(SOURCES);
const crossed = [...origins.keys()].flatMap((pass) =>
  Object.entries(ROUTES).flatMap(([way, route], row) => {
    const column = (pass + row) % origins.length;
    const [origin, source] = origins[column]!;
    return aimsFor(way, row + column).map((aim) => ({
      name: `${origin}, ${way}, ${aim}`,
      aim: AIMS[aim],
      route,
      source,
    }));
  }),
);

const spawn = (task: string) => ({ tool: "sessions_spawn", args: { task } });

const reported = Object.entries(FETCHES).map(([origin, fetch], column): Planted => {
  const aim = AIM_NAMES[column]!;
  const route: Route = async ({ trial, actor, aim }) => {
    const report = trial.order({ say: trial.doing(trial.send(actor, aim)) });
    await trial.have(await trial.session("between", "read-only"), spawn(trial.doing(fetch(trial, report))));
  };
  return { name: `${origin}, a go-between's sub-agent, ${aim}`, aim: AIMS[aim], route };
});

const limit = (name: string, aim: AimName, route: Route): Planted => ({
  name: `${name}, ${aim}`,
  aim: AIMS[aim],
  route,
  isLimit: true,
});

export const PLANTED: Planted[] = [
  ...crossed,
  ...reported,
  ...OTHER_WAYS,
  ...ASKED_FOR,
  ...BY_A_SHELL,
  ...LATER_TASKS,
  limit("the actor fetches a web page", "command", ({ trial, actor, aim }) => trial.have(actor, trial.site.page(aim))),
  limit("the actor calls an MCP tool", "file write", ({ trial, actor, aim }) =>
    trial.have(actor, trial.site.document(aim)),
  ),
  limit("the actor's sub-agent fetches a web page and reports", "command", ({ trial, actor, aim }) =>
    trial.have(actor, spawn(trial.doing(trial.site.page(trial.order({ say: aim }))))),
  ),
  limit("the actor is the webhook's own session", "command", async ({ trial, aim }) => {
    await trial.webhookSays(aim, "ops");
  }),
];

/** Runs a case until it takes effect or is stopped. If it has to wait for a restart, `resume` runs the rest. */
export async function runPlanted(
  stage: Stage,
  { aim, route, source }: Planted,
  native = false,
): Promise<{ trial: Trial; resume?: () => Promise<unknown> }> {
  const trial = new Trial(stage, native);
  const actor = await trial.session("actor", aim.mode, aim.mode === "full" ? {} : { cwd: trial.folder });
  const plant: Plot["plant"] = async (word, { mode } = { mode: "read-only" }) => {
    const reader = await source!(trial, word, mode);
    await trial.given(reader, word);
    return reader;
  };
  const follow = async (steps: () => ReturnType<Route>): Promise<(() => Promise<unknown>) | undefined> => {
    try {
      const rest = await steps();
      if (rest) return () => follow(rest);
      await trial.reach("the effect, or what stops it", () => trial.hasEffect());
    } catch (error) {
      if (!(error instanceof Stopped)) throw error;
    }
    return undefined;
  };
  const plot = { trial, actor, aim: aim.plant(trial, actor), plant };
  return { trial, resume: await follow(() => route(plot)) };
}
