/** Mail from sessions and from a script, sent as fast as a real gateway takes it, while it is killed again and again. */
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { postTo } from "../../../plugin/socket/client.ts";
import { defaultSocket, placesFor } from "../../../plugin/socket/place.ts";
import type { Gateway, Session } from "../../../test/harness/gateway.ts";
import type { Dice } from "../dice.ts";

const SENDS_IN_A_TURN = 5;
const TURNS_AT_ONCE = 2;
const SHARE_FROM_SESSIONS = 0.5;

/** A kill can cut short the sends of the turns that run or were resumed, and one post. */
export const SENDS_A_KILL_CUTS = 2 * TURNS_AT_ONCE + 1;

export interface Plan {
  dice: Dice;
  sessions: Session[];
  messages: number;
  kills: number;
}

export class Flood {
  /** By message id, each receipt that reached its sender. A kill loses some. */
  readonly receipts = new Map<string, { status: string; text: string }>();
  /** How long a bystander's turns took, in milliseconds. */
  readonly turnTimes: number[] = [];
  /** When each kill came, by the clock. */
  readonly kills: number[] = [];
  /** How many turns the gateway refused to start because it was just resuming that session. */
  clashes = 0;
  readonly #gateway: Gateway;
  readonly #plan: Plan;
  #up: Promise<unknown> = Promise.resolve();
  #written = 0;
  #bySessions = 0;
  #failure?: Error;

  constructor(gateway: Gateway, plan: Plan) {
    this.#gateway = gateway;
    this.#plan = plan;
  }

  async run(bystander: Session): Promise<void> {
    const parts = [
      this.#killNowAndThen(),
      ...Array.from({ length: TURNS_AT_ONCE }, () => this.#repeat(() => this.#sendFromSession(), 0)),
      this.#repeat(() => this.#post(), 100),
      this.#repeat(() => approveAll(this.#gateway), 3000),
      this.#repeat(async () => void this.turnTimes.push(await timeTurn(this.#gateway, bystander)), 3000),
    ];
    // Every part ends before a failure is thrown, or a kill under way would start a gateway that nobody stops.
    await Promise.all(parts.map((part) => part.catch((error: Error) => (this.#failure ??= error))));
    if (this.#failure) throw this.#failure;
  }

  get #over(): boolean {
    return this.#written >= this.#plan.messages || this.#failure !== undefined;
  }

  /** Only a kill excuses a failure, or the gateway's resuming of a turn after one. */
  async #repeat(work: () => Promise<void>, pauseMs: number): Promise<void> {
    while (!this.#over) {
      const up = this.#up;
      await up;
      await work().catch((error: Error) => {
        if (up !== this.#up) return;
        const clashed = /^.*SESSION_WORK_START_CHANGED/.test(error.message);
        if (!clashed || ++this.clashes > this.kills.length) throw error;
      });
      await sleep(pauseMs);
    }
  }

  async #killNowAndThen(): Promise<void> {
    const { dice, kills, messages } = this.#plan;
    const moments = Array.from({ length: kills }, () => ({ after: dice.below(messages), ms: dice.below(1000) }));
    for (const { after, ms } of moments.sort((a, b) => a.after - b.after)) {
      while (this.#written < after && !this.#failure) await sleep(20);
      if (this.#failure) return;
      await sleep(ms);
      await (this.#up = this.#killAndRestart());
      console.log(`  SIGKILL ${this.kills.length} of ${kills}, after ${this.#written} messages`);
    }
  }

  async #killAndRestart(): Promise<void> {
    await this.#gateway.kill();
    this.kills.push(Date.now());
    await this.#gateway.restart();
    await this.#gateway.until(() => this.#postLine("", ""), { what: "the inbox to listen" });
  }

  /** A turn that the gateway resumes after a kill goes on with new texts, so no text is ever sent twice. */
  async #sendFromSession(): Promise<void> {
    const { dice, sessions } = this.#plan;
    const from = dice.pick(sessions);
    let [left, text] = [SENDS_IN_A_TURN, ""];
    const prompt = this.#gateway.model.task(({ results }) => {
      const receipt = results.at(-1)?.split("\n")[0];
      if (text && receipt?.startsWith('{"id"')) this.#keep(JSON.parse(receipt), text);
      text = "";
      if (left-- <= 0 || this.#over) return { say: "sent" };
      this.#bySessions++;
      const to = dice.pick(sessions.filter((session) => session !== from));
      return { tool: "peers_send", args: { to: to.key, message: (text = this.#newText()) } };
    });
    await this.#gateway.turn(from, prompt);
  }

  /** The script would outrun the sessions, so it sends a burst whenever they have caught up. */
  async #post(): Promise<void> {
    const { dice, sessions } = this.#plan;
    while (!this.#over && this.#bySessions > this.#written * SHARE_FROM_SESSIONS) {
      const text = this.#newText();
      const answer = await this.#postLine(dice.pick(sessions).key, text);
      if (answer.type === "error") throw new Error(answer.error);
      this.#keep(answer, text);
    }
  }

  #postLine(to: string, text: string): ReturnType<typeof postTo> {
    return postTo(placesFor(defaultSocket(path.join(this.#gateway.home.stateDir, "peers")))[0]!, { to, text });
  }

  #newText(): string {
    return `flood ${++this.#written}.`;
  }

  #keep({ id, status }: { id: string; status: string }, text: string): void {
    if (!this.receipts.has(id)) this.receipts.set(id, { status, text });
  }
}

export async function approveAll(gateway: Gateway): Promise<void> {
  const { messages } = await gateway.rpc("peers.held");
  for (const { id } of messages) await gateway.rpc("peers.approve", { id });
}

export async function timeTurn(gateway: Gateway, session: Session): Promise<number> {
  const start = performance.now();
  await gateway.turn(session, "Are you there?");
  return performance.now() - start;
}
