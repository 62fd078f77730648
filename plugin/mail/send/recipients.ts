/** The first step of a send: find its target, and check the sender's tool and that target. */
import type { ReachQuery } from "../../policy/policy.ts";
import {
  accessOf,
  barrierOf,
  checkSend,
  checkTarget,
  type Checker,
  type Barrier,
  type Send,
} from "../../policy/send-checks.ts";
import type { Ruling } from "../decision/decide.ts";
import { factsOf } from "../decision/judge.ts";
import type { Address } from "../message.ts";
import type { Peer } from "../sessions/directory.ts";
import { findSession, type Found } from "../sessions/lookup.ts";
import { addressOf } from "../sessions/names.ts";
import { plainLine } from "../text/plain-text.ts";
import type { SendPorts } from "./ports.ts";
import type { Addressing } from "./request.ts";

export type Lookup = Pick<SendPorts, "policy" | "directory" | "questions" | "confine">;
type Sending = Omit<Addressing, "to"> & Pick<Send, "withheld">;

/** Gives a test that says why this sender cannot reach a session. */
export function barrierFor(ports: Lookup, request: Sending = {}): Barrier {
  return barrierOf(checkerOf(ports), sendOf(ports, request));
}

/** Gathers the session that a request names. `checkRecipient` then says whether it may be sent to. */
export async function findRecipient(ports: Lookup, request: Addressing): Promise<Found> {
  const { from, to } = request;
  const find = (typed: string): Promise<Found> =>
    findSession(ports, typed, barrierFor(ports, request), from?.gateway ? undefined : from);
  const found = typeof to === "string" ? await find(to) : { session: to };
  if ("session" in found) {
    const { threadOf } = found.session;
    return threadOf ? { ...found, around: await ports.directory.get(threadOf) } : found;
  }
  // A thread's key is refused as a target even if the thread has no session yet.
  const [, around] = (typeof to === "string" && /^(.+?):thread:/i.exec(to)) || [];
  const parent = around === undefined ? found : await find(around);
  const isRefused = "session" in parent && ports.policy.threads(parent.session) !== "allow";
  return isRefused ? threadRefusal(ports, request, parent.session) : found;
}

export function checkRecipient(ports: Lookup, request: Sending, found: Found): Found {
  const { from } = request;
  const { session: to, around } = "session" in found ? found : {};
  const stop = checkSend(checkerOf(ports), sendOf(ports, request, to))(to);
  if (stop?.reason === "tool-denied") return refused({ reason: stop.reason, layer: stop.layer, detail: stop.why });
  if (stop?.reason === "self") return refused({ reason: stop.reason });
  if (stop?.reason === "thread-target") return threadRefusal(ports, request, around);
  const result = stop ? refused({ reason: stop.reason, cause: stop.why }) : found;
  if ("session" in result)
    return request.watching && (to!.role || to!.gateway) ? refused({ reason: "watch-unsupported" }) : result;
  if (result.refusal.reason !== "unreachable" || !from || from.gateway) return result;
  const scopes = ports.policy.scopes(from);
  const reach = accessOf(request) === "native-reach" ? (scopes.native.reach ?? "all") : scopes.reach;
  return refused({ ...result.refusal, detail: `no such session within your reach, which is "${reach}"` });
}

/** Whether the sender could name this session, if it has a tool to send with. */
export function mayName(ports: Lookup, request: Sending): (to: Peer) => boolean {
  const [checker, send] = [checkerOf(ports), sendOf(ports, request)];
  const barrier = barrierOf(checker, send);
  return (to) => !checkTarget(checker, send, barrier, to);
}

/** For the log. It gives nothing if something other than the sender's reach would still keep it from this session. */
export function reachQueryFor(ports: Lookup, request: Sending & { from: Peer }, to: Peer): ReachQuery | undefined {
  const send = sendOf(ports, request, to);
  if (to.archived || checkTarget(checkerOf(ports), send, () => undefined, to)) return undefined;
  const query = ports.policy.reachQuery(request.from, accessOf(send), to);
  return query && { ...query, from: factsOf(request.from), to: { ...factsOf(to), gateway: to.gateway } };
}

/** The address on a message that was refused before it had a receiver. */
export function unresolved(to: string | Peer): Address {
  return typeof to === "string" ? { id: "", name: plainLine(to, 200) } : addressOf(to);
}

export function refused(grounds: Omit<Ruling, "status">): { refusal: Ruling } {
  return { refusal: { ...grounds, status: "refused" } };
}

/** It names the conversation around the thread only if the caller can send there. */
function threadRefusal(ports: Lookup, request: Sending, around?: Peer): Found {
  const detail =
    around && mayName(ports, request)(around)
      ? `its parent is ${around.id}: send there`
      : 'nor can its parent: choose another session, or ask a person to set "threads: allow" in the policy';
  return refused({ reason: "thread-target", detail });
}

function checkerOf({ policy, directory }: Lookup): Checker {
  return { policy, remote: directory.remote };
}

/** Adds what only a running gateway knows of a send. */
function sendOf({ questions, confine }: Lookup, request: Sending, to?: Peer): Send {
  const { from, replyTo } = request;
  if (!from || from.gateway) return request;
  return {
    ...request,
    orphan: confine.sides.isOrphan(from),
    replyAddress: questions.given(from, replyTo)?.replyAddress,
    isAsker: to?.threadOf !== undefined && questions.questionFrom(to, { from, replyTo }) !== undefined,
  };
}
