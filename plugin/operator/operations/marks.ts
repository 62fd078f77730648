import type { Mark } from "../../mail/marks/mark.ts";
import type { Peer } from "../../mail/sessions/directory.ts";
import { nameOf } from "../../mail/sessions/names.ts";
import { fold } from "../../policy/pattern.ts";
import { oneLine } from "../layout.ts";
import { sessionNamed } from "../lookup.ts";
import { storyOf } from "../mark-story.ts";
import { localTime } from "../narrow.ts";
import { BadRequest, defineOperation, type OperationContext } from "../operation.ts";

interface Marked {
  session: string;
  name: string;
  marks: Mark[];
}

interface Clearing {
  removed?: string[];
  kept?: { mark: string; why: string }[];
}

export const marks = defineOperation({
  name: "marks",
  scope: "operator.admin",
  summary: "List the marks on sessions, or clear one session's",
  words: ["action", "session"],
  actionMethods: ["clear"],

  async run(context, { action, session: typed, mark }): Promise<{ sessions: Marked[]; cleared: boolean } & Clearing> {
    const session = typed ? await sessionNamed(context.mail, typed, { archived: true }) : undefined;
    if (action === "clear" && !session) throw new BadRequest("name the session, as in: marks clear NAME");
    const clearing = action === "clear" ? await clear(context, session!, mark && fold(mark)) : {};
    const sessions = session ? [describe(context, session)] : await allMarked(context);
    return { sessions, cleared: Boolean(clearing.removed?.length), ...clearing };
  },

  render({ sessions, removed, kept = [] }, screen) {
    const lines = sessions.flatMap(({ name, marks }) => [
      marks.length > 0 ? `${oneLine(name)} is marked:` : `${oneLine(name)} has no marks.`,
      ...marks.map((mark) => `- ${storyOf(mark, (at) => localTime(at, screen.timeZone))}`),
    ]);
    if (removed) {
      const done = removed.map((mark) => `Cleared the mark ${oneLine(mark)} from ${oneLine(sessions[0]!.name)}.`);
      const left = kept.map(({ mark, why }) => `The mark ${oneLine(mark)} was not cleared, because ${why}.`);
      return [...done, ...left, ...(done.length + left.length > 0 ? [] : ["Nothing was cleared."]), ...lines];
    }
    if (sessions.every(({ marks }) => marks.length === 0)) return lines.length > 0 ? lines : ["No session has a mark."];
    return [...lines, "", `A reset ends a session's marks, and so does ${screen.command} marks clear NAME.`];
  },
});

/** It clears the marks of the session's jobs and of the files in its workspace too. */
async function clear({ mail, by }: OperationContext, session: Peer, only?: string): Promise<Clearing> {
  const stored = [
    ...(await mail.marks.clear(session, by, only)),
    ...mail.marks.jobs.clear(session, only),
    ...mail.marks.files.clear(session.promptFolders ?? [], only),
  ];
  await mail.upkeep.reconsider(session.id);
  const lasting = mail.marks.namesOf(session).filter((name) => name === (only ?? name));
  const kept = lasting.map((mark) => ({ mark, why: "the policy gives it to every such session" }));
  if (only && stored.length + lasting.length === 0) kept.push({ mark: only, why: "the session has no such mark" });
  return { removed: [...new Set(stored)].filter((name) => !lasting.includes(name)), kept };
}

async function allMarked(context: OperationContext): Promise<Marked[]> {
  const ids = new Set(context.mail.marks.sessions());
  const sessions = ids.size > 0 ? await context.mail.host.directory.all() : [];
  return sessions
    .flatMap((session) => (ids.has(session.id) ? describe(context, session) : []))
    .filter(({ marks }) => marks.length > 0);
}

function describe({ mail }: OperationContext, session: Peer): Marked {
  return { session: session.key, name: nameOf(session), marks: mail.marks.of(session) };
}
