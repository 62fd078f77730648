/** What every module of mail stands on. */
import type { Policy } from "../policy/policy.ts";
import type { Session } from "../policy/session.ts";
import type { Background } from "./background.ts";
import type { Events } from "./events.ts";
import type { Host } from "./host.ts";
import type { Store } from "./ledger/store.ts";
import type { Place } from "./provenance/place.ts";
import type { Directory } from "./sessions/directory.ts";

export interface Core {
  store: Store;
  policy: Policy;
  host: Host;
  /** Every session that can be addressed, here and elsewhere. */
  directory: Directory;
  background: Background;
  events: Events;
  /** Takes up any edit of the policy: of all its layers, or of those that bear on these sessions. */
  refreshPolicy: (sessions?: Session[]) => void;
  /** Whether a tool call is waiting for this message's answer. */
  isAwaited: (message: string) => boolean;
  /** The places of a session's requests for an idle notice. */
  watchedBy: (session: string) => Place[];
}
