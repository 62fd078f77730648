/**
 * The step from format 2 to format 3. News and announcements share one table, three fields have plainer names, the
 * log has indexes by message and by task, each chain of messages becomes a task, and texts have a full-text index.
 */
import type { DatabaseSync } from "node:sqlite";
import { buildTextIndex } from "./text-index-schema.ts";

type Fields = Record<string, unknown>;

export function toFormat3(database: DatabaseSync): void {
  database.exec(`
    CREATE INDEX audit_by_message ON audit (record ->> 'id') WHERE record ->> 'id' IS NOT NULL;
    UPDATE shelves SET shelf = 'outbox', owner = 'model ' || owner,
      record = json_remove(json_set(record, '$.session', owner, '$.key', key), '$.id')
      WHERE shelf = 'news';
    UPDATE shelves SET shelf = 'outbox', owner = 'people ' || owner,
      record = json_set(record, '$.kind', CASE
        WHEN record -> 'reportOn' IS NOT NULL THEN 'report' WHEN record -> 'text' IS NOT NULL THEN 'line' ELSE 'turn' END)
      WHERE shelf = 'announcements'`);

  database.function("renamed", (record) => JSON.stringify(JSON.parse(record as string, renamed)));
  const hasOldName = "EXISTS (SELECT 1 FROM json_tree(record) AS field WHERE field.key IN ('quiet', 'bare', 'lent'))";
  for (const table of ["messages", "shelves"])
    database.exec(`UPDATE ${table} SET record = renamed(record) WHERE ${hasOldName}`);
  addTasks(database);
  buildTextIndex(database);
}

/**
 * Format 2 did not record who asked. A chain that a plain session here began counts as a job's, so that it goes on as it
 * began and gains no owner's rights. Any other is a stranger's.
 */
function addTasks(database: DatabaseSync): void {
  const isStrangers = `record ->> '$.sender.kind' IN ('group', 'hook', 'script') OR record -> '$.from.gateway' IS NOT NULL
    OR EXISTS (SELECT 1 FROM json_each(record, '$.marks') WHERE value ->> 'stranger')`;
  database.exec(`
    CREATE TABLE tasks (
      seq INTEGER PRIMARY KEY,
      id TEXT NOT NULL UNIQUE,
      at INTEGER NOT NULL,
      ended INTEGER,    -- null while anything of it is under way
      record TEXT NOT NULL,
      text TEXT         -- the request; null once pruned
    ) STRICT;
    CREATE INDEX open_tasks ON tasks (at) WHERE ended IS NULL;
    CREATE INDEX ended_tasks ON tasks (ended) WHERE ended IS NOT NULL;
    CREATE INDEX tasks_by_time ON tasks (at);
    CREATE INDEX audit_by_task ON audit (record ->> 'task') WHERE record ->> 'task' IS NOT NULL;

    UPDATE messages SET record = json_set(record, '$.task', record ->> 'chain', '$.causes', json_array(json_patch('{}',
      json_object('id', id, 'by', iif(record -> 'call' IS NULL, record ->> 'replyAddress', receiver), 'run', record ->> '$.call.run'))));
    UPDATE messages SET record = json_set(record, '$.call.denial', record ->> '$.call.denial.digest')
      WHERE record -> '$.call.denial' IS NOT NULL;
    INSERT INTO tasks (id, at, record)
      SELECT task, at, json_object('id', task, 'at', at, 'marks', json_array(), 'modelCalls', 0, 'tools', json_object(),
        'origin', json_object('by', iif(${isStrangers}, 'stranger', 'job'), 'session', record -> 'from'),
        'sessions', json_array(record -> 'from', record -> 'to'))
      FROM (SELECT record ->> 'task' AS task, min(seq), at, record FROM messages
        WHERE task IN (SELECT record ->> 'task' FROM messages WHERE ended IS NULL) GROUP BY task);

    UPDATE shelves SET record = json_set(record, '$.sources.place', ${placeIn("$.sources")})
      WHERE shelf IN ('turn-records', 'watches') AND record -> '$.sources.chains[0]' IS NOT NULL;
    UPDATE shelves SET record = json_set(record, '$.place', ${placeIn("$")})
      WHERE shelf = 'inherited-sources' AND record -> '$.chains[0]' IS NOT NULL;
    DELETE FROM shelves WHERE shelf IN ('spawning-runs', 'denied-calls', 'work-grants')`);
}

function placeIn(sources: string): string {
  return `json_object('task', record ->> '${sources}.chains[0]', 'causes', json_array())`;
}

/** A reply that a chat waits for could be stored as `quiet`. It is no notification, because it needs a turn of its own. */
function renamed(_key: string, value: unknown): unknown {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
  const { quiet, bare, lent, ...rest } = value as Fields;
  return { ...rest, notification: rest.postTo ? undefined : quiet, withoutEnvelope: bare, fromAsker: lent };
}
