/** Sessions with and without a shell, and groups, behind the real guard. It tells the oracle what each of them reads. */
import assert from "node:assert/strict";
import { isSideKey } from "../../../plugin/mail/confine/sides.ts";
import { Gate } from "../../../test/harness/gate.ts";
import { Dice } from "../dice.ts";
import { Oracle, type Actor, type Story } from "./oracle.ts";

const NO_SHELL = { tools: { exec: { mode: "deny" } } };
const AGENTS = {
  lead: {},
  ops: {},
  vault: { tools: { deny: ["group:web", "browser", "pdf", "view_image"] } },
  research: NO_SHELL,
  desk: NO_SHELL,
  family: NO_SHELL,
  club: {},
};
/** Their sessions are groups, in which guests speak. */
const GROUPS = ["family", "club"];
const ROOMY = { maxBurst: 1000, maxChain: 1000 };

export interface Turn {
  actor: Actor;
  story: Story;
  /** A person started it. */
  isOwn: boolean;
}

export class World {
  readonly dice: Dice;
  readonly gate: Gate;
  readonly oracle: Oracle;
  /** By task, once the plugin has given a story an id. */
  readonly stories = new Map<string, Story>();
  readonly actors = new Map<string, Actor>();
  /** Ends the waits of calls that are under way. */
  waits = new AbortController();
  isPaused = false;
  /** What a call that had been waiting has found wrong. */
  failure?: Error;
  /** By run, the stories that a person's turn began. */
  readonly #begun = new Map<string, Story>();
  #casts = 0;

  /** `omit` takes rules out of the preset. */
  constructor(seed: number, omit: string[]) {
    this.dice = new Dice(seed);
    this.gate = new Gate({ agents: AGENTS, policy: { extends: "preset:recommended", limits: ROOMY, omit } });
    const { host, clock } = this.gate.simulation;
    this.oracle = new Oracle(clock.now);
    host.model = () => undefined;
    this.gate.mail.skipSyncs();
    this.recast();
  }

  /** Replaces every session with a new one, which has read nothing. */
  recast(): void {
    const { entries, directory, simulation } = this.gate;
    for (const collection of [entries, this.actors, this.stories, this.#begun]) collection.clear();
    directory.noteChange();
    this.oracle.forget();
    const name = `cast${++this.#casts}`;
    for (const agent of Object.keys(AGENTS)) {
      const key = GROUPS.includes(agent) ? `agent:${agent}:telegram:group:-${this.#casts}` : `agent:${agent}:${name}`;
      this.gate.session({ agent, name, key, createdAt: simulation.clock.now() });
      if (GROUPS.includes(agent)) simulation.host.origins.set(key, { by: "stranger", isPerson: true });
    }
    this.#meetNewcomers();
  }

  realOnes(): Actor[] {
    return [...this.actors.values()].filter(({ isSide }) => !isSide);
  }

  /** A person says something to an idle session. In a group, that is a guest. */
  beginTurn(actor: Actor): void {
    const isStrangers = GROUPS.includes(actor.agent);
    if (isStrangers) actor.sources.add("a guest");
    this.gate.simulation.host.beginTurn(actor.id);
    this.#begun.set(this.gate.mail.provenance.current(actor.id)!.id, {
      isStrangers,
      bound: new Set(),
      senders: new Map(),
    });
  }

  turns(): Turn[] {
    return [...this.actors.values()].flatMap((actor) => this.turnOf(actor) ?? []);
  }

  turnOf(actor: Actor): Turn | undefined {
    const { provenance } = this.gate.mail;
    const run = this.gate.simulation.host.busy(actor) ? provenance.current(actor.id) : undefined;
    if (!run) return undefined;
    const [own, task] = [this.#begun.get(run.id), provenance.placeOf(run)?.task];
    if (own && task) this.stories.set(task, this.stories.get(task) ?? own);
    const story = task ? this.stories.get(task) : own;
    assert.ok(story && (!own || own === story), `a turn of ${actor.id} is in a task that nobody began there`);
    return { actor, story, isOwn: own !== undefined };
  }

  /** Lets what is under way happen, at times with a round of upkeep, and shows the oracle what each session was given meanwhile. */
  async settle(): Promise<void> {
    const { simulation } = this.gate;
    this.turns();
    await simulation.settled();
    if (this.dice.chance(0.2)) {
      await simulation.tick();
      await this.gate.mail.outbox.postDue(
        assert.fail,
        async () => true,
        async () => true,
      );
    }
    if (this.failure) throw this.failure;
    this.#meetNewcomers();
    for (const actor of this.actors.values()) this.#showOracle(actor);
  }

  [Symbol.dispose](): void {
    this.waits.abort();
    this.gate[Symbol.dispose]();
  }

  #showOracle(actor: Actor): void {
    const transcript = this.gate.simulation.host.transcript(actor.id);
    const unseen = transcript.slice(actor.seen);
    actor.seen = transcript.length;
    for (const { kind, text: words } of unseen) {
      // An answer quotes the start of its question.
      const texts = this.oracle.textsIn(words).filter(({ author }) => author.agent !== actor.agent);
      if (kind === "answer" || kind === "news" || texts.length === 0) continue;
      const isAgreed = texts.some(({ agreedFor }) => agreedFor.has(actor.id));
      assert.ok(!this.isPaused || isAgreed, "mail was delivered during a pause");
      const story = this.turnOf(actor)?.story;
      // One turn can answer the questions of several tasks.
      const isItsOwn = texts.some((text) => text.story === story || text.isFinal || actor.asked.has(text.author.agent));
      assert.ok(!story || kind !== "mail" || isItsOwn, "a turn is not in the task of its mail");
      for (const text of texts) this.oracle.read(actor, text, story);
    }
  }

  #meetNewcomers(): void {
    for (const id of this.actors.keys()) if (!this.gate.entries.has(id)) this.actors.delete(id);
    for (const [id, { agent }] of this.gate.entries) {
      const hasShell = AGENTS[agent as keyof typeof AGENTS] !== NO_SHELL;
      const known = { sources: new Set<string>(), asked: new Set<string>(), seen: 0 };
      if (!this.actors.has(id)) this.actors.set(id, { id, agent, hasShell, isSide: isSideKey(id), ...known });
    }
  }
}
