/** The log as exchanges, newest first: a message, with its answers and the calls that it led to. */
import { setImmediate as yieldThread } from "node:timers/promises";
import type { AuditQuery, AuditRow } from "../../mail/ledger/ledger.ts";
import type { Message } from "../../mail/message.ts";
import { maskedPreview, storedId, timeOf } from "../lookup.ts";
import { defineOperation, type OperationContext } from "../operation.ts";
import { masked, party, type LogEntry } from "../operations/log.ts";

const ENTRIES_AT_ONCE = 1000;
const MAX_MESSAGES = 50;

export interface Exchange {
  key: string;
  /** Each message's entries, oldest first. An entry that is about no message stands alone. */
  parts: { answer?: boolean; preview?: string; steps: (LogEntry & { description?: string })[] }[];
}

export const activity = defineOperation({
  name: "activity",
  scope: "operator.admin",
  summary: "Search the log, by exchange",

  /** To read on, pass `cursor` as `before`. */
  async run(context, { id, session, status, since, until, before, limit = 20 }) {
    const { mail } = context;
    const filters = {
      ids: id ? [storedId(mail, id.trim())] : undefined,
      party: session && (await party(context, session)),
      status,
      since: timeOf(since, mail.host.now()),
      until: timeOf(until, mail.host.now()),
    };
    const found = new Map<string, { row: AuditRow; messages: Map<string, Message> }>();
    let cursor: number | undefined;
    for await (const row of newestFirst(context, filters, before)) {
      const related = relatedTo(context, row.id);
      const key = related[0]?.id ?? row.id ?? String(row.seq);
      if (!found.has(key) && found.size === limit) {
        cursor = row.seq + 1;
        break;
      }
      const { messages } = found.get(key) ?? found.set(key, { row, messages: new Map() }).get(key)!;
      for (const message of related) if (messages.size < MAX_MESSAGES) messages.set(message.id, message);
    }

    const idsOf = (row: AuditRow, messages: Map<string, Message>): string[] =>
      messages.size > 0 || !row.id ? [...messages.keys()] : [row.id];
    const ids = [...found.values()].flatMap(({ row, messages }) => idsOf(row, messages));
    const times = [...found.values()].flatMap(({ row, messages }) => [row, ...messages.values()].map(({ at }) => at));
    const rows = ids.length > 0 ? await Array.fromAsync(newestFirst(context, { ids, since: Math.min(...times) })) : [];
    const byId = Map.groupBy(rows.reverse(), (row) => row.id);
    const exchanges = [...found].map(([key, { row, messages }]): Exchange => {
      const parts = row.id ? idsOf(row, messages).flatMap((id) => [byId.get(id) ?? []]) : [[row]];
      const logged = parts.filter((steps) => steps.length > 0).sort((a, b) => a[0]!.seq - b[0]!.seq);
      return { key, parts: logged.map((steps) => partOf(context, steps, messages.get(steps[0]!.id ?? ""))) };
    });
    return { exchanges, cursor };
  },
});

function partOf(context: OperationContext, rows: AuditRow[], message?: Message): Exchange["parts"][number] {
  const steps = rows.map((row) => ({
    ...masked(context, { ...row, input: undefined }),
    description: context.mail.policy.descriptionOf(row),
  }));
  return { answer: message?.replyTo !== undefined, preview: message && maskedPreview(context, message.id), steps };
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
    const after = Math.max(0, newest.seq - ENTRIES_AT_ONCE);
    yield* mail.ledger.entries({ ...filters, after, before: newest.seq + 1, limit: ENTRIES_AT_ONCE }).reverse();
    before = after + 1;
  }
}

/** The message, after all that led to it and before its answers. */
function relatedTo({ mail }: OperationContext, id?: string): Message[] {
  const follow = (next: (message: Message) => string | undefined): Message[] => {
    const chain: Message[] = [];
    for (let at = id; at !== undefined && chain.length < MAX_MESSAGES;) {
      const message = mail.messages.get(at);
      if (message) chain.push(message);
      at = message && next(message);
    }
    return chain;
  };
  const causes = follow(({ replyTo, call }) => replyTo ?? call?.confined?.work.at(-1));
  const answers = follow(({ reply }) => (reply?.state === "answered" ? reply.by : undefined));
  return [...causes.reverse(), ...answers.slice(1)];
}
