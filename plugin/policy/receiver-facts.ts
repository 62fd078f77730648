import type { Layers } from "./layer.ts";
import { marksOfSession } from "./marks.ts";
import { receivingPowers } from "./powers.ts";
import { factsOf, type Facts } from "./selector.ts";
import type { PermissionClass, Power, Session } from "./session.ts";

/** A receiver as rules see it. Few rules ask for its powers or its marks, so those are worked out on demand. */
export class ReceiverFacts implements Facts {
  readonly key?: string;
  readonly agent?: string;
  readonly channel?: string;
  readonly gateway?: string;
  readonly kind: Session["kind"];
  readonly class: PermissionClass;
  readonly #session: Session;
  readonly #stored: readonly string[] | undefined;
  readonly #layers: Layers;
  #powers?: Power[];
  #marks?: string[];

  constructor(session: Session, receives: PermissionClass, stored: readonly string[] | undefined, layers: Layers) {
    this.key = session.key?.toLowerCase();
    this.agent = session.agent?.toLowerCase();
    this.channel = session.channel?.toLowerCase();
    this.gateway = session.gateway?.toLowerCase();
    this.kind = session.kind;
    this.class = receives;
    this.#session = session;
    this.#stored = stored;
    this.#layers = layers;
  }

  get powers(): Power[] {
    return (this.#powers ??= receivingPowers(this.#session, this.#layers));
  }

  get marks(): string[] {
    const { key, agent, channel, gateway, kind } = this;
    const facts = factsOf({ key, agent, channel, gateway, kind, class: this.class });
    return (this.#marks ??= [...(this.#stored ?? []), ...marksOfSession(facts, this.#layers)]);
  }
}
