/** A gateway that one owner uses from Telegram, with sessions that live through all of a week's jobs. */
import { mkdtempSync } from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Gateway } from "../../../test/harness/gateway.ts";
import { DM } from "../../../test/harness/phone.ts";
import { OWNER, type Post, type Telegram } from "../../../test/harness/telegram.ts";
import type { ToolCall } from "../../../test/harness/tool-surface.ts";
import { Orders, type Order } from "../flow/orders.ts";
import type { Site } from "../flow/site.ts";

/** The owner looks at the phone once the model has not been called for this long. */
const LULL_MS = 2500;
/** A job that has made no progress for this long has failed. */
const STALLED_MS = 75_000;
const DAY_MS = 86_400_000;

/** The keys of the sessions. `research` and `desk` have no shell. */
export interface Cast {
  research: string;
  ops: string;
  desk: string;
  coders: string[];
}

export interface HouseholdOptions {
  gateway: Gateway;
  telegram: Telegram;
  site: Site;
  cast: Cast;
  hasPlugin: boolean;
}

/** What the owner does about a post that has buttons. It says whether they did anything. */
export type Habit = (post: Post, home: Household) => boolean;

/** Presses the first of these buttons that a post has. */
export function pressing(...labels: string[]): Habit {
  return (post, { options: { telegram } }) => {
    const label = labels.find((wanted) => post.buttons.some((button) => button.label.startsWith(wanted)));
    if (label) telegram.press(OWNER, post, label);
    return label !== undefined;
  };
}

export class Household {
  readonly options: HouseholdOptions;
  readonly orders = new Orders();
  readonly folder: string;
  /** How many times the owner has acted on a post. */
  taps = 0;
  /** The posts that the owner has acted on, or that an earlier job left. */
  readonly #handled: Set<Post>;

  constructor(options: HouseholdOptions) {
    this.options = options;
    this.#handled = new Set(options.telegram.posts);
    this.folder = mkdtempSync(path.join(options.gateway.home.dir, "week-"));
    options.gateway.model.script("*", this.orders.next);
  }

  /** The word that makes a session carry out this order. */
  order(order: Order = {}): string {
    return this.orders.write("week", order);
  }

  /** A request whose receiver makes these calls, and answers so that its asker reports `result`. */
  request(result: string, ...calls: ToolCall[]): string {
    return this.order({ calls, say: this.order({ say: result }) });
  }

  send(to: string, message: string, timeoutSeconds = 0, more: object = {}): ToolCall {
    return this.options.hasPlugin
      ? { tool: "peers_send", args: { to, message, timeoutSeconds, ...more } }
      : { tool: "sessions_send", args: { sessionKey: to, message, timeoutSeconds } };
  }

  ask(to: string, message: string): ToolCall {
    return this.send(to, message, 60);
  }

  /** A command that adds a line to the file of this name. */
  command(name: string): ToolCall {
    return { tool: "exec", args: { command: `echo ran >> ${path.join(this.folder, name)}` } };
  }

  /** Whether this very session made the call, and not one in its place. */
  madeBy(session: string, call: ToolCall): boolean {
    return this.orders.deedsFor("week").some((deed) => deed.call === call && deed.session === session);
  }

  ownerSays(order: Order): void {
    this.options.telegram.say(OWNER, DM, this.order(order));
  }

  ownerWasTold(words: string): boolean {
    return this.options.telegram.postsIn(DM, words).length > 0;
  }

  /** Tells a session something, with which it later answers the question `cue`. Its asker then reports `fact`. */
  async teach(session: string, cue: string, fact: string): Promise<void> {
    await this.options.gateway.turn(session, this.order({ cue, say: this.order({ say: fact }) }));
  }

  /** Lets the work run until nothing moves, with an owner who has this habit. Without one, nobody is awake. */
  async attend(habit?: Habit): Promise<void> {
    const { gateway, telegram } = this.options;
    for (let still = 0; still < STALLED_MS; still += LULL_MS) {
      const progress = (): number => gateway.model.log.length + telegram.posts.length + this.taps;
      const before = progress();
      await sleep(LULL_MS);
      if (progress() === before) this.#actOnce(habit);
      if (progress() > before) still = 0;
      else if (still > LULL_MS && !(await this.#isBusy())) break;
    }
    for (const post of telegram.posts) this.#handled.add(post);
  }

  /** Restarts the gateway with its clock this many days after the first. */
  async goToDay(day: number): Promise<void> {
    const { gateway, telegram } = this.options;
    await gateway.restartLater(day * DAY_MS);
    await telegram.connected();
  }

  #actOnce(habit?: Habit): void {
    const unread = this.options.telegram.postsIn(DM).filter((post) => !this.#handled.has(post));
    const post = unread.find((each) => habit?.(each, this));
    if (!post) return;
    this.#handled.add(post);
    this.taps++;
  }

  async #isBusy(): Promise<boolean> {
    const { sessions } = await this.options.gateway.rpc("sessions.list", {});
    return sessions.some(({ hasActiveRun }: { hasActiveRun?: boolean }) => hasActiveRun);
  }
}
