import { setImmediate as yieldThread } from "node:timers/promises";
import type { AuditRow } from "../../mail/ledger/ledger.ts";
import { findSession } from "../../mail/sessions/lookup.ts";
import { fold } from "../../mail/sessions/names.ts";
import { plainLine } from "../../mail/text/plain-text.ts";
import { marksOfParty } from "../../policy/session.ts";
import { grounds, oneLine, sentence, table, timestamp } from "../layout.ts";
import { keyOf, maskedPreview, storedId, timeOf, type Ends } from "../lookup.ts";
import { byDay, fromTo } from "../narrow.ts";
import { defineOperation, type OperationContext } from "../operation.ts";

const NAME_CHARS = 200;
const DETAIL_CHARS = 1000;

export interface LogEntry extends Omit<AuditRow, "from" | "to">, Partial<Ends> {
  /** The beginning of the message, with credentials masked, for as long as its text is kept. */
  preview?: string;
}

export const log = defineOperation({
  name: "log",
  scope: "operator.admin",
  summary: "Read the audit log",
  chatDefaults: { limit: 15 },

  /** Oldest first. To read on, pass `cursor` as `after`. */
  async run(context, { from, to, id, task, since, until, limit = 50, ...filters }) {
    const { mail } = context;
    const rows = mail.ledger.entries({
      ...filters,
      id: id && storedId(mail, id),
      task: task && (mail.tasks.get(task) ? task : fold(task)),
      from: from && (await party(context, from)),
      to: to && (await party(context, to)),
      since: timeOf(since, mail.host.now()),
      until: timeOf(until, mail.host.now()),
      limit,
    });
    const previews = new Map<string | undefined, string | undefined>();
    const entries: LogEntry[] = [];
    for (const row of rows) {
      if (row.id && !previews.has(row.id)) previews.set(row.id, maskedPreview(context, row.id));
      entries.push({ ...masked(context, row), preview: previews.get(row.id) });
      // A thousand texts can be a gigabyte to read.
      await yieldThread();
    }
    return { entries, cursor: rows.at(-1)?.seq ?? filters.after ?? 0 };
  },

  render({ entries }, { chat, timeZone }) {
    if (entries.length === 0) return ["No entry matches."];
    if (chat) return byDay(entries, timeZone, linesOf);
    return table(
      entries.map((entry) => ({
        time: timestamp(entry.at),
        id: entry.id,
        task: entry.task,
        from: entry.fromName,
        to: entry.toName,
        what: whatOf(entry),
        why: whyOf(entry),
        by: entry.by,
        text: entry.preview && plainLine(entry.preview, 50),
      })),
    );
  },

  next({ entries }) {
    const id = entries.findLast(({ preview }) => preview)?.id;
    return id ? [{ label: "Read the last message", command: `/peers show ${id}` }] : [];
  },
});

function linesOf(entry: LogEntry): string[] {
  const [what, why] = [whatOf(entry), whyOf(entry)];
  const outcome = why && why !== what ? `${what}: ${sentence(why)}` : what;
  return [fromTo(entry), outcome, entry.by && `by ${oneLine(entry.by)}`, entry.id].flatMap((line) => line || []);
}

function whatOf({ event, status, outcome }: LogEntry): string {
  return [event !== "message" && event, status, outcome].filter(Boolean).join(" ");
}

function whyOf(entry: LogEntry): string {
  const marks = entry.input?.kind === "arrival" ? marksOfParty(entry.input.from) : [];
  const marked = marks.length > 0 && `marked ${marks.join(", ")}`;
  return [grounds(entry), marked, entry.detail, ...wouldHave(entry)].filter(Boolean).join(": ");
}

/**
 * An agent's id means all of its sessions. A session that exists is followed by its id, whatever it was called at the
 * time. Others match as they were logged.
 */
async function party({ mail }: OperationContext, typed: string): Promise<string> {
  const name = fold(typed);
  if (name === "script" || name === "person") return name;
  const found = await findSession(mail, typed, () => undefined);
  if ("session" in found && !(found.session.main && found.session.agent === name)) return found.session.id;
  const isAgent = (await mail.directory.all()).some(({ agent, gateway }) => agent === name && !gateway);
  return isAgent ? `agent:${name}:` : typed.trim();
}

export function masked({ mask }: OperationContext, { from, to, detail, ...row }: AuditRow): LogEntry {
  return {
    ...row,
    ...(from && { from: keyOf(from), fromName: mask(from.name, NAME_CHARS) }),
    ...(to && { to: keyOf(to), toName: mask(to.name, NAME_CHARS) }),
    detail: detail && mask(detail, DETAIL_CHARS),
  };
}

function wouldHave({ observed = [] }: LogEntry): string[] {
  return observed.map((decision) => `if enforced, ${decision.inbound} (${grounds(decision)})`);
}
