/** A file that a marked session writes carries that session's marks to whoever reads it. */
import { dirname } from "node:path";
import type { FileUse } from "../../policy/file-rule.ts";
import { foldPath } from "../../policy/pattern.ts";
import type { KeyValueTable } from "../../store/key-value-table.ts";
import type { Peer } from "../sessions/directory.ts";
import { nameOf } from "../sessions/names.ts";
import { distinct, withStep, type Mark } from "./mark.ts";
import type { Ports } from "./ports.ts";

/** A call that is let through writes its file within this time. */
const WRITING_MS = 600_000;

export interface MarkedFile {
  path: string;
  at: number;
  marks: Mark[];
}

export class FileMarks {
  readonly #ports: Ports;
  /** By folded path, with a slash at its end. */
  readonly #files: KeyValueTable<MarkedFile>;

  constructor(ports: Ports) {
    this.#ports = ports;
    this.#files = ports.store.table("file-marks");
  }

  /** Call it before the files are written. */
  addWritten(writer: Peer, paths: string[]): void {
    const { store, host, marks } = this.#ports;
    // Whoever reads the file need not be the asker from whom a side session has a mark.
    const own = paths.length > 0 ? marks.of(writer).map((mark) => ({ ...mark, fromAsker: undefined })) : [];
    if (own.length === 0) return;
    const at = host.now();
    const carried = withStep(own, { at, session: nameOf(writer), did: "wrote a file" });
    store.transaction(() => {
      for (const path of paths) {
        const earlier = this.#files.get(keyOf(path))?.marks ?? [];
        this.#files.put({ path, at, marks: distinct([...earlier, ...carried]) }, keyOf(path));
      }
    });
  }

  /** The marked files whose text or name this use can show. Reading a folder, as a search does, shows all that is in it. */
  shownBy({ access, path }: FileUse): MarkedFile[] {
    const files = access === "writes" ? [] : this.#files.startingWith(keyOf(path));
    return access === "lists" ? files.filter((file) => keyOf(dirname(file.path)) === keyOf(path)) : files;
  }

  /** A person vouches for the files at or below these paths. */
  clear(paths: string[], only?: string): string[] {
    const files = paths.flatMap((path) => this.#files.startingWith(keyOf(path)));
    return files.flatMap((file) => {
      const marks = file.marks.filter(({ name }) => name !== (only ?? name));
      if (marks.length > 0) this.#files.put({ ...file, marks }, keyOf(file.path));
      else this.#files.delete(keyOf(file.path));
      return file.marks.flatMap((mark) => (marks.includes(mark) ? [] : mark.name));
    });
  }

  /** Forgets the files that have been deleted. */
  sweep(exists: (path: string) => boolean): void {
    const { store, host } = this.#ports;
    const gone = this.#files.all().filter(({ path, at }) => host.now() - at > WRITING_MS && !exists(path));
    if (gone.length > 0) store.transaction(() => gone.forEach(({ path }) => this.#files.delete(keyOf(path))));
  }
}

function keyOf(path: string): string {
  return `${foldPath(path).replace(/\/$/, "")}/`;
}
