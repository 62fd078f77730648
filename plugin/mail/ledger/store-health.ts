/**
 * What `status` says about the store. It tries a write and looks for damage, because a broken store may still be
 * readable.
 */
import { existsSync, statfsSync } from "node:fs";
import { dirname } from "node:path";
import { messageOf } from "../../policy/document/diagnostic.ts";
import type { FaultKind, StoreError } from "../../store/error.ts";
import { markerFileOf, rescuedOf } from "../../store/files.ts";
import { MIGRATIONS } from "../../store/formats.ts";
import type { Store } from "./store.ts";

export interface StoreFinding {
  level: "ok" | "warning" | "error";
  text: string;
  fix?: string;
}

const SEARCH_WAIT_MS = 5000;
const LITTLE_ROOM_BYTES = 16e6;

const megabytes = (bytes: number): string => `${(bytes / 1e6).toFixed(1)} MB`;

export async function checkStore(store: Store): Promise<StoreFinding[]> {
  try {
    store.tryWriting();
    const doubt = await searchForDamage(store);
    return [describe(store), ...doubt, ...checkRoom(store.file)];
  } catch (error) {
    const fix = `${remedy((error as StoreError).kind, store.file)} Until then, every send is refused.`;
    return [{ level: "error", text: messageOf(error), fix }];
  }
}

function describe(store: Store): StoreFinding {
  const open = store.messages.open();
  const held = open.filter((message) => message.status === "held").length;
  const waiting = `${held} held, ${open.length - held} on their way`;
  const text = `${store.file}: format ${MIGRATIONS.length}, ${megabytes(store.bytes())}; ${waiting}`;
  return { level: "ok", text };
}

/** Throws if the store is damaged, and warns if the search fails or does not finish in time. */
async function searchForDamage(store: Store): Promise<StoreFinding[]> {
  const late = Promise.withResolvers<"late">();
  const timer = setTimeout(late.resolve, SEARCH_WAIT_MS, "late");
  const fault = await Promise.race([store.searchForDamage(), late.promise]);
  clearTimeout(timer);
  if (!fault) return [];
  if (fault !== "late" && fault.kind === "damaged") throw fault;
  const text = `the search for damage ${fault === "late" ? "is still running" : `failed: ${messageOf(fault.cause)}`}`;
  return [{ level: "warning", text, fix: "Run status again in a minute." }];
}

function checkRoom(file: string): StoreFinding[] {
  const { bavail, bsize, blocks } = statfsSync(dirname(file));
  // Some network file systems give no figures.
  if (blocks === 0 || bavail * bsize >= LITTLE_ROOM_BYTES) return [];
  const text = `its disk has only ${megabytes(bavail * bsize)} free`;
  return [{ level: "warning", text, fix: "Free some space. A send that does not fit is refused." }];
}

function remedy(kind: FaultKind, file: string): string {
  const [folder, marker, rescued] = [dirname(file), markerFileOf(file), rescuedOf(file)];
  const loss = "which loses waiting mail, always-allow, sessions' settings and the log";
  switch (kind) {
    case "full":
      return `Free some space on the disk of ${folder}. Keep the store's files, whose data is sound.`;
    case "locked":
      return "Close the other program that is writing to the file, such as a second gateway. Keep the store's files.";
    case "read-only":
      return `Let the gateway's user read and write ${folder} and every file in it, on a disk that is mounted for writing.`;
    case "newer":
      return "Upgrade openclaw-peers. Keep the file, whose data is sound.";
    case "unmigrated":
      return "Go back to the earlier release of openclaw-peers, which can still use the file, and report this error.";
    case "foreign":
      return `Move the file elsewhere and put the store back, from a backup if need be. To start empty instead, move the file and delete any ${marker}.`;
    case "damaged":
      return `Move ${file}* to another folder, and put a repaired copy or a backup in its place (docs/store.md says how). To start empty instead, ${loss}, move those files and delete any ${marker}.`;
    case "replaced":
      return `To go on with the earlier data, move ${rescued} over ${file}. To go on with the new file, move ${rescued} to another folder.`;
    case "missing":
      return existsSync(rescued)
        ? `Its data was saved: rename ${rescued} to ${file}. To start empty instead, ${loss}, delete that copy and ${marker}.`
        : `Put the file back, or restore it from a backup. To start empty instead, ${loss}, delete ${marker}.`;
    default:
      return `Check the disk of ${folder} and the gateway's log. Keep the store's files.`;
  }
}
