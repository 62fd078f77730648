/** Judges each run of a job that a session added, because the policy or the sessions may have changed since. */
import type { Ruling } from "../../mail/decision/decide.ts";
import type { JobAuthor } from "../../mail/marks/jobs.ts";
import { BOARD, placeOf } from "../../mail/provenance/jobs.ts";
import { NO_SOURCES } from "../../mail/provenance/sources.ts";
import { blankDraft } from "../../mail/send/drafts.ts";
import type { Peer } from "../../mail/sessions/directory.ts";
import { addressOf } from "../../mail/sessions/names.ts";
import type { RunContext } from "../service/run-hooks.ts";
import { isScheduledRun } from "../sessions/origin.ts";
import { runIn } from "./automations.ts";
import type { GuardService } from "./call.ts";

/** Whether the turn is a job's or a Workboard card's, whose text a session may have written earlier. */
export function runsStoredText({ id }: Peer, { trigger, inputProvenance }: RunContext): boolean {
  return isScheduledRun(trigger) || (placeOf(id) === BOARD && !inputProvenance);
}

/**
 * Gives the reason to stop such a turn, if there is one. The turn's text then goes to its session as
 * a message from the job's author, which policy confines, holds or refuses like any other.
 */
export async function judgeJobRun(service: GuardService, session: Peer, prompt: string): Promise<string | undefined> {
  const { mail, directory } = service;
  const authors = mail.confine.sides.isConfined(session) ? [] : mail.marks.jobs.authorsOf(session, prompt);
  if (authors.length === 0) return undefined;
  const receivers = (await runIn(service, session)).map((receiver) => receiver.session);
  const to = (session.jobId && (await directory.get(session.jobId))) || session;
  const living = await Promise.all(authors.map(({ from }) => directory.get(from.id)));
  mail.refreshPolicy([session]);

  const isReachable = (one?: Peer): boolean =>
    !one || placeOf(session.id) !== session.id || !mail.policy.outOfScope(one, "native-reach")(session);
  if (!living.every(isReachable)) {
    const detail = "the job's author can no longer reach its session";
    mail.ledger.log({
      event: "automations",
      from: authors[0]!.from,
      to: addressOf(to),
      status: "refused",
      reason: "unreachable",
      detail,
    });
    return detail;
  }
  const author = authors.find((one) => receivers.some((receiver) => !mayRun(service, one, receiver)));
  if (!author) return void confineRun(service, session, authors, receivers);
  const { from, sender, marks, via, taskFacts } = author;
  const waiting = mail.messages
    .open(to.id)
    .find((one) => one.status === "held" && one.from.id === from.id && !one.call);
  const draft = { ...blankDraft(mail, addressOf(to), NO_SOURCES), from, sender, marks, via, taskFacts };
  const { id, status, confined } =
    waiting ??
    mail.sender.admit({
      draft,
      text: prompt,
      to,
      origin: { by: taskFacts?.by === "stranger" ? "stranger" : "job", text: prompt },
    });
  return `policy no longer lets its author give work to this session. Its text is the message ${id}, which is ${confined ? "confined" : status}`;
}

function mayRun(service: GuardService, author: JobAuthor, to: Peer): boolean {
  return (rulingOn(service, author, to)?.status ?? "queued") === "queued";
}

/** A job that works on its author's behalf is not judged, unless it could do more than its author. */
function rulingOn({ mail }: GuardService, author: JobAuthor, to: Peer): Ruling | undefined {
  const gains = author.sender.class !== "bypassing" && mail.policy.classOf(to).receives === "bypassing";
  return author.own && !gains ? undefined : mail.judge.delegation(author, to);
}

/** The run goes ahead on the terms that policy gives it, and on those under which its author wrote it. */
function confineRun(service: GuardService, session: Peer, authors: JobAuthor[], receivers: Peer[]): void {
  const { tasks, confine } = service.mail;
  for (const author of authors) {
    const rulings = receivers.flatMap((to) => rulingOn(service, author, to) ?? []);
    for (const grounds of [{ terms: author.sender.inPlace }, ...rulings].filter(({ terms }) => terms))
      confine.bonds.add(session.id, tasks.begin(addressOf(session)).task, { ...grounds, ...author });
  }
}
