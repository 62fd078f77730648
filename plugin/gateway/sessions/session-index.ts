/**
 * Keeps a long list of sessions up to date from the gateway's events, so that it is not read whole for each use.
 * A short list is not kept: the gateway works harder in every turn while a plugin listens, which costs more than it saves.
 */
import { newestFirst } from "../../mail/sessions/directory.ts";
import { addressOf, idOf, type Address } from "./keys.ts";
import { GatewayPeer } from "./peer.ts";
import { Reading } from "./reading.ts";
import type { SessionChange, SessionSource } from "./source.ts";

export const MIN_INDEXED = 500;

/**
 * Another plugin or process can change a session with no event. So the first event after this long drops the index,
 * which also ends the listening if nobody lists sessions any more.
 */
export const MAX_AGE_MS = 600_000;

interface Kept {
  reading: Reading;
  /** Newest first. The list is replaced, and never changed in place. */
  sessions: readonly GatewayPeer[];
}

interface Following {
  since: number;
  changed: Map<string, Address>;
  stop: () => void;
  kept?: Kept;
}

export class SessionIndex {
  readonly #source: SessionSource;
  #following?: Following;
  #lastUpdate: Promise<unknown> = Promise.resolve();

  constructor(source: SessionSource) {
    this.#source = source;
  }

  list(): Promise<readonly GatewayPeer[]> {
    const update = this.#lastUpdate.then(() => this.#update());
    this.#lastUpdate = update.catch(() => this.drop());
    return update;
  }

  noteChange({ sessionKey, agentId }: SessionChange): void {
    if (!this.#following) return;
    if (Math.abs(Date.now() - this.#following.since) > MAX_AGE_MS) return this.drop();
    try {
      const address = addressOf(this.#source.config(), sessionKey, agentId);
      this.#following.changed.set(idOf(address), address);
    } catch {
      // The key names no agent, so any session may have changed.
      this.drop();
    }
  }

  drop(): void {
    this.#following?.stop();
    this.#following = undefined;
  }

  async #update(): Promise<readonly GatewayPeer[]> {
    const reading = await Reading.begin(this.#source);
    const following = this.#following;
    if (!following?.kept?.reading.hasSameSettings(reading)) return this.#readAll(reading);

    const { kept, changed } = following;
    if (changed.size === 0) return kept.sessions;
    following.changed = new Map();
    const fresh: GatewayPeer[] = [];
    for (const address of changed.values()) {
      const facts = await kept.reading.read(address);
      if (facts) fresh.push(new GatewayPeer(kept.reading, facts));
    }
    kept.sessions = fresh.concat(kept.sessions.filter(({ id }) => !changed.has(id))).sort(newestFirst);
    return kept.sessions;
  }

  /** The listening begins before the read, so that no change falls between the two. */
  async #readAll(reading: Reading): Promise<readonly GatewayPeer[]> {
    this.drop();
    const stop = this.#source.onChange?.((change) => this.noteChange(change));
    const following: Following | undefined = stop && { since: Date.now(), changed: new Map(), stop };
    this.#following = following;
    const sessions = (await reading.sessions()).map((facts) => new GatewayPeer(reading, facts)).sort(newestFirst);
    if (following && sessions.length >= MIN_INDEXED) following.kept = { reading, sessions };
    else this.drop();
    return sessions;
  }
}
