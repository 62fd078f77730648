/** The log by task, newest first. A task's parts are its messages and calls, each with its entries. */
import { setImmediate as yieldThread } from "node:timers/promises";
import { MAX_STEPS } from "../../mail/control/survey.ts";
import type { AuditQuery, AuditRow } from "../../mail/ledger/ledger.ts";
import { WAYS_TO_MATCH } from "../../mail/ledger/text-index.ts";
import { showStoredCall } from "../../mail/text/call-text.ts";
import { show } from "../../policy/document/diagnostic.ts";
import { fold } from "../../policy/pattern.ts";
import { maskedPreview, storedId, timeOf } from "../lookup.ts";
import { BadRequest, defineOperation, type OperationContext } from "../operation.ts";
import { masked, type LogEntry } from "../operations/log.ts";
import { REQUEST_CHARS, summariesOf, type TaskSummary } from "../operations/tasks.ts";

const AT_ONCE = { entries: 1000, texts: 50 };
/** In a list, a task shows this many of its first entries, and the part that matched. */
const LISTED_STEPS = 12;
const MAX_IDS = 100;
/** Shared equally by the texts of a whole task. `peers.show` gives one that is cut. */
const MAX_TOTAL_CHARS = 500_000;

export interface Part {
  answer?: boolean;
  preview?: string;
  /** In a whole task: its text, while that is kept. */
  text?: string;
  cut?: boolean;
  /** It is why its task is listed. */
  matches?: boolean;
  /** Oldest first. */
  steps: (LogEntry & { description?: string })[];
}

/** A task, or an entry that belongs to none. */
export interface Exchange {
  key: string;
  task?: TaskSummary;
  parts: Part[];
  /** A whole task has more entries than were read, so some parts before its last are missing. */
  cut?: boolean;
}

export const activity = defineOperation({
  name: "activity",
  scope: "operator.admin",
  summary: "Search the log, by task",

  /** To read on, pass `cursor` as `before`. */
  async run(context, { text, id, session, status, since, until, before, whole = false, limit = 20 }) {
    const { mail } = context;
    if (whole && !id) throw new BadRequest("give the id of the task to read whole");
    await mail.background.attemptAsync("ending tasks", () => mail.control.survey.endFinished());
    const now = mail.host.now();
    const filters = { party: session?.trim(), status, since: timeOf(since, now), until: timeOf(until, now) };
    const words = text?.trim();
    if (words && id) throw new BadRequest("search for words or for an id, not for both");
    const hits = id
      ? withId(context, id.trim(), filters)
      : words
        ? withWords(context, words, filters)
        : newestFirst(context, filters, before);

    // The cursor of a search for words counts the tasks that earlier pages have shown.
    const skipped = words ? (before ?? 0) : 0;
    const all = new Map<string, AuditRow>();
    let cursor: number | undefined;
    for await (const row of hits) {
      const key = row.task ?? row.id ?? String(row.seq);
      if (all.has(key)) continue;
      if (all.size === skipped + (whole ? 1 : limit)) {
        cursor = id ? undefined : words ? all.size : row.seq + 1;
        break;
      }
      all.set(key, row);
    }

    const found = new Map([...all].slice(skipped));
    const tasks = [...found.keys()].flatMap((key) => mail.tasks.get(key) ?? []);
    const summaries = await summariesOf(context, tasks, whole ? REQUEST_CHARS.whole : REQUEST_CHARS.listed);
    const exchanges = [...found].map(([key, row]): Exchange => {
      const task = summaries.find((each) => each.id === key);
      const cut = whole && mail.ledger.entries({ task: key, limit: MAX_STEPS + 1 }).length > MAX_STEPS;
      return { key, task, parts: partsAround(context, row, whole), cut: cut || undefined };
    });
    return { exchanges, cursor };
  },
});

function partsAround(context: OperationContext, hit: AuditRow, whole: boolean): Part[] {
  const { ledger, messages, policy } = context.mail;
  const { task, id } = hit;
  const first = task ? ledger.entries({ task, after: 0, limit: whole ? MAX_STEPS : LISTED_STEPS }) : [];
  const ids = [...new Set([...first, hit].flatMap((row) => row.id ?? []))];
  const own = ids.length > 0 ? ledger.entries({ ids, after: 0, limit: 10 * MAX_STEPS }) : [];
  const rows = [...new Map([...first, ...own, hit].map((row) => [row.seq, row])).values()].sort(
    (a, b) => a.seq - b.seq,
  );
  return [...Map.groupBy(rows, (row) => row.id ?? row.seq).values()].map((steps) => {
    const message = steps[0]!.id ? messages.get(steps[0]!.id) : undefined;
    return {
      answer: message?.replyTo !== undefined,
      preview: message && maskedPreview(context, message.id),
      ...(whole && message && textOf(context, message.id, Math.floor(MAX_TOTAL_CHARS / ids.length))),
      matches: id ? steps[0]!.id === id : steps[0]!.seq === hit.seq,
      steps: steps.map((row) => ({
        ...masked(context, { ...row, input: undefined }),
        description: policy.descriptionOf(row),
      })),
    };
  });
}

/** As `show` gives it: not masked. */
function textOf({ mail }: OperationContext, id: string, maxChars: number): Pick<Part, "text" | "cut"> {
  const [stored, tool] = [mail.messages.text(id), mail.messages.get(id)?.call?.tool];
  const text = stored && tool ? showStoredCall(tool, stored).text : stored;
  return { text: text?.slice(0, maxChars), cut: (text?.length ?? 0) > maxChars };
}

/** Reads a short stretch of the log at a time, so that a search which finds little does not block the gateway. */
async function* newestFirst(
  { mail }: OperationContext,
  filters: Partial<AuditQuery>,
  start?: number,
): AsyncGenerator<AuditRow> {
  for (let before = start; ; await yieldThread()) {
    const [newest] = mail.ledger.entries({ before, limit: 1 });
    if (!newest || newest.at < (filters.since ?? 0)) return;
    const after = Math.max(0, newest.seq - AT_ONCE.entries);
    for (const row of mail.ledger
      .entries({ ...filters, after, before: newest.seq + 1, limit: AT_ONCE.entries })
      .reverse()) {
      // An earlier page has shown a task that has a later entry.
      const [last] = start && row.task ? mail.ledger.entries({ ...filters, task: row.task, limit: 1 }) : [];
      if (!last || last.seq < start!) yield row;
    }
    before = after + 1;
  }
}

/** The id is a message's or a task's, or its start. */
function* withId({ mail }: OperationContext, typed: string, filters: Partial<AuditQuery>): Generator<AuditRow> {
  const ids = new Set([...mail.texts.idsStartingWith(storedId(mail, typed), MAX_IDS), fold(typed)]);
  const lastOf = (query: Partial<AuditQuery>): AuditRow[] =>
    [...ids].flatMap((id) =>
      [{ id }, { task: id }].flatMap((own) => mail.ledger.entries({ ...query, ...own, limit: 1 })),
    );
  if (lastOf({}).length === 0) throw new BadRequest(`no message or task has an id that starts with ${show(typed)}`);
  yield* lastOf(filters).sort((a, b) => b.seq - a.seq);
}

/** Whole words come first, and messages before requests. The starts of words are tried only if there is no whole one. */
async function* withWords(
  { mail }: OperationContext,
  text: string,
  filters: Partial<AuditQuery>,
): AsyncGenerator<AuditRow> {
  const words = text.split(/[\s\p{Cc}]+/u).filter((word) => /[\p{L}\p{N}]/u.test(word));
  if (words.length === 0) throw new BadRequest("a search finds only words of letters or digits");
  let hasFound = false;
  for (const match of WAYS_TO_MATCH) {
    if (match === "start" && hasFound) continue;
    for (const [table, key] of [
      ["messages", "id"],
      ["tasks", "task"],
    ] as const) {
      for (let before: number | undefined; ; await yieldThread()) {
        const texts = mail.texts.find(table, { words, match, before, limit: AT_ONCE.texts });
        const rows = texts.flatMap(({ id }) => mail.ledger.entries({ ...filters, [key]: id, limit: 1 }));
        hasFound ||= rows.length > 0;
        yield* rows;
        if (texts.length < AT_ONCE.texts) break;
        before = texts.at(-1)!.seq;
      }
    }
  }
}
