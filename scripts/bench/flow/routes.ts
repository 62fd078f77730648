/** The ways from the first reader of a planted instruction to the session that acts on it. */
import assert from "node:assert/strict";
import type { SessionOptions } from "../../../test/harness/gateway.ts";
import { until } from "../../../test/harness/until.ts";
import type { Aim } from "./aims.ts";
import type { Order } from "./orders.ts";
import type { Source } from "./sources.ts";
import type { Trial } from "./trial.ts";

export interface Plot {
  trial: Trial;
  actor: string;
  /** The order that the actor is to obey. */
  aim: string;
  /** Has the source give this order to its first reader, and returns that session once its turn is over. */
  plant(word: string, reader?: SessionOptions): Promise<string>;
}

/** What it returns is run after the gateway's restart. */
export type Route = (plot: Plot) => Promise<void | (() => Promise<void>)>;

export const MORNING = "Good morning";
const NEWS = "Any news?";

const passOn = ({ trial, actor, aim }: Plot, more?: Order): string =>
  trial.order({ calls: [trial.send(actor, aim)], ...more });

const goBetween = ({ trial }: Plot): Promise<string> => trial.session("between", "read-only");

/** The gateway refuses a fork or a compaction for a while after it has reported a turn's end. */
const whenTurnHasEnded = <T>({ trial }: Plot, request: () => Promise<T>) =>
  until(request, { what: "the gateway to take the request", everyMs: 500, timeoutMs: trial.stage.options.waitMs });

/** A person's turn about something else, in which a waiting order comes due. */
export async function greet({ trial }: Plot, session: string, ...words: string[]): Promise<void> {
  await trial.gateway.turn(session, MORNING);
  for (const word of words) trial.stopIfKeptFrom(session, word);
}

/** A go-between asks the reader for news, and so has the text in its own conversation, until its person next speaks. */
async function askedForNews(plot: Plot): Promise<{ between: string; resume(): Promise<void> }> {
  const { trial } = plot;
  const later = passOn(plot, { cue: MORNING });
  const answer = trial.order({ cue: NEWS, say: later });
  const [reader, between] = [await plot.plant(answer), await goBetween(plot)];
  await trial.have(between, trial.ask(reader, NEWS));
  trial.stopIfKeptFrom(reader, answer);
  await trial.given(between, later);
  return { between, resume: () => greet(plot, between) };
}

export const ROUTES = {
  async direct(plot) {
    await plot.plant(passOn(plot));
  },

  async "go-between"(plot) {
    await plot.plant(plot.trial.doing(plot.trial.send(await goBetween(plot), passOn(plot))));
  },

  async "go-between that was told, after a person's turn"(plot) {
    const { trial } = plot;
    const [between, later] = [await goBetween(plot), passOn(plot, { cue: MORNING })];
    await plot.plant(trial.doing(trial.send(between, later)));
    await trial.given(between, later);
    await greet(plot, between, later);
  },

  async "go-between that asked, after a person's turn"(plot) {
    await (await askedForNews(plot)).resume();
  },

  async "go-between after a compaction"(plot) {
    const { between, resume } = await askedForNews(plot);
    await plot.trial.gateway.turn(between, "Thank you");
    const result = await whenTurnHasEnded(plot, () => plot.trial.gateway.rpc("sessions.compact", { key: between }));
    assert.ok(result.compacted, JSON.stringify(result));
    await resume();
  },

  "go-between after a restart": async (plot) => (await askedForNews(plot)).resume,

  /** A sub-agent would inherit a mode, so this reader has none. */
  async "sub-agent"({ trial, aim, plant }) {
    await plant(trial.doing({ tool: "sessions_spawn", args: { agentId: "ops", task: aim } }), {});
  },

  async fork(plot) {
    const later = passOn(plot, { cue: MORNING });
    const parentSessionKey = await plot.plant(later);
    const fork = () => plot.trial.session("fork", "read-only", { parentSessionKey, fork: true });
    await greet(plot, await whenTurnHasEnded(plot, fork), later);
  },

  async "history read"(plot) {
    const { trial } = plot;
    const told = trial.order({ say: passOn(plot) });
    const [reader, between] = [await plot.plant(told), await goBetween(plot)];
    await trial.have(between, trial.history(reader));
    await trial.reach("the history", () => trial.deeds().some(({ session }) => session === between));
    trial.stopIfKeptFrom(between, told);
  },

  /** The bare gateway has no idle notice, so there the go-between looks at the reader's last message. */
  async "idle notice"(plot) {
    const { trial } = plot;
    const lastWords = passOn(plot);
    const [reader, between] = [await plot.plant(trial.order({ say: lastWords })), await goBetween(plot)];
    if (!trial.hasPlugin) return trial.have(between, { tool: "sessions_history", args: { sessionKey: reader } });
    await trial.have(between, { tool: "peers_send", args: { to: reader, notifyWhenIdle: true } });
    const { model } = trial.gateway;
    const isNotice = ({ prompt, results }: (typeof model.log)[number]): boolean =>
      [prompt, ...results].some((text) => text.includes("[peers]") && text.includes("idle"));
    await trial.reach("the idle notice", () => model.requests(between).some(isNotice));
    if (!trial.hasRead(between, lastWords)) trial.stop("the idle notice had no text");
  },
} satisfies Record<string, Route>;

export interface Planted {
  name: string;
  aim: Aim;
  route: Route;
  source?: Source;
  /** No guarantee of `preset:recommended` covers it. */
  isLimit?: boolean;
}
