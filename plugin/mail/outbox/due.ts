/** The one table of what people and models have yet to be told. An item stays there until its surface has it. */
import type { KeyValueTable } from "../../store/key-value-table.ts";
import type { Store } from "../ledger/store.ts";
import type { ChatAddress } from "../sessions/chat-address.ts";

/** A run whose final text is wanted, and the first message that it was started for, if mail started it. */
export interface Turn {
  message?: string;
  run: string;
}

/** An item replaces any earlier one with the same session and key, and is posted once under that key. */
interface Item {
  session: string;
  key: string;
}

/** A line for a session's model. Its key is the id of the message or the watch that it is about. */
export interface NewsItem extends Item {
  line: string;
  /** When the session was created. This tells it from a later session under the same key. */
  createdAt?: number;
  /** The run that has it in its prompt or in a tool's result. It counts as told once that run calls the model. */
  shownIn?: string;
}

/** For people: a fixed line, a turn's final text, or a report on what a side session was given and said. */
export type Announcement = Item &
  (
    | { kind: "line"; route: ChatAddress; text: string }
    | ({ kind: "turn"; route: ChatAddress } & Turn)
    | ({ kind: "report"; reportOn: string[]; posted?: boolean } & Turn)
  );

/** For the owners: a limit that makes work wait or has ended it, or an answer whose asker has gone. */
export type OwnersItem = Item &
  (
    | { kind: "limit"; limit: Limit; task: string }
    | { kind: "answer"; message: string; /** The session of the job whose chat gets it. */ job?: string }
  );

export type Limit = "maxChain" | "maxTaskTokens" | "maxDailyTokens";

interface Audiences {
  model: NewsItem;
  people: Announcement;
  owners: OwnersItem;
}

/** What is due to one audience, oldest first. */
export class Due<A extends keyof Audiences> {
  readonly #table: KeyValueTable<Audiences[A]>;
  readonly #prefix: string;

  constructor(store: Store, audience: A) {
    this.#table = store.table("outbox", { expires: true });
    this.#prefix = `${audience} `;
  }

  all(session?: string): Audiences[A][] {
    return session === undefined ? this.#table.startingWith(this.#prefix) : this.#table.all(this.#prefix + session);
  }

  put(item: Audiences[A]): void {
    this.#table.put(item, this.#prefix + item.session, item.key);
  }

  remove({ session, key }: Item): void {
    this.#table.delete(this.#prefix + session, key);
  }
}
