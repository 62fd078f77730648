/** Reads the whole file for damage. That takes seconds on a large store, so it runs on a thread of its own. */
import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { StoreError } from "./error.ts";

/**
 * SQLite's check does not look inside a value, so each record is parsed as well. That comes first, because the check
 * throws at an unreadable record that an index looks into.
 */
const FIRST_PROBLEM = `
  ${["messages", "tasks", "shelves", "audit"]
    .map(
      (table) =>
        `SELECT 'a record in ${table} is unreadable' AS problem FROM ${table} WHERE NOT json_valid(record) UNION ALL`,
    )
    .join("\n")}
  SELECT integrity_check FROM pragma_integrity_check WHERE integrity_check != 'ok'
  LIMIT 1`;

const PROGRAM = `
  const { parentPort, workerData: { file, sql } } = process.getBuiltinModule("node:worker_threads");
  const { DatabaseSync } = process.getBuiltinModule("node:sqlite");
  let database, report;
  try {
    database = new DatabaseSync(file, { readOnly: true, timeout: 1000 });
    report = { ...database.prepare(sql).get() };
  } catch ({ message, errcode }) {
    report = { error: { message, errcode } };
  }
  database?.close();
  parentPort.postMessage(report);`;

/** Gives the damage, or else the fault that kept it from looking, or nothing for a sound file. */
export async function findDamage(file: string): Promise<StoreError | undefined> {
  try {
    const worker = new Worker(PROGRAM, { eval: true, execArgv: [], workerData: { file, sql: FIRST_PROBLEM } });
    const [{ problem, error }] = (await once(worker, "message")) as [{ problem?: string; error?: object }];
    if (problem) return new StoreError(file, "damaged", `it is malformed (${problem.split("\n").at(-1)})`);
    return error && StoreError.from(file, Object.assign(new Error(), error));
  } catch (error) {
    return StoreError.from(file, error);
  }
}
