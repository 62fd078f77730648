/** An answer whose asker has gone, such as a job's run, is logged, and posted to that job's chat or else to the owners. */
import type { Ruling } from "../decision/decide.ts";
import type { Message } from "../message.ts";
import type { Sources } from "../provenance/sources.ts";
import { draftFrom, outwardSignerOf } from "../send/drafts.ts";
import type { SendRequest } from "../send/request.ts";
import type { Peer } from "../sessions/directory.ts";
import type { Ports } from "./ports.ts";

type Answer = Pick<SendRequest, "text" | "writtenSince"> & { from: Peer; sources: Sources };

export const ASKER_GONE: Ruling = {
  status: "expired",
  reason: "session-ended",
  detail: "its asker has ended, so it is shown to a person",
};

/** `job` is the session of the job that asked, if a job did. Call it in the commit that settles the question. */
export function postOrphanAnswer(ports: Ports, question: Message, answer: Answer, job?: Peer): Message {
  const { policy, ledger, judge, outbox } = ports;
  const { from, text, sources, writtenSince } = answer;
  const signer = outwardSignerOf(from);
  const draft = {
    ...draftFrom(ports, from, signer, question.from, sources, { writtenSince }),
    ...{ replyTo: question.id, answer: true, chars: text.length },
  };
  const denial = policy.toolDenial(from, "peers_send");
  if (denial?.layer) return ledger.enter(draft, { status: "refused", reason: "tool-denied", layer: denial.layer });
  const tally = { pair: `orphans ${from.id}`, digest: draft.id };
  const message = ledger.enter(draft, ASKER_GONE, { text: text.slice(0, policy.settings().maxMessageChars), tally });
  // Others may read a job's chat, so it gets only what the job itself could have been told.
  const isForJob =
    job !== undefined && judge.message({ ...draft, taskFacts: question.taskFacts }, job, signer).status === "queued";
  outbox.owners.addAnswer(message, isForJob ? job.id : undefined);
  return message;
}
