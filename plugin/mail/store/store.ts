/** Everything that the plugin keeps on disk. */
import type { Inbound } from "../../policy/policy.ts";
import type { Watch } from "../replies/idle-watches.ts";
import type { Unread } from "../delivery/in-flight.ts";
import type { Exchange } from "../native/exchanges.ts";
import type { News } from "../replies/news.ts";
import type { Trust } from "../decision/grants.ts";
import type { StoredTurn } from "../provenance/turns.ts";
import { AuditLog } from "./audit.ts";
import { Database } from "./database.ts";
import { MessageTable } from "./messages.ts";
import { KeyValueTable } from "./key-value-table.ts";

export class Store extends Database {
  readonly messages = new MessageTable(this);
  readonly audit = new AuditLog(this);
  /** How many messages each chain has, once it has more than its first. */
  readonly chains = new KeyValueTable<number>(this, "chains");
  /** Turns that have ended, until their final text has been passed on. */
  readonly debts = new KeyValueTable<StoredTurn & { session: string }>(this, "debts");
  readonly exchanges = new KeyValueTable<Exchange>(this, "exchanges");
  /** For a sub-agent, the ids of the messages that led to its work. */
  readonly lineages = new KeyValueTable<string[]>(this, "lineages");
  readonly news = new KeyValueTable<News>(this, "news");
  readonly trust = new KeyValueTable<Trust>(this, "trust");
  readonly turns = new KeyValueTable<StoredTurn>(this, "turns");
  readonly unread = new KeyValueTable<Unread>(this, "unread");
  readonly watches = new KeyValueTable<Watch>(this, "watches");
  /** The `session` layer of policy. */
  readonly sessionLayers = new KeyValueTable<Inbound>(this, "session-layers");
  readonly #validLayers = new KeyValueTable<string>(this, "valid-layers");

  /** What policy must remember across a restart. */
  readonly policyMemory = {
    lastValid: (key: string): string | undefined => this.#validLayers.get(key),
    keepValid: (key: string, json: string): void => this.#validLayers.put(json, key),
    sessionInbound: (session: string): Inbound | undefined => this.sessionLayers.get(session),
  };
}
