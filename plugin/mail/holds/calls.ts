/**
 * Tool calls that wait for a person. Each is stored as a held message whose text is its arguments and whose reader is
 * its caller. So it is shown, decided and logged as any hold is, and an approval that comes after the call has stopped
 * waiting is delivered to the caller, which can then make the same call once.
 */
import type { KeyValueTable } from "../../store/key-value-table.ts";
import type { CallGrant } from "../confine/call-grants.ts";
import { denialOf, hashOf, type CallRequest } from "../confine/call-request.ts";
import type { Ruling } from "../decision/decide.ts";
import { isWaiting } from "../delivery/state.ts";
import {
  endedUndelivered,
  isCall,
  isHeld,
  readerOf,
  type CallDraft,
  type CallMessage,
  type Message,
} from "../message.ts";
import { placeAfter } from "../provenance/place.ts";
import type { Wake } from "../provenance/wakes.ts";
import { generationOf, type Peer } from "../sessions/directory.ts";
import { addressOf } from "../sessions/names.ts";
import { withItem } from "../tasks/tasks.ts";
import { Waits } from "../waits.ts";
import { CallRuns } from "./call-runs.ts";
import type { Ports } from "./ports.ts";

export const CALL_LIMITS = { heldPerSession: 10, chars: 300_000 };

/** How long a call that still waits has to use its approval, before a turn is started to tell its session. */
const USE_WITHIN_MS = 10_000;

const DENIED_BEFORE: Ruling = { status: "refused", reason: "repeat", detail: "a person has denied this same call" };

/** An approval that no call has used yet. */
interface Unused {
  id: string;
  until: number;
}

export class Calls {
  readonly runs: CallRuns;
  readonly #ports: Ports;
  /** By session and digest. */
  readonly #approved: KeyValueTable<Unused>;
  /** By message, the calls that still wait. */
  readonly waits = new Waits<never>();

  constructor(ports: Ports) {
    this.#ports = ports;
    this.runs = new CallRuns(ports);
    this.#approved = ports.store.table("approved-calls", { expires: true });
  }

  /** Uses up a person's approval of this same call, and says whether there was one. */
  useApproval(request: CallRequest): boolean {
    const { store, ledger, provenance } = this.#ports;
    const place = provenance.placeOf(provenance.current(request.caller.id));
    const session = holderOf(request.caller);
    // The approval of a confined call holds for its task, in which further mail may have come since.
    const isSame = ({ call, task }: CallMessage): boolean =>
      call.digest === digestOf({ ...request, confined: request.confined && call.confined }) &&
      (!request.confined || task === place?.task);
    const message = this.#approved
      .all(session)
      .flatMap((approval) => this.#usable(approval) ?? [])
      .find(isSame);
    if (!message) return false;
    store.transaction(() => {
      this.#approved.delete(session, message.call.digest);
      if (message.status === "queued" && isWaiting(message)) ledger.deliver(message);
      this.runs.begin(message, request.caller.id, request.callId);
    });
    return true;
  }

  /** Gives the hold for this call: one that waits already, a new one, or a refusal. */
  hold(request: CallRequest): Message {
    const { store, policy, ledger, tasks } = this.#ports;
    const [text, { ruling }] = [JSON.stringify(request.args), request];
    const entry = this.#draftOf(request, text);
    if (tasks.isStopped(entry)) return ledger.enter(entry, { status: "refused", reason: "stopped" });
    if (this.isDenied(request)) return ledger.enter(entry, DENIED_BEFORE);
    const { digest } = entry.call;
    const held = store.messages.open(entry.reader).filter(isCall).filter(isHeld);
    const same = held.find(({ call, task }) => call.digest === digest && task === entry.task);
    if (same) return same;

    const tally = { pair: `calls ${entry.reader}`, digest };
    const refusal = this.#checkLimits(text, held.length, tally.pair);
    if (refusal) return ledger.enter(entry, refusal);
    const expires = ruling.expires ?? (ruling.reason === "class" ? undefined : policy.settings().queueExpiry);
    return ledger.enter(entry, { ...ruling, expires }, { text, tally });
  }

  /** Logs a call that is about to run without a hold of its own, with its arguments and the approval that covers it. */
  logAllowed(request: CallRequest, approval: CallGrant | { detail: string }): void {
    const { store, ledger, confine } = this.#ports;
    const text = JSON.stringify(request.args);
    const entry = this.#draftOf(request, text);
    const tally = { pair: `allowed calls ${entry.reader}`, digest: entry.call.digest };
    const grounds =
      "id" in approval ? { by: approval.by, detail: `allowed by the grant of the call ${approval.id}` } : approval;
    store.transaction(() => {
      const message = ledger.enter(entry, { status: "delivered", reason: "approved", ...grounds }, { text, tally });
      if ("id" in approval) confine.grants.countUse(approval);
      this.runs.begin(message, request.caller.id, request.callId);
    });
  }

  /** Stores a call that must wait for a pause to end, so that its session is told to make it again if need be. */
  defer(request: CallRequest): Message {
    const text = JSON.stringify(request.args);
    const draft = this.#draftOf(request, text);
    const ruling: Ruling = { status: "queued", reason: "rule", detail: "it waits until a person lets the work go on" };
    const tally = { pair: `deferred calls ${draft.reader}`, digest: draft.call.digest };
    return this.#ports.ledger.enter({ ...draft, call: { ...draft.call, resumes: "pause" } }, ruling, { text, tally });
  }

  /** Has a session told that the command which it left in the background has ended. */
  recall(session: Peer, { run, id: sessionId, sources }: Wake): void {
    const { host, policy, ledger } = this.#ports;
    const [id, address, text] = [host.newId(), addressOf(session), JSON.stringify({ action: "log", sessionId })];
    const draft: CallDraft = {
      ...{ id, at: host.now(), from: address, to: address, reader: session.id, chars: text.length },
      ...{ sender: policy.partyOf(session), via: sources.via, chain: sources.chains[0] ?? id },
      ...placeAfter(sources.place!, { id, by: session.id, run: run.id }),
      call: { tool: "process", digest: id, resumes: "background" },
    };
    const ruling: Ruling = { status: "queued", reason: "own-child", detail: "a command has ended in the background" };
    ledger.enter(draft, ruling, { text, tally: { pair: `recalls ${session.id}`, digest: id } });
  }

  /** Whether a person has denied this same call during the same task. */
  isDenied(request: CallRequest): boolean {
    const { provenance, tasks } = this.#ports;
    const place = provenance.placeOf(provenance.current(request.caller.id));
    return (place && tasks.get(place.task)?.denied?.includes(denialOf(request))) ?? false;
  }

  noteDenial(task: string, digest: string): void {
    this.#ports.tasks.change(task, ({ denied }) => ({ denied: withItem(denied, digest) }));
  }

  /** Call it in the commit that approves the hold. The message stays queued until a call uses the approval. */
  noteApproval(message: CallMessage): Message {
    const { host, policy, ledger } = this.#ports;
    const until = host.now() + policy.settings().queueExpiry;
    this.#approved.put({ id: message.id, until }, readerOf(message), message.call.digest);
    return this.waits.has(message.id) ? ledger.amend(message, { retryAt: host.now() + USE_WITHIN_MS }) : message;
  }

  /** The call was judged again after its approval and did not use it, so the approval ends and starts no turn. */
  withdraw(id: string): void {
    const { store, ledger } = this.#ports;
    const message = store.messages.get(id);
    if (message?.status === "queued" && isWaiting(message))
      ledger.move(message, { status: "expired", reason: "session-ended" });
  }

  /** Logs the approved calls of which no result will come. */
  sweep(): void {
    const { store } = this.#ports;
    this.runs.sweep();
    for (const approval of this.#approved.all().filter((each) => !this.#usable(each))) {
      const message = store.messages.get(approval.id);
      if (!message?.call) continue;
      store.transaction(() => {
        this.#approved.delete(readerOf(message), message.call.digest);
        this.runs.log(message.id, "not-run");
      });
    }
  }

  #usable({ id, until }: Unused): CallMessage | undefined {
    const { store, host } = this.#ports;
    const message = store.messages.get(id);
    return message?.call && !endedUndelivered(message) && host.now() < until ? message : undefined;
  }

  #draftOf(request: CallRequest, text: string): CallDraft {
    const { host, provenance, tasks } = this.#ports;
    const { caller, tool, from, to, sender, marks, confined, ownerOnly, receiver, chat } = request;
    const [id, { via, chains }] = [host.newId(), provenance.sourcesOf(caller)];
    const own = tasks.begin(addressOf(caller));
    const call = {
      tool,
      digest: digestOf(request),
      denial: denialOf(request),
      confined,
      ownerOnly,
      receiver,
      run: provenance.current(caller.id)?.id,
      generation: lifeOf(caller),
    };
    const draft = { id, at: host.now(), from, to, sender, marks, via, chain: chains[0] ?? id, chars: text.length };
    const place = placeAfter(own, { id, by: holderOf(caller), run: call.run });
    return {
      ...draft,
      ...place,
      taskFacts: tasks.factsNow(addressOf(caller)),
      call,
      reader: holderOf(caller),
      postTo: chat,
    };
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
  return hashOf([tool, args, terms, lifeOf(caller), confined?.work]);
}
