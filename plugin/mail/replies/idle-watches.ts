/** One notice when a session next has nothing to do, or ends. It costs that session no turn. */
import { admit } from "../send/admission.ts";
import type { Peer } from "../sessions/directory.ts";
import { draftFromScript } from "../send/drafts.ts";
import { withFacts } from "../sessions/gather.ts";
import { judge } from "../decision/judge.ts";
import { deadlineAfter, type Ruling } from "../ledger.ts";
import type { Mail } from "../mail.ts";
import { isOpen, type Address, type Message } from "../message.ts";
import { addressOf } from "../sessions/names.ts";
import { quoted } from "./news.ts";
import { plainLine } from "../text/plain-text.ts";

const MAX_STATUS_CHARS = 200;

export interface Watch {
  id: string;
  asker: Address;
  target: Address;
  /** The message that came with the request. The notice follows its turn. */
  after?: string;
  /** The messages whose chain the notice joins. */
  causes: string[];
  deadline?: number;
}

export type Subscription = { watching: true } | { watching: false; why: string };

export function checkWatch(target: Peer): Ruling | undefined {
  if (target.role || target.gateway) return { status: "refused", reason: "watch-unsupported" };
}

/** A second request from the same asker replaces the first. */
export function subscribe(mail: Mail, asker: Peer, target: Peer, after?: string): Subscription {
  if (asker.role) return { watching: false, why: "a sub-agent gets no idle notice" };
  if (inboundOf(mail, asker) === "refuse") return { watching: false, why: "this session refuses all mail" };
  const watch: Watch = {
    id: mail.host.newId(),
    asker: addressOf(asker),
    target: addressOf(target),
    after,
    causes: after ? [after] : mail.turns.causesOf(asker).map(({ id }) => id),
    deadline: deadlineAfter(mail, mail.policy.settings().idleWatchExpiry),
  };
  const isNew = !mail.store.watches.get(target.id, asker.id);
  mail.store.watches.put(watch, target.id, asker.id);
  if (isNew) mail.announce("watch", watch);
  mail.tasks.background("sending an idle notice", () => settleWatch(mail, watch));
  return { watching: true };
}

export async function settleWatches(mail: Mail): Promise<void> {
  for (const watch of mail.store.watches.all()) {
    await mail.tasks.attemptAsync("sending an idle notice", () => settleWatch(mail, watch));
  }
}

interface WatchFacts {
  asker?: Peer;
  found?: Peer;
  /** Whether the target and its sub-agents had nothing to do. */
  wasIdle?: boolean;
  words?: string;
}

function settleWatch(mail: Mail, watch: Watch): Promise<void> {
  const commit = ({ asker, found, wasIdle, words = "" }: WatchFacts): void => {
    if (!asker || asker.archived) return close(mail, watch);
    if (mail.host.now() >= (watch.deadline ?? Infinity))
      return close(mail, watch, () => tellNone(mail, watch, "in time"));
    if (found && inboundOf(mail, found) === "refuse") return;
    const target = found?.archived ? undefined : found;
    if (target && !(wasIdle && hasNoWork(mail, target, watch))) return;

    const line = target && mayQuote(mail, asker, target) ? plainLine(words, MAX_STATUS_CHARS) : "";
    close(mail, watch, () => notify(mail, watch, asker, target, line));
  };
  return withFacts(mail.directory, () => gatherFor(mail, watch), commit);
}

async function gatherFor(mail: Mail, watch: Watch): Promise<WatchFacts> {
  const [asker, found] = await Promise.all([watch.asker, watch.target].map(({ id }) => mail.directory.get(id)));
  if (!asker || !found || found.archived || inboundOf(mail, found) === "refuse") return { asker, found };
  const wasIdle = hasNoWork(mail, found, watch) && !(await mail.host.hasDelegatedWork(found));
  const words = wasIdle && mayQuote(mail, asker, found) ? await mail.host.lastWords(found) : undefined;
  return { asker, found, wasIdle, words };
}

/** Ends a watch and acts on it in one step, unless it was ended or replaced in the meantime. */
function close(mail: Mail, { id, target, asker }: Watch, act?: () => void): void {
  mail.store.transaction(() => {
    if (mail.store.watches.get(target.id, asker.id)?.id !== id) return;
    mail.store.watches.delete(target.id, asker.id);
    act?.();
  });
}

function notify(mail: Mail, watch: Watch, asker: Peer, target: Peer | undefined, words: string): void {
  const inbound = inboundOf(mail, asker);
  if (inbound === "hold") mail.announce("idle-for-person", watch);
  if (inbound !== "accept") return;

  const causes = watch.causes.flatMap((id): Message | [] => mail.store.messages.get(id) ?? []);
  const blank = draftFromScript(mail, addressOf(asker), causes);
  const draft = {
    ...blank,
    from: watch.target,
    sender: target ? mail.policy.partyOf(target) : blank.sender,
    notice: { at: mail.host.now(), ended: !target },
  };
  const accepted = judge(mail, { ...draft, chars: words.length }, asker, target).status === "queued";
  const text = accepted ? words : "";
  const notice = admit(mail, {
    draft: { ...draft, chars: text.length },
    text,
    to: asker,
    from: target,
    answers: watch.id,
  });
  if (notice.status === "refused") tellNone(mail, watch, `(${notice.reason})`);
}

function tellNone(mail: Mail, { id, asker, target }: Watch, why: string): void {
  mail.store.news.put({ id, line: `No idle notice came from ${quoted(target.name)} ${why}.` }, asker.id, id);
}

function hasNoWork(mail: Mail, target: Peer, { after }: Watch): boolean {
  const attached = after ? mail.store.messages.get(after) : undefined;
  if (attached && isOpen(attached.status)) return false;
  if (mail.store.messages.open(target.id).some(({ status, quiet }) => status !== "held" && !quiet)) return false;
  return !mail.host.busy(target);
}

function mayQuote(mail: Mail, asker: Peer, target: Peer): boolean {
  return inboundOf(mail, target) === "accept" && !mail.policy.outOfScope(asker, "read")(target);
}

function inboundOf(mail: Mail, session: Peer): string {
  return mail.policy.inboundSetting(session)?.inbound ?? "accept";
}
