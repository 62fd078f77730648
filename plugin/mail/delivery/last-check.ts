/** A turn starts a moment after its mail was judged, and its mode is settled only then. So the mail is judged once more. */
import type { Peer } from "../sessions/directory.ts";
import { withSessions } from "../sessions/gather.ts";
import { judge, localEndsOf, localSenderOf } from "../decision/judge.ts";
import { move } from "../ledger.ts";
import type { Mail } from "../mail.ts";
import type { Message } from "../message.ts";
import { dropOverflow } from "../holds/review.ts";

/**
 * Takes out of a run the messages that policy no longer accepts, and gives the first of them. The host must then stop
 * the turn. A message that the host was to carry, and that is now held, is the plugin's to carry from here on.
 */
export function checkLast(mail: Mail, receiver: Peer, run: string, ids: string[]): Promise<Message | undefined> {
  const undelivered = (): Message[] =>
    mail.store.messages
      .inOrder(ids)
      .filter((message) => message.status === "handed-off" || (message.status === "queued" && message.run === run));

  return withSessions(
    mail.directory,
    () => localEndsOf(undelivered()),
    (sessions) => {
      const stopped = undelivered().flatMap((message) => {
        // The gateway stores some sessions only once their first turn is under way.
        const to = sessions(message.to.id) ?? receiver;
        mail.refreshPolicy([to]);
        const ruling = judge(mail, message, to, localSenderOf(message, sessions));
        return ruling.status === "queued" ? [] : move(mail, message, ruling, { run: undefined, opens: undefined });
      });
      if (stopped.length > 0) dropOverflow(mail, receiver.id);
      return stopped[0];
    },
  );
}
