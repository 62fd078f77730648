/** What a person does with held mail. The first decision stands: a later one only learns how it ended. */
import { amend, deadlineAfter, move } from "./ledger.ts";
import type { Mail } from "./mail.ts";
import type { Message } from "./message.ts";
import { current, isHeld, review } from "./review.ts";
import { grantTrust } from "./trust.ts";

export interface Outcome {
  message: Message;
  /** False if it was no longer held. */
  decided: boolean;
}

/** Lists the holds for a person, which starts the clock of each class hold. */
export function listHeld(mail: Mail): Message[] {
  mail.refreshPolicy();
  review(mail, mail.store.messages.open());
  const held = mail.store.messages.open().filter(isHeld);
  if (!held.some(({ unseen }) => unseen)) return held;
  return mail.store.transaction(() => held.map((message) => markSeen(mail, message)));
}

/** A person can now see this hold. `message` must be as the store has it. */
export function markSeen(mail: Mail, message: Message): Message {
  if (!message.unseen) return message;
  return amend(mail, message, {
    unseen: undefined,
    deadline: deadlineAfter(mail, mail.policy.settings().dialogExpiry),
  });
}

export function approve(mail: Mail, id: string, { by, always }: { by: string; always?: boolean }): Outcome | undefined {
  return decide(mail, id, (held) => {
    const approved = move(mail, held, { status: "queued", reason: "approved", by }, { approved: true });
    if (always && !held.to.gateway) {
      grantTrust(mail, held, by);
      review(mail, mail.store.messages.open(held.to.id));
    }
    return approved;
  });
}

export function deny(mail: Mail, id: string, { by }: { by: string }): Outcome | undefined {
  return decide(mail, id, (held) => move(mail, held, { status: "denied", reason: "denied", by }));
}

function decide(mail: Mail, id: string, act: (held: Message) => Message): Outcome | undefined {
  mail.refreshPolicy();
  const message = current(mail, id);
  if (!message) return undefined;
  if (!isHeld(message)) return { message, decided: false };
  return { message: mail.store.transaction(() => act(message)), decided: true };
}
