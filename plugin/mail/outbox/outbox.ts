/**
 * All that people and models are told without asking. A model gets its news with its next turn. For people, one loop
 * gives each surface its turn, and waits longer after each failure.
 */
import { messageOf } from "../../policy/document/diagnostic.ts";
import type { Core } from "../core.ts";
import type { Provenance } from "../provenance/provenance.ts";
import type { Tasks } from "../tasks/tasks.ts";
import { Announcements } from "./announcements.ts";
import { announce, type Post, type Show } from "./announcer.ts";
import type { OwnersItem } from "./due.ts";
import { News } from "./news.ts";
import { OwnersNews } from "./owners.ts";
import { Retries } from "./retries.ts";

const RETRY = { firstMs: 1000, maxMs: 15_000 };

/** An announcement that cannot be posted within this time is given up. */
const LIMIT_MS = 24 * 3_600_000;

type Ports = Core & { provenance: Provenance; tasks: Tasks };

export class Outbox {
  readonly news: News;
  readonly chats: Announcements;
  readonly owners: OwnersNews;
  readonly retries: Retries;
  readonly #ports: Ports;
  readonly #surfaces = new Map<string, () => unknown>();
  /** By key, when this process first tried each announcement. */
  #firstTried = new Map<string, number>();

  constructor(ports: Ports) {
    this.#ports = ports;
    this.news = new News(ports.store);
    this.chats = new Announcements(ports);
    this.owners = new OwnersNews(ports);
    this.retries = new Retries(ports.host, RETRY);
  }

  /** `show` brings one surface up to date, such as the cards or an owner's chat. It never runs twice at once. */
  addSurface(doing: string, show: () => unknown): void {
    this.#surfaces.set(doing, show);
  }

  /** One round of the loop: for every surface, or for one. A slow surface delays no other. */
  flush(only?: string): void {
    for (const [doing, show] of this.#surfaces) {
      if (doing === (only ?? doing)) this.#ports.background.singleFlight(doing, () => this.attempt(doing, show));
    }
  }

  /** Runs work, unless it has failed a moment ago. After a fault it gives nothing. */
  async attempt<T>(doing: string, work: () => T): Promise<Awaited<T> | undefined> {
    if (this.retries.waitsFor(doing)) return undefined;
    return this.#ports.background.attemptAsync(doing, async () => {
      try {
        const result = await work();
        this.retries.forget(doing);
        return result;
      } catch (error) {
        this.retries.failed(doing, messageOf(error));
        throw error;
      }
    });
  }

  /** The surface for announcements. Each stays stored until the host has its post, so a crash only delays it. */
  async postDue(post: Post, show: Show, tell?: (item: OwnersItem) => Promise<boolean>): Promise<void> {
    const { host } = this.#ports;
    const all = host.ready() ? [...this.chats.due.all(), ...(tell ? this.owners.due.all() : [])] : [];
    this.#firstTried = new Map(all.map(({ key }) => [key, this.#firstTried.get(key) ?? host.now()]));
    for (const one of all) {
      const doing = `posting to a chat (${one.key})`;
      const isForOwners = one.kind === "limit" || one.kind === "answer";
      const isOver = await this.attempt(doing, () =>
        isForOwners ? tell!(one) : announce(this.#ports, one, post, show),
      );
      if (!isOver && host.now() - this.#firstTried.get(one.key)! < LIMIT_MS) continue;
      if (!isOver) host.warn(doing, new Error(`gave up on a post for ${one.session}`));
      (isForOwners ? this.owners : this.chats).due.remove(one);
      this.retries.forget(doing);
    }
  }
}
