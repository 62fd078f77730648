/**
 * The step from format 1 to format 2. Delivery and the duty to reply become states on each message, and what a turn has
 * read no longer points to other records. This file spells out both formats, so that later changes cannot alter it.
 */
import type { DatabaseSync } from "node:sqlite";

type Fields = Record<string, unknown>;

interface Row<T> {
  owner: string;
  key: string;
  at: number;
  record: T;
}

interface OldMessage {
  id: string;
  at: number;
  status: string;
  reason: string;
  from: { id: string; gateway?: string };
  sender: object;
  via: object[];
  chain: string;
  replyAddress?: string;
  repliesLeft?: number;
  run?: string;
  opens?: boolean;
  away?: boolean;
  approved?: boolean;
}

interface OldTurn {
  run: string;
  owes?: string;
  borrowed?: boolean;
  causes: string[];
  unanswered: string[];
}

export function toFormat2(database: DatabaseSync): void {
  const take = <T>(shelf: string): Row<T>[] => {
    const rows = database.prepare("DELETE FROM shelves WHERE shelf = ? RETURNING owner, key, at, record").all(shelf);
    return rows.map((row) => ({ ...row, record: JSON.parse(row.record as string) as T }) as Row<T>);
  };
  const insert = database.prepare("INSERT OR REPLACE INTO shelves VALUES (?, ?, ?, ?, ?)");
  const put = (shelf: string, { owner, key, at, record }: Row<unknown>): void =>
    void insert.run(shelf, owner, key, at, JSON.stringify(record));
  const select = database.prepare("SELECT record FROM messages WHERE id = ?");
  const sourcesOf = (ids: string[]): Fields => {
    const read = ids.flatMap((id) => select.all(id).map(({ record }) => JSON.parse(record as string) as OldMessage));
    const parties = new Set(read.flatMap(({ via, sender }) => [...via, sender]).map((party) => JSON.stringify(party)));
    return {
      via: [...parties].map((party) => JSON.parse(party) as object),
      chains: [...new Set(read.map(({ chain }) => chain))],
      foreign: read.some(({ reason, via }) => reason !== "family" || via.length > 0),
    };
  };
  const putTurn = (row: Row<Pick<OldTurn, "run" | "causes" | "borrowed">>): void => {
    const { run, causes, borrowed = false } = row.record;
    put("turn-records", {
      ...row,
      key: run,
      record: { sources: sourcesOf(causes), messages: causes, hasPeerInput: borrowed },
    });
  };

  for (const row of take<{ run: string; causes: string[] }>("exchanges")) {
    putTurn({ ...row, record: { ...row.record, borrowed: true } });
    put("exchanges", { ...row, record: { ...row.record, causes: undefined } });
  }
  const [unfinished, debts] = [take<OldTurn>("turns"), take<OldTurn>("debts")];
  for (const row of [...debts, ...unfinished]) putTurn(row);
  for (const row of unfinished) put("unfinished-turns", { ...row, record: row.record.run });
  for (const row of take<string[]>("lineages")) put("inherited-sources", { ...row, record: sourcesOf(row.record) });
  for (const row of take<{ causes: string[] }>("watches")) {
    put("watches", { ...row, record: { ...row.record, causes: undefined, sources: sourcesOf(row.record.causes) } });
  }
  for (const row of take<string>("session-layers")) {
    put("session-settings", { ...row, record: { session: row.owner, inbound: row.record } });
  }
  for (const row of take<{ from: Fields; to: Fields }>("trust")) {
    const [from, to] = [row.record.from, row.record.to].map(({ life, ...end }) => ({ ...end, generation: life }));
    put("trust", { ...row, record: { ...row.record, from, to } });
  }
  migrateMessages(database, new Set(take("unread").map(({ key }) => key)), [...debts, ...unfinished]);
}

function migrateMessages(database: DatabaseSync, unread: Set<string>, turns: Row<OldTurn>[]): void {
  const owing = new Map(turns.flatMap(({ record }) => record.unanswered.map((id) => [id, record] as const)));
  const { answeredBy, answers } = matchAnswers(database);
  const page = database.prepare("SELECT seq, record FROM messages WHERE seq > ? ORDER BY seq LIMIT 1000");
  const update = database.prepare("UPDATE messages SET record = ?, ended = iif(?, NULL, ended) WHERE seq = ?");
  for (let rows = page.all(0); rows.length > 0; rows = page.all(rows.at(-1)!.seq as number)) {
    for (const { seq, record } of rows) {
      const old = JSON.parse(record as string) as OldMessage;
      const delivery = deliveryOf(old, unread.has(old.id));
      const by = answeredBy.get(old.id);
      const work = by ? undefined : workOf(old, delivery.state, owing.get(old.id));
      const message = {
        ...old,
        ...{ run: undefined, opens: undefined, away: undefined, approved: undefined },
        ...answers.get(old.id),
        jobId: old.from.gateway ? undefined : /^(agent:[^:]+:cron:[^:]+):run:/.exec(old.from.id)?.[1],
        // Format 1 did not store the receiver's class, so the approval counts for any class.
        approval: old.approved ? { receiverClass: "bypassing" } : undefined,
        delivery,
        reply: by ? { state: "answered", by } : work,
      };
      update.run(JSON.stringify(message), Number(delivery.state === "reading" || work !== undefined), seq!);
    }
  }
}

/** Format 1 did not mark a question's first reply. Unmarked, a second reply would pass as its answer. */
function matchAnswers(database: DatabaseSync): { answeredBy: Map<string, string>; answers: Map<string, Fields> } {
  const [answeredBy, answers] = [new Map<string, string>(), new Map<string, Fields>()];
  const replies = database.prepare(`
    SELECT reply.id, question.id AS question,
      reply.record ->> 'converse' AND question.record ->> 'converse' AS converse
    FROM messages AS reply JOIN messages AS question ON question.id = reply.record ->> 'replyTo'
    WHERE reply.pair IS NOT NULL AND question.record ->> 'repliesLeft' AND question.record ->> 'replyAddress' = reply.receiver
    ORDER BY reply.seq`);
  for (const row of replies.iterate()) {
    const { id, question, converse } = row as { id: string; question: string; converse: number | null };
    if (answeredBy.has(question)) continue;
    answeredBy.set(question, id);
    // In a conversation only the receiver's turns are answers, and only the asker can start one.
    if (!answers.has(question)) answers.set(id, { answer: true, converse: converse ? true : undefined });
  }
  return { answeredBy, answers };
}

function deliveryOf({ status, run, opens, away, at }: OldMessage, isUnread: boolean): Fields & { state: string } {
  if (away) return { state: "remote" };
  if (isUnread) return { state: "reading", since: at, run, opens };
  if (status === "handed-off" || (status === "queued" && run)) return { state: "offered", since: at, run, opens };
  return status === "held" || status === "queued" ? { state: "waiting" } : { state: "done", run, opens };
}

/** A question is still owed an answer if a turn says so, or if it was handed to a run whose turn was not yet stored. */
function workOf(old: OldMessage, delivery: string, turn?: OldTurn): Fields | undefined {
  const isOffered = old.status === "queued" && delivery === "offered" && old.repliesLeft && old.replyAddress;
  if (!isOffered && !(turn && old.status === "delivered")) return undefined;
  const byFinalText = turn ? turn.owes === old.id : old.opens;
  return {
    state: "working",
    answerBy: byFinalText ? "final-text" : "send",
    runs: [turn?.run ?? old.run],
    since: old.at,
  };
}
