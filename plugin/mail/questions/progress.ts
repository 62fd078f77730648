/** How far the work on a message has come, as its sender may know it. */
import { isRemote, isWaiting } from "../delivery/state.ts";
import type { Base } from "../ledger/ledger.ts";
import { asks, endedUndelivered, isHeld, isOpen, type Message } from "../message.ts";
import type { Standing } from "../text/receipt.ts";
import { wasStopped, workOn } from "./state.ts";

/** Another gateway gives up on its work after this long. */
const ABROAD_MS = 24 * 3_600_000;

/** The messages for which anything is left to do, here or on another gateway. */
export function underWay({ store, host, tasks }: Base): Message[] {
  const abroad = store.messages.inOrder(tasks.allOpen().flatMap(({ askedAbroad = [] }) => askedAbroad));
  const isAwaited = ({ status, reply, at }: Message): boolean =>
    status === "delivered" && !reply && host.now() - at < ABROAD_MS;
  return [...store.messages.unsettled(), ...abroad.filter((one) => isAwaited(one) && !tasks.isStopped(one))];
}

export function standingOf(ports: Base, message: Message): Standing {
  const { store, tasks } = ports;
  const { id, status, reply } = message;
  if (wasStopped(message)) return { progress: "stopped" };
  if (status === "held") return { progress: "waiting-for-person" };
  if (isOpen(status)) {
    const brake = isWaiting(message) ? tasks.brakeOn(message) : undefined;
    return brake ? { progress: "waiting-for-person", waitsFor: brake } : { progress: "queued" };
  }
  if (reply?.state === "answered") {
    const answer = reply.by ? store.messages.get(reply.by) : undefined;
    if (!answer) return { progress: "answered" };
    if (endedUndelivered(answer)) return { progress: wasStopped(answer) ? "stopped" : "ended" };
    const { progress, waitsFor = "answer" } = isOpen(answer.status) ? standingOf(ports, answer) : { progress: "" };
    return progress === "waiting-for-person" ? { progress, waitsFor } : { progress: "answered" };
  }
  const isAbroad = status === "delivered" && isRemote(message) && asks(message) && !reply;
  if (!workOn(message) && !isAbroad) return { progress: "ended" };
  if (tasks.isStopped(message)) return { progress: "stopped" };
  const caused = store.messages.open().filter(({ causes }) => causes.some((cause) => cause.id === id));
  if (caused.some(isHeld)) return { progress: "waiting-for-person", waitsFor: "step" };
  const brake = caused.length > 0 ? tasks.brakeOn({ task: message.task }) : undefined;
  return brake ? { progress: "waiting-for-person", waitsFor: brake } : { progress: "working" };
}
