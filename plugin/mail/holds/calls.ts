/**
 * Tool calls that wait for a person. Each is stored as a held message whose text is its arguments and whose reader is
 * its caller. So it is shown, decided and logged as any hold is, and an approval that comes after the call has stopped
 * waiting is delivered to the caller, which can then make the same call once.
 */
import { hash } from "node:crypto";
import type { Policy } from "../../policy/policy.ts";
import type { Chat } from "../chat/route.ts";
import type { ConfinedWork } from "../confine/work.ts";
import type { Ruling } from "../decision/decide.ts";
import type { Deliveries } from "../delivery/deliveries.ts";
import { isWaiting } from "../delivery/state.ts";
import type { Host } from "../host.ts";
import type { Ledger } from "../ledger.ts";
import { isHeld, readerOf, type Draft, type HeldCall, type Message } from "../message.ts";
import type { Provenance } from "../provenance/provenance.ts";
import { generationOf, type Peer } from "../sessions/directory.ts";
import type { KeyValueTable } from "../store/key-value-table.ts";
import type { Store } from "../store/store.ts";

export const CALL_LIMITS = { heldPerSession: 10, chars: 300_000 };

export interface CallRequest
  extends Pick<Draft, "from" | "to" | "sender" | "marks">, Pick<HeldCall, "confined" | "ownerOnly"> {
  caller: Peer;
  tool: string;
  args: object;
  ruling: Ruling;
  /** Whatever else an approval is bound to. */
  terms?: string;
  /** The chat in which a person is talking to the calling turn. */
  chat?: Chat;
}

interface Ports {
  store: Store;
  policy: Pick<Policy, "settings">;
  host: Pick<Host, "now" | "newId">;
  ledger: Ledger;
  provenance: Pick<Provenance, "current" | "sourcesOf">;
  deliveries: Pick<Deliveries, "finish">;
  work: Pick<ConfinedWork, "allowRest">;
}

export class Calls {
  readonly #ports: Ports;
  /** By session and digest, the approvals that no call has used yet. */
  readonly #approved: KeyValueTable<{ id: string; until: number }>;
  /** By hold, the calls that still wait. */
  readonly #waiting = new Map<string, Set<() => void>>();

  constructor(ports: Ports) {
    this.#ports = ports;
    this.#approved = ports.store.table("approved-calls", { expires: true });
  }

  /** Uses up a person's approval of this same call, and says whether there was one. */
  useApproval(request: CallRequest): boolean {
    const { store, host } = this.#ports;
    const [session, digest] = [holderOf(request.caller), digestOf(request)];
    const approval = this.#approved.get(session, digest);
    if (!approval) return false;
    store.transaction(() => {
      this.#approved.delete(session, digest);
      this.#needsNoTurn(approval.id);
    });
    return host.now() < approval.until;
  }

  /** Gives the hold for this call: one that waits already, a new one, or a refusal. */
  hold(request: CallRequest): Message {
    const { store, policy, host, ledger, provenance } = this.#ports;
    const { caller, tool, args, from, to, sender, marks, ruling, confined, ownerOnly, chat } = request;
    const [reader, digest, text] = [holderOf(caller), digestOf(request), JSON.stringify(args)];
    const held = store.messages.open(reader).filter((message) => message.call && isHeld(message));
    const same = held.find(({ call }) => call!.digest === digest);
    if (same) return same;

    const [id, { via, chains }] = [host.newId(), provenance.sourcesOf(caller)];
    const call = {
      tool,
      digest,
      confined,
      ownerOnly,
      run: provenance.current(caller.id)?.id,
      generation: lifeOf(caller),
    };
    const draft = { id, at: host.now(), from, to, sender, marks, via, chain: chains[0] ?? id, chars: text.length };
    const entry = { ...draft, call, reader, postTo: chat };
    const tally = { pair: `calls ${reader}`, digest };
    const refusal = this.#checkLimits(text, held.length, tally.pair);
    if (refusal) return ledger.enter(entry, refusal);
    const expires = ruling.expires ?? (ruling.reason === "class" ? undefined : policy.settings().queueExpiry);
    return ledger.enter(entry, { ...ruling, expires }, { text, tally });
  }

  /** Waits until the hold is decided, the time is up, or `release` is called. */
  async wait(id: string, ms: number, signal?: AbortSignal): Promise<void> {
    if (signal?.aborted) return;
    const { promise, resolve } = Promise.withResolvers<void>();
    const end = (): void => resolve();
    const waits = this.#waiting.get(id) ?? new Set();
    this.#waiting.set(id, waits.add(end));
    const timer = setTimeout(end, ms).unref();
    signal?.addEventListener("abort", end);
    await promise;
    clearTimeout(timer);
    signal?.removeEventListener("abort", end);
    if (waits.delete(end) && waits.size === 0) this.#waiting.delete(id);
  }

  /** Ends the wait of the calls for this hold, or for every hold, without a decision. The hold itself stays. */
  release(id?: string): void {
    for (const [hold, waits] of this.#waiting) if (id === undefined || id === hold) for (const end of waits) end();
  }

  /** Call it in the commit that approves the hold. It says whether the rest of the work is allowed too. */
  noteApproval(message: Message, { rest = false } = {}): boolean {
    const { host, policy, work } = this.#ports;
    const { digest, confined } = message.call!;
    this.#approved.put(
      { id: message.id, until: host.now() + policy.settings().queueExpiry },
      readerOf(message),
      digest,
    );
    if (this.#waiting.has(message.id)) this.#needsNoTurn(message.id);
    return rest && confined !== undefined && work.allowRest(confined.work);
  }

  /** Whether one of these runs made a confined call that may yet be let through. */
  isPending(session: string, runs: string[]): boolean {
    return this.#ports.store.messages.open(session).some(({ call }) => call?.confined && runs.includes(call.run ?? ""));
  }

  #needsNoTurn(id: string): void {
    const message = this.#ports.store.messages.get(id);
    if (message?.status === "queued" && isWaiting(message)) this.#ports.deliveries.finish(message);
  }

  #checkLimits(text: string, held: number, pair: string): Ruling | undefined {
    const { store, policy, host } = this.#ports;
    const { maxBurst, burstWindow } = policy.settings();
    const status = "refused";
    if (text.length > CALL_LIMITS.chars)
      return { status, reason: "too-large", detail: `a call's arguments may have ${CALL_LIMITS.chars} characters` };
    if (held >= CALL_LIMITS.heldPerSession)
      return { status, reason: "queue-full", detail: `${held} calls of this session already wait for a person` };
    if (store.messages.admitted(pair, host.now() - burstWindow).length >= maxBurst)
      return { status, reason: "rate-limit", detail: `the limit is ${maxBurst} held calls in ${burstWindow / 1000} s` };
  }
}

/** An approval ends when its caller is reset. Jobs are exempt, because each run of a job begins with a reset. */
export function lifeOf(session: Peer): string | undefined {
  return session.kind === "cron" ? undefined : generationOf(session);
}

/** A job's run has no session once it is over, so its job's session stands in. */
function holderOf({ id, jobId }: Peer): string {
  return jobId ?? id;
}

function digestOf({ caller, tool, args, terms, confined }: CallRequest): string {
  const sorted = (_key: string, value: unknown): unknown =>
    value && typeof value === "object" && !Array.isArray(value)
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value;
  return hash("sha256", JSON.stringify([tool, args, terms, lifeOf(caller), confined?.work], sorted), "base64url");
}
