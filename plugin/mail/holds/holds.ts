/** What a person does with held mail. The first decision stands: a later one only learns how it ended. */
import type { Sessions } from "../sessions/gather.ts";
import { amend, deadlineAfter, move } from "../ledger.ts";
import type { Mail } from "../mail.ts";
import type { Message } from "../message.ts";
import { isHeld, review, reviewWith, withCurrent } from "./review.ts";
import { grantTrust } from "../decision/grants.ts";

export interface Outcome {
  message: Message;
  /** False if it was no longer held. */
  decided: boolean;
}

/** Lists the holds for a person, which starts the clock of each class hold. It lists them even if nothing can be written. */
export async function listHeld(mail: Mail): Promise<Message[]> {
  const held = (): Message[] => mail.store.messages.open().filter(isHeld);
  await mail.tasks.attemptAsync("judging held mail again", () => {
    mail.refreshPolicy();
    return review(mail, () => mail.store.messages.open());
  });
  const listed = held();
  if (!listed.some(({ unseen }) => unseen)) return listed;
  const seen = (): Message[] => mail.store.transaction(() => listed.map((message) => markSeen(mail, message)));
  return mail.tasks.attempt("starting the clocks of holds", seen) ?? listed;
}

/** A person can now see this hold. `message` must be as the store has it. */
export function markSeen(mail: Mail, message: Message): Message {
  if (!message.unseen) return message;
  return amend(mail, message, {
    unseen: undefined,
    deadline: deadlineAfter(mail, mail.policy.settings().dialogExpiry),
  });
}

export function approve(
  mail: Mail,
  id: string,
  { by, always }: { by: string; always?: boolean },
): Promise<Outcome | undefined> {
  return decide(mail, id, (held, sessions) => {
    const approved = move(mail, held, { status: "queued", reason: "approved", by }, { approved: true });
    if (always && !held.to.gateway) {
      grantTrust(mail, held, sessions, by);
      reviewWith(mail, mail.store.messages.open(held.to.id), sessions);
    }
    return approved;
  });
}

export function deny(mail: Mail, id: string, { by }: { by: string }): Promise<Outcome | undefined> {
  return decide(mail, id, (held) => move(mail, held, { status: "denied", reason: "denied", by }));
}

function decide(
  mail: Mail,
  id: string,
  act: (held: Message, sessions: Sessions) => Message,
): Promise<Outcome | undefined> {
  return withCurrent(mail, id, (message, sessions) => {
    if (!message) return undefined;
    if (!isHeld(message)) return { message, decided: false };
    return { message: mail.store.transaction(() => act(message, sessions)), decided: true };
  });
}
