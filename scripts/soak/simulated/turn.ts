import type { RunResult } from "../../../plugin/mail/host.ts";
import type { Peer } from "../../../plugin/mail/sessions/directory.ts";

/** A turn as it really went. A turn that is resumed after a crash stays the same turn, under a second run. */
export interface Turn {
  session: Peer;
  /** The agents whose words reached it in a task or a report, rather than in a letter. */
  heard: string[];
  /** The sub-agent whose report it reads. */
  reportOf?: Peer;
  /** The session that the host passes its final text to, after a native send. */
  repliesTo?: Peer;
  result: RunResult;
}
