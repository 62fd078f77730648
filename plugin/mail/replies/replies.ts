/** What comes back to a sender: the receiver's final text, a reply in a tool's result, or an idle notice. */
import { AutoReplies } from "./auto-replies.ts";
import { IdleWatches } from "./idle-watches.ts";
import type { Ports } from "./ports.ts";
import { Waiters } from "./waiters.ts";

export class Replies {
  readonly finalTexts: AutoReplies;
  readonly waiters: Waiters;
  readonly watches: IdleWatches;

  constructor(ports: Ports) {
    this.finalTexts = new AutoReplies(ports);
    this.waiters = new Waiters(ports);
    this.watches = new IdleWatches(ports);
  }
}
