/** Everything that the plugin keeps on disk. */
import type { Inbound } from "../../policy/policy.ts";
import type { Watch } from "../idle-watches.ts";
import type { Unread } from "../in-flight.ts";
import type { Exchange } from "../native-replies.ts";
import type { News } from "../news.ts";
import type { Trust } from "../trust.ts";
import type { StoredTurn } from "../turns.ts";
import { AuditLog } from "./audit.ts";
import { Database } from "./database.ts";
import { MessageTable } from "./messages.ts";
import { Shelf } from "./shelf.ts";

export class Store extends Database {
  readonly messages = new MessageTable(this);
  readonly audit = new AuditLog(this);
  /** How many messages each chain has, once it has more than its first. */
  readonly chains = new Shelf<number>(this, "chains");
  /** Turns that have ended, until their final text has been passed on. */
  readonly debts = new Shelf<StoredTurn & { session: string }>(this, "debts");
  readonly exchanges = new Shelf<Exchange>(this, "exchanges");
  /** For a sub-agent, the ids of the messages that led to its work. */
  readonly lineages = new Shelf<string[]>(this, "lineages");
  readonly news = new Shelf<News>(this, "news");
  readonly trust = new Shelf<Trust>(this, "trust");
  readonly turns = new Shelf<StoredTurn>(this, "turns");
  readonly unread = new Shelf<Unread>(this, "unread");
  readonly watches = new Shelf<Watch>(this, "watches");
  /** The `session` layer of policy. */
  readonly sessionLayers = new Shelf<Inbound>(this, "session-layers");
  readonly #validLayers = new Shelf<string>(this, "valid-layers");

  /** What policy must remember across a restart. */
  readonly policyMemory = {
    lastValid: (key: string): string | undefined => this.#validLayers.get(key),
    keepValid: (key: string, json: string): void => this.#validLayers.put(json, key),
    sessionInbound: (session: string): Inbound | undefined => this.sessionLayers.get(session),
  };
}
