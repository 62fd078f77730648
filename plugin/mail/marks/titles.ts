/** The titles that marked sessions have given to sessions and jobs. A session that has such a title goes by its key. */
import { ALL_MARKS } from "../../policy/session.ts";
import type { KeyValueTable } from "../../store/key-value-table.ts";
import type { Peer } from "../sessions/directory.ts";
import { fold, nameOf } from "../sessions/names.ts";
import { withStep, type Mark } from "./mark.ts";
import type { Ports } from "./ports.ts";

/** The host cuts long titles, so only their beginnings are compared. */
const COMPARED_CHARS = 40;
/** If the call that gives a title succeeds, the host has stored the title within this time. */
const NAMING_MS = 600_000;

interface Title {
  key: string;
  at: number;
  marks: Mark[];
}

export class MarkedTitles {
  readonly #ports: Ports;
  readonly #titles: KeyValueTable<Title>;

  constructor(ports: Ports) {
    this.#ports = ports;
    this.#titles = ports.store.table("marked-titles");
  }

  /** Call it before the host is given the titles. */
  add(author: Peer, titles: string[]): void {
    const { host, marks } = this.#ports;
    const step = { at: host.now(), session: nameOf(author), did: "chose a name" };
    const carried = titles.length > 0 ? withStep(marks.of(author), step) : [];
    for (const key of carried.length > 0 ? titles.map(keyOf).filter(Boolean) : [])
      this.#titles.put({ key, at: step.at, marks: carried }, key);
  }

  /** Reads the store once, and gives a function that tells the marks of any title. After a fault, each has every mark. */
  reader(): (title: string) => Mark[] {
    const stored = this.#ports.background.attempt("reading marked titles", () => this.#titles.all());
    if (!stored) return () => [{ name: ALL_MARKS, steps: [] }];
    const titles = new Map(stored.map(({ key, marks }) => [key, marks]));
    return (title) => (titles.size > 0 && titles.get(keyOf(title))) || [];
  }

  /** Forgets the titles that nothing has any more. `list` is called only if there are any. */
  async sweep(list: () => Promise<string[]>): Promise<void> {
    const before = this.#ports.host.now() - NAMING_MS;
    const old = (): Title[] => this.#titles.all().filter(({ at }) => at < before);
    if (old().length === 0) return;
    const inUse = new Set((await list()).map(keyOf));
    for (const { key } of old()) if (!inUse.has(key)) this.#titles.delete(key);
  }
}

/** The host calls a job's session `Automation: NAME`. */
function keyOf(title: string): string {
  return fold(title)
    .replace(/^(automation: )+/, "")
    .slice(0, COMPARED_CHARS);
}
