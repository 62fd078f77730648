/**
 * The gateway puts what a job or a webhook's run has posted into other sessions of its agent, with no hook: into the
 * main session, the session of the chat that got the post, and the session in which the job was made. So those sessions
 * get the run's marks as it ends.
 */
import type { Run } from "../../mail/host.ts";
import type { Mail } from "../../mail/mail.ts";
import type { Peer } from "../../mail/sessions/directory.ts";
import { nameOf } from "../../mail/sessions/names.ts";
import { isSilence } from "../../mail/text/envelope.ts";
import { rootOf } from "../../policy/session.ts";
import { sdk } from "../sdk/sdk.ts";
import { kindOf } from "../sessions/keys.ts";
import type { GuardService, Params } from "./call.ts";
import { judgeJobResult } from "./reports.ts";

const MARKING = "marking a job's result";

interface StoredJob {
  sessionKey?: string;
  sessionTarget?: string;
  delivery?: { mode?: string; to?: string; target?: string };
}

export function followJobResults(service: GuardService): void {
  const { events, background } = service.mail;
  events.on("turn-end", (turn) => {
    const { session } = turn;
    // A sub-agent's last words can take the place of its job's.
    if (isScheduled(session) || sdk.isSubagentSessionKey(session))
      void background.inOrder(MARKING, () => background.attemptAsync(MARKING, () => markResult(service, turn)));
  });
}

/** A turn that begins now may have a result in its prompt. */
export function whenResultsAreMarked({ background }: Mail): Promise<void> {
  return background.inOrder(MARKING, () => Promise.resolve());
}

/** The gateway copies a post of the `message` tool into the transcript of that chat's session, and a job's into its prompt. */
export async function markChat(service: GuardService, author: Peer, params: Params): Promise<void> {
  const { marks } = service.mail;
  const carried = marks.of(author);
  if (carried.length === 0) return;
  const target = sdk.readStringParam(params, "target") ?? sdk.readStringParam(params, "to");
  const [isJob, turn] = [isScheduled(author.id), service.mail.provenance.current(author.id)];
  const to = target ?? (isJob ? (await jobOf(service, author)).delivery?.to : undefined);
  const targets = [to, ...[params.targets].flat().filter((each) => typeof each === "string")];
  const getsIt = (one: Peer): boolean => targets.some((each) => isChat(one, each, isJob));
  for (const session of await sessionsOf(service, author, getsIt)) {
    if (isJob) marks.addCarried(session, carried, `was told what ${nameOf(author)} had posted`);
    else marks.addQuoted(session, carried);
    if (isJob && turn) judgeJobResult(service, session, author, turn);
  }
}

async function markResult(service: GuardService, turn: Run): Promise<void> {
  const { mail, directory } = service;
  const author = await directory.find(turn.session);
  const run = author && rootOf(author);
  const carried = run && isScheduled(run.id) ? mail.marks.of(author) : [];
  if (!run || carried.length === 0) return;
  const { delivery, sessionKey, sessionTarget } = await jobOf(service, run);
  const words = await mail.background.attemptAsync("reading a job's result", () => mail.host.lastWords(author));
  if (["none", "webhook"].includes(delivery?.mode ?? "") || (words && isSilence(words))) return;
  const origin = sessionKey && directory.idOf(sessionKey, run.agent);
  // On later releases a job can post to whoever the owner is.
  const isOwners = (one: Peer): boolean => delivery?.target === "owner" && /:(direct|dm):/.test(one.key);
  const isReader = (one: Peer): boolean =>
    one.id === origin || (sessionTarget !== "current" && (isChat(one, delivery?.to, true) || isOwners(one)));
  for (const session of await sessionsOf(service, run, isReader)) {
    mail.marks.addCarried(session, carried, `was given the result of ${nameOf(run)}`);
    judgeJobResult(service, session, run, turn);
  }
}

function isScheduled(id: string): boolean {
  return ["cron", "hook"].includes(kindOf(id));
}

/** A webhook's run has no stored job, and counts as one that announces its result. */
async function jobOf(service: GuardService, run: Peer): Promise<StoredJob> {
  const id = /:cron:([^:]+)/.exec(run.id)?.[1];
  return id ? service.storedJob(id).catch(() => ({})) : {};
}

async function sessionsOf({ directory }: GuardService, author: Peer, test: (one: Peer) => boolean): Promise<Peer[]> {
  return (await directory.all()).filter((one) => one.agent === author.agent && one.id !== author.id && test(one));
}

/** Whether a post to this target may be copied into the session. Direct chats usually share the main session. */
function isChat({ main, key, chat }: Peer, target: string | undefined, orMain: boolean): boolean {
  const id = target?.toLowerCase().replace(/^([a-z]+:)+/, "");
  return Boolean(
    (orMain && main) || (id && [key, chat?.to ?? ""].some((name) => `:${name.toLowerCase()}:`.includes(`:${id}:`))),
  );
}
