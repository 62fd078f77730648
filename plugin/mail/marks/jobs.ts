/** A job's text is its author's words, so each of its runs is judged as that author's, and gets the marks that it had. */
import { hash } from "node:crypto";
import type { KeyValueTable } from "../../store/key-value-table.ts";
import type { Approval, Draft } from "../message.ts";
import { BOARD, MATCHED_CHARS, placeOf } from "../provenance/jobs.ts";
import type { Place } from "../provenance/place.ts";
import type { Peer } from "../sessions/directory.ts";
import { nameOf } from "../sessions/names.ts";
import { distinct, withStep, type Mark } from "./mark.ts";
import type { Ports } from "./ports.ts";

/** Beyond this many texts in one place, further marks apply to every run that a timer starts there. */
const MAX_TEXTS = 100;

/** If the call that adds a job succeeds, the host has stored the job within this time. */
const ADDING_MS = 600_000;

/** The session that added or changed a job, as policy saw it then. */
export interface JobAuthor extends Pick<Draft, "from" | "sender" | "marks" | "via" | "taskFacts"> {
  /** The job works on its author's behalf, so it is judged only if it could do more than its author. */
  own?: boolean;
  approval?: Approval;
  /** Where in a task its text was written, if that task had a record. */
  place?: Place;
}

interface Job {
  place: string;
  at: number;
  key: string;
  text: string;
  marks: Mark[];
  authors?: JobAuthor[];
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
  add(
    author: Peer,
    receiver: Peer | { id: typeof BOARD },
    job: { text?: string; isWake?: boolean; signed?: JobAuthor[] },
  ): void {
    const { store, host, marks } = this.#ports;
    const carried = withStep(marks.of(author), { at: host.now(), session: nameOf(author), did: "set up a job" });
    const place = placeOf(receiver.id);
    const text = this.#jobs.all(place).length < MAX_TEXTS ? (job.text ?? "").trim().slice(0, MATCHED_CHARS) : "";
    const key = hash("sha1", text, "base64url");
    store.transaction(() => {
      if (place === receiver.id && "key" in receiver) marks.add(receiver, carried);
      if (job.isWake) return;
      const { marks: earlier = [], authors = [] } = this.#jobs.get(place, key) ?? {};
      // A session that adds the same text again counts as it is now.
      const latest = new Map([...authors, ...(job.signed ?? [])].map((one) => [one.from.id, one]));
      const kept = { marks: distinct([...earlier, ...carried]), authors: [...latest.values()] };
      this.#jobs.put({ place, at: host.now(), key, text, ...kept }, place, key);
    });
  }

  /** A timer has started a turn in this session. If its prompt is unknown, any job of that place may be the cause. */
  noteRun(session: Peer, prompt?: string): void {
    this.#ports.marks.add(
      session,
      this.#matching(session, prompt).flatMap(({ marks }) => marks),
    );
  }

  /** Who wrote the job that this turn runs. A job that a person added has no author. */
  authorsOf(session: Peer, prompt: string): JobAuthor[] {
    return this.#matching(session, prompt).flatMap(({ authors = [] }) => authors);
  }

  /** The marks of the texts in one place, or in all. */
  all(place?: string): Mark[] {
    return this.#jobs.all(place).flatMap(({ marks }) => marks);
  }

  /** The marks of the host's jobs: of all, or of one that has these texts. A Workboard card is no such job. */
  shown(texts?: string[]): Mark[] {
    const isShown = ({ place, text }: Job): boolean =>
      place !== BOARD && (texts?.some((one) => one.includes(text)) ?? true);
    return this.#jobs
      .all()
      .filter(isShown)
      .flatMap(({ marks }) => marks);
  }

  /** Forgets the texts that none of the host's jobs can have. `list` is called only if there are any. */
  async sweep(list: () => Promise<{ createdAt: number; texts: string[] }[]>): Promise<void> {
    const before = this.#ports.host.now() - ADDING_MS;
    const old = (): Job[] => this.#jobs.all().filter(({ at, place }) => at < before && place !== BOARD);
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
  clear({ id }: Peer, only?: string): string[] {
    const isKept = (name: string): boolean => name !== (only ?? name);
    return this.#jobs.all(placeOf(id)).flatMap((job) => {
      const marks = job.marks.filter(({ name }) => isKept(name));
      const authors = job.authors?.map(({ sender, ...author }) => ({
        ...author,
        sender: { ...sender, marks: sender.marks?.filter(isKept), inPlace: only ? sender.inPlace : undefined },
        taskFacts: author.taskFacts && { ...author.taskFacts, marks: author.taskFacts.marks.filter(isKept) },
        marks: author.marks?.filter(({ name }) => isKept(name)),
      }));
      this.#jobs.put({ ...job, marks, authors }, job.place, job.key);
      return job.marks.flatMap(({ name }) => (isKept(name) ? [] : name));
    });
  }

  #matching({ id }: Peer, prompt?: string): Job[] {
    return this.#jobs.all(placeOf(id)).filter(({ text }) => prompt?.includes(text) ?? true);
  }
}
