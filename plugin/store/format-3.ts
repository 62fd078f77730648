/**
 * The step from format 2 to format 3. News and announcements share one table, three fields have plainer names, and the
 * log has an index by message.
 */
import type { DatabaseSync } from "node:sqlite";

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
}

/** A reply that a chat waits for could be stored as `quiet`. It is no notification, because it needs a turn of its own. */
function renamed(_key: string, value: unknown): unknown {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
  const { quiet, bare, lent, ...rest } = value as Fields;
  return { ...rest, notification: rest.postTo ? undefined : quiet, withoutEnvelope: bare, fromAsker: lent };
}
