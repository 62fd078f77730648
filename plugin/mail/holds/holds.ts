/** What a person does with held mail. The first decision stands, and a later attempt only returns the outcome. */
import type { CallGrant } from "../confine/call-grants.ts";
import { isCall, isHeld, type Approval, type Message } from "../message.ts";
import type { Sessions } from "../sessions/gather.ts";
import { Calls } from "./calls.ts";
import type { Ports } from "./ports.ts";
import { Review } from "./review.ts";

export interface HoldResult {
  message: Message;
  /** False if it was no longer held. */
  decided: boolean;
  /** For a confined call: what else is now allowed, and the ids of the other waiting calls that this let through. */
  grant?: CallGrant;
  released?: string[];
}

interface Approving {
  by: string;
  always?: boolean;
  remember?: "call" | "tool";
  /** The ids of the other holds that the person was told of. If it is given, `always` releases no others. */
  toldOf?: string[];
  /** For a call, how many sessions the person was told of beyond those of its offer. */
  laterSessions?: number;
}

interface Denying {
  by: string;
  note?: string;
  andThen?: (held: Message, sessions: Sessions) => void;
}

export class Holds {
  readonly review: Review;
  readonly calls: Calls;
  readonly #ports: Ports;

  constructor(ports: Ports) {
    this.#ports = ports;
    this.review = new Review(ports);
    this.calls = new Calls(ports);
  }

  /**
   * Lists the holds for a person, and starts the expiry of each class hold unless `peek` is set. It works even when the
   * store cannot be written.
   */
  async list({ peek = false } = {}): Promise<Message[]> {
    const { store, background, refreshPolicy } = this.#ports;
    await background.attemptAsync("judging held mail again", () => {
      refreshPolicy();
      return this.review.run();
    });
    const listed = store.messages.open().filter(isHeld);
    if (peek || !listed.some(({ unseen }) => unseen)) return listed;
    const seen = (): Message[] => store.transaction(() => listed.map((message) => this.markSeen(message)));
    return background.attempt("starting the clocks of holds", seen) ?? listed;
  }

  /** A person can now see this hold. `message` must be as the store has it. */
  markSeen(message: Message): Message {
    const { ledger, policy } = this.#ports;
    if (!message.unseen) return message;
    return ledger.amend(message, { unseen: undefined, deadline: ledger.deadlineAfter(policy.settings().dialogExpiry) });
  }

  approve(id: string, { by, always, remember, toldOf, laterSessions }: Approving): Promise<HoldResult | undefined> {
    const { store, policy, ledger, judge, confine } = this.#ports;
    return this.#decide(id, (held, sessions) => {
      if (held.call) {
        const message = this.calls.noteApproval(ledger.move(held, { status: "queued", reason: "approved", by }));
        const kind = remember ?? (always ? "task" : undefined);
        const grant = kind && confine.grants.add(held, kind, by, laterSessions);
        return { message, grant, released: grant && this.#releaseCovered(grant) };
      }
      const receiver = held.to.gateway ? undefined : sessions(held.to.id);
      const approval: Approval = { receiverClass: receiver ? policy.classOf(receiver).receives : "unknown" };
      const approved = ledger.move(held, { status: "queued", reason: "approved", by }, { approval });
      if (always && receiver) {
        const open = store.messages.open(receiver.id);
        const untold = toldOf && open.filter((other) => isHeld(other) && !toldOf.includes(other.id));
        judge.grants.add(held, sessions, by, untold);
        this.review.apply(open, sessions);
      }
      return { message: approved };
    });
  }

  /** `andThen` runs in the same commit, just before the denial. */
  deny(id: string, { by, note, andThen }: Denying): Promise<HoldResult | undefined> {
    const { ledger } = this.#ports;
    return this.#decide(id, (held, sessions) => {
      andThen?.(held, sessions);
      if (held.call?.denial) this.calls.noteDenial(held.task, held.call.denial);
      return { message: ledger.move(held, { status: "denied", reason: "denied", by }, { note }) };
    });
  }

  /** The calls that wait already need no approval of their own if they would need none when made now. */
  #releaseCovered({ by, id: granted }: CallGrant): string[] {
    const { store, tasks, ledger, confine } = this.#ports;
    return store.messages
      .open()
      .filter(isCall)
      .filter(isHeld)
      .flatMap((held) => {
        const { tool, denial: digest, confined } = held.call;
        const lineage = [held.reader, confined?.side ?? held.to.id];
        const grant =
          confined?.offer &&
          confine.grants.covering({ tool, digest, offer: confined.offer, task: tasks.get(held.task), lineage });
        if (grant?.id !== granted || tasks.get(held.task)?.denied?.includes(digest ?? "")) return [];
        confine.grants.countUse(grant);
        const detail = `allowed by the grant of the call ${granted}`;
        return this.calls.noteApproval(ledger.move(held, { status: "queued", reason: "approved", by, detail })).id;
      });
  }

  #decide(
    id: string,
    act: (held: Message, sessions: Sessions) => Omit<HoldResult, "decided">,
  ): Promise<HoldResult | undefined> {
    const { store } = this.#ports;
    const decide = (message: Message | undefined, sessions: Sessions): HoldResult | undefined => {
      if (!message) return undefined;
      if (!isHeld(message)) return { message, decided: false };
      return { ...store.transaction(() => act(message, sessions)), decided: true };
    };
    const author = store.messages.get(id)?.causes.at(-1)?.by;
    return this.review.withCurrent(id, decide, author ? [author] : []);
  }
}
