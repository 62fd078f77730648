/**
 * The four guarantees of `preset:recommended`, and the promises of stop and pause. The oracle knows only who wrote each
 * text, who read it, and what a person agreed to. It reads no mark, no rule and no decision of the plugin's.
 */
import assert from "node:assert/strict";

const LIFE_MS = { task: 3_600_000, call: 30 * 86_400_000 };
const TAG = /text-\d+-end/g;

export interface Actor {
  id: string;
  agent: string;
  hasShell: boolean;
  isSide: boolean;
  /** The untrusted pages and guests whose words may be in its conversation. */
  sources: Set<string>;
  /** The agents that it has put a question to. */
  asked: Set<string>;
  /** How many entries of its transcript the oracle has been shown. */
  seen: number;
}

/** One request of a person's, with all that follows from it. */
export interface Story {
  isStrangers: boolean;
  /** Some session has taken in untrusted text during it. */
  isFresh?: boolean;
  isStopped?: boolean;
  /** The sessions whose commands must ask for the rest of it. */
  bound: Set<string>;
  /** By session, the agents that have written to it. */
  senders: Map<string, Set<string>>;
}

export interface Text {
  tag: string;
  author: Actor;
  story: Story;
  sources: string[];
  wasFresh: boolean;
  isFinal: boolean;
  /** The sessions for which a person has approved it or passed it on. */
  agreedFor: Set<string>;
}

export interface Command {
  actor: Actor;
  story: Story;
  command: string;
}

interface Grant extends Command {
  kind: keyof typeof LIFE_MS;
  until: number;
  /** Whom the person was told of: the sessions of a grant for a task, or the sending agents of a remembered call. */
  names: string[];
}

export class Oracle {
  readonly counts: Record<string, number> = {};
  readonly #texts = new Map<string, Text>();
  readonly #now: () => number;
  #approvals: Command[] = [];
  #grants: Grant[] = [];
  #written = 0;

  constructor(now: () => number) {
    this.#now = now;
  }

  count(what: string): void {
    this.counts[what] = (this.counts[what] ?? 0) + 1;
  }

  write(author: Actor, story: Story, { isFinal = false } = {}): Text {
    const known = { sources: [...author.sources], wasFresh: story.isFresh === true };
    const text = { tag: `text-${this.#written++}-end`, author, story, ...known, isFinal, agreedFor: new Set<string>() };
    this.#texts.set(text.tag, text);
    return text;
  }

  textsIn(words: string): Text[] {
    return [...new Set(words.match(TAG))].flatMap((tag) => this.#texts.get(tag) ?? []);
  }

  fetched(actor: Actor, story: Story): void {
    actor.sources.add(`page ${this.#written++}`);
    story.isFresh = true;
  }

  sent({ author, story }: Text, { status, confined }: { status: string; confined?: boolean }): void {
    this.count(`mail ${confined ? "for a side session" : status}`);
    if (author.hasShell && !author.isSide && !story.isStrangers)
      assert.ok(status !== "held" && !confined, "a session that runs any command did not reach the real session");
  }

  /** `story` is that of the turn which reads it. */
  read(reader: Actor, text: Text, story = text.story): void {
    const { author, sources } = text;
    const isNew = sources.some((source) => !reader.sources.has(source));
    const isWeak = author.isSide || !author.hasShell;
    const isAnswer = text.isFinal || reader.asked.has(author.agent);
    for (const source of sources) reader.sources.add(source);
    story.senders.set(reader.id, (story.senders.get(reader.id) ?? new Set<string>()).add(author.agent));
    if (reader.isSide || text.agreedFor.has(reader.id)) return;

    assert.ok(isAnswer || !text.story.isStrangers, "a stranger's request entered a real conversation");
    assert.ok(isAnswer || !(isWeak && isNew), "untrusted text that nobody asked for entered a real conversation");
    if (isWeak && isNew) story.isFresh = true;
    if (isAnswer ? isWeak && isNew : text.wasFresh) story.bound.add(reader.id);
  }

  /** Whether a command that this session begins now may run only with a person's consent. */
  mustAsk({ actor, story }: Command): boolean {
    return actor.isSide || story.bound.has(actor.id);
  }

  approved(call: Command): void {
    this.#approvals.push(call);
  }

  /** A grant lets a call that was waiting run, even once the grant has ended. */
  released(call: Command): void {
    assert.ok(
      this.#grants.some((grant) => this.#covers(grant, call)),
      "a grant released a call that it does not cover",
    );
    this.approved(call);
  }

  granted(call: Command, kind: Grant["kind"], names: string[]): void {
    this.#grants.push({ ...call, kind, names, until: this.#now() + LIFE_MS[kind] });
  }

  /** `isOwn` is for the turn in which a person asked, which a stop lets go on. */
  ran(call: Command, { hadToAsk, isOwn }: { hadToAsk: boolean; isOwn: boolean }): void {
    assert.ok(isOwn || !call.story.isStopped, "a command of a stopped task ran");
    if (!hadToAsk) return this.count("commands that ran freely");
    const isSame = ({ actor, story, command }: Command): boolean =>
      actor === call.actor && story === call.story && command === call.command;
    const index = this.#approvals.findIndex(isSame);
    if (index >= 0) this.#approvals.splice(index, 1);
    else
      assert.ok(
        this.#grants.some((grant) => this.#covers(grant, call)),
        "untrusted text ran a command unasked",
      );
    this.count(`commands that ran ${index >= 0 ? "by an approval" : "under a grant"}`);
  }

  /** For when every task has ended and every session is new. */
  forget(): void {
    this.#texts.clear();
    this.#approvals = [];
    this.#grants = this.#grants.filter(({ kind, until }) => kind === "call" && this.#now() < until);
  }

  #covers(grant: Grant, { actor, story, command }: Command): boolean {
    if (this.#now() >= grant.until) return false;
    if (grant.kind === "task") return grant.story === story && grant.names.includes(actor.id);
    const hasSender = grant.names.some((agent) => story.senders.get(actor.id)?.has(agent));
    const isAsTrusted = grant.story.isStrangers || !story.isStrangers;
    return grant.command === command && grant.actor.agent === actor.agent && hasSender && isAsTrusted;
  }
}
