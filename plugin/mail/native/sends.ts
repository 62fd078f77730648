/** The life of a message that the gateway carries: `handed-off`, then `delivered`, or `failed` if it is lost. */
import type { Peer } from "../sessions/directory.ts";
import { senderOf, signerOf, viaOf } from "../send/drafts.ts";
import { markerOf } from "../text/envelope.ts";
import type { DeliveryEvidence } from "../host.ts";
import { deliverUnread } from "../delivery/in-flight.ts";
import { judge } from "../decision/judge.ts";
import { amend, markDelivered, move } from "../ledger.ts";
import type { Mail } from "../mail.ts";
import type { Message } from "../message.ts";
import { addressOf } from "../sessions/names.ts";
import type { Turn } from "../provenance/turns.ts";

/** The gateway gives itself 10 s to take a send. Until then, one that shows nowhere is not lost. */
const ADMISSION_MS = 12_000;

/** The gateway passes the receiver's answer back unasked, and in the sender's own name. Would policy let it? */
export function wayBackIsOpen(mail: Mail, from: Peer, to: Peer): boolean {
  if (signerOf(from, to) !== from) return false;
  const via = [...viaOf(mail.turns.of(from.id)?.causes ?? []), senderOf(mail, from, from)];
  const answer = { from: addressOf(to), sender: mail.policy.partyOf(to), via, chars: 1 };
  const { status, reason } = judge(mail, answer, from, to);
  return status === "queued" && (reason === "family" || !mail.policy.toolDenial(to, "sessions_send"));
}

/** The gateway lends a turn its sender's owner rights, so one that has a peer's words counts as borrowed. */
export function expose(mail: Mail, turn: Turn, messages: Message[], { borrowed = true } = {}): void {
  turn.borrowed = borrowed;
  turn.causes.push(...messages.filter((message) => !turn.causes.includes(message)));
  mail.turns.save(turn);
}

/** A message has shown up in a turn's prompt. It is delivered when the model is called. */
export function arrive(mail: Mail, turn: Turn, message: Message): void {
  expose(mail, turn, [amend(mail, message, { run: turn.run })]);
}

/** Finds out what became of the messages that no turn has been seen to take. */
export async function settleHandedOff(mail: Mail): Promise<void> {
  for (const message of mail.store.messages.open()) {
    if (message.status !== "handed-off" || !mail.host.ready()) continue;
    const fate = await fateOf(mail, message).catch((error: unknown) => {
      mail.host.warn("following a native send", error);
      return "pending";
    });
    const current = mail.store.messages.get(message.id);
    if (fate === "pending" || current?.status !== "handed-off" || current.run !== message.run) continue;
    if (fate === "given") markDelivered(mail, current);
    else if (fate === "unread") mail.store.transaction(() => deliverUnread(mail, current));
    else move(mail, current, { status: "failed", reason: "host-error", detail: "the gateway rejected or lost it" });
  }
}

async function fateOf(mail: Mail, message: Message): Promise<DeliveryEvidence> {
  const { host } = mail;
  const to = await host.directory.get(message.to.id);
  const steered = mail.turns.of(message.to.id)?.causes.some(({ id }) => id === message.id);
  const mayStillCome = (): boolean => host.now() - message.at < ADMISSION_MS || (to !== undefined && host.busy(to));
  if (!steered && mayStillCome()) return "pending";
  const fate = to ? await host.trace(to, { marker: markerOf(message) }) : "lost";
  return fate !== "given" && mayStillCome() ? "pending" : fate;
}
