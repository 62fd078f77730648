/** A job's text is its author's words, so each of its runs gets the marks that its author had. */
import { hash } from "node:crypto";
import type { Host } from "../host.ts";
import { MATCHED_CHARS, placeOf } from "../provenance/jobs.ts";
import type { Peer } from "../sessions/directory.ts";
import { nameOf } from "../sessions/names.ts";
import type { KeyValueTable } from "../store/key-value-table.ts";
import type { Store } from "../store/store.ts";
import { distinct, withStep, type Mark } from "./mark.ts";
import type { Marks } from "./marks.ts";

/** Beyond this many texts in one place, further marks apply to every run that a timer starts there. */
const MAX_TEXTS = 100;

/** If the call that adds a job succeeds, the host has stored the job within this time. */
const ADDING_MS = 600_000;

interface Job {
  place: string;
  at: number;
  key: string;
  text: string;
  marks: Mark[];
}

interface Ports {
  store: Store;
  host: Pick<Host, "now">;
  marks: Marks;
}

export class JobMarks {
  readonly #ports: Ports;
  readonly #jobs: KeyValueTable<Job>;

  constructor(ports: Ports) {
    this.#ports = ports;
    this.#jobs = ports.store.table("job-marks");
  }

  /**
   * Records that the job can run in, or wake, `receiver`. A wake happens once, and has no text that identifies its
   * turn.
   */
  add(author: Peer, receiver: Peer, job: { text?: string; isWake?: boolean }): void {
    const { store, host, marks } = this.#ports;
    const carried = withStep(marks.of(author), { at: host.now(), session: nameOf(author), did: "set up a job" });
    if (carried.length === 0) return;
    const place = placeOf(receiver.id);
    const text = this.#jobs.all(place).length < MAX_TEXTS ? (job.text ?? "").trim().slice(0, MATCHED_CHARS) : "";
    const key = hash("sha1", text, "base64url");
    store.transaction(() => {
      if (place === receiver.id) marks.add(receiver, carried);
      const earlier = this.#jobs.get(place, key)?.marks ?? [];
      if (!job.isWake)
        this.#jobs.put({ place, at: host.now(), key, text, marks: distinct([...earlier, ...carried]) }, place, key);
    });
  }

  /** A timer has started a turn in this session. If its prompt is unknown, any job of that place may be the cause. */
  noteRun(session: Peer, prompt?: string): void {
    const jobs = this.#jobs.all(placeOf(session.id)).filter(({ text }) => prompt?.includes(text) ?? true);
    this.#ports.marks.add(
      session,
      jobs.flatMap(({ marks }) => marks),
    );
  }

  /** Forgets the texts that none of the host's jobs can have. `list` is called only if there are any. */
  async sweep(list: () => Promise<{ createdAt: number; texts: string[] }[]>): Promise<void> {
    const before = this.#ports.host.now() - ADDING_MS;
    const old = (): Job[] => this.#jobs.all().filter(({ at }) => at < before);
    if (old().length === 0) return;
    const jobs = await list();
    for (const { place, key, at, text } of old()) {
      const isKept = jobs.some(
        ({ createdAt, texts }) => createdAt <= at + ADDING_MS && (!text || texts.some((one) => one.includes(text))),
      );
      if (!isKept) this.#jobs.delete(place, key);
    }
  }

  /**
   * For a person who clears a session's marks. Clearing a job's own session covers every job of that agent that runs in
   * a session of its own.
   */
  clear({ id }: Peer, only?: string): void {
    for (const job of this.#jobs.all(placeOf(id))) {
      const marks = job.marks.filter(({ name }) => name !== (only ?? name));
      if (marks.length > 0) this.#jobs.put({ ...job, marks }, job.place, job.key);
      else this.#jobs.delete(job.place, job.key);
    }
  }
}
