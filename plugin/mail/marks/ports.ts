import type { Core } from "../core.ts";
import type { Peer } from "../sessions/directory.ts";
import type { Mark } from "./mark.ts";

export interface Ports extends Core {
  /** The marks of sessions, from which a job, a file or a title takes its own. */
  marks: { of(session: Peer): Mark[]; add(session: Peer, marks: Mark[]): void };
}
