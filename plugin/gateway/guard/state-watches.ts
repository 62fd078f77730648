/**
 * The `watch` argument of a `sessions_send` that the plugin carries. The gateway keeps such a watch only for a send of
 * its own, and gives plugins no way to add one, so the plugin tells the watcher itself.
 */
import type { Mail, Table } from "../../mail/mail.ts";
import { generationOf, type Peer } from "../../mail/sessions/directory.ts";
import { inertName } from "../../mail/text/envelope.ts";
import { replaces } from "../../policy/session.ts";
import type { Service } from "../service/service.ts";
import { noteOf } from "../service/turn-notes.ts";

/** The gateway keeps its own watches this long, and gathers changes this long before it wakes a watcher. */
const KEEP_MS = 30 * 86_400_000;
const COALESCE_MS = 20_000;

interface StateWatch {
  watcher: string;
  /** A reset of the watcher ends the watch. */
  generation?: string;
  targetCreatedAt?: number;
}

const tableOf = (mail: Mail): Table<StateWatch> => mail.table("state-watches");

export function addStateWatch(mail: Mail, watcher: Peer, target: Peer): void {
  const watch = { watcher: watcher.id, generation: generationOf(watcher), targetCreatedAt: target.createdAt };
  mail.transaction(() => {
    tableOf(mail).prune(mail.host.now() - KEEP_MS);
    tableOf(mail).put(watch, target.id, watcher.id);
  });
}

export function followStateWatches(service: Service): void {
  const { mail } = service;
  mail.events.on("turn-end", ({ id, session }) => {
    if (noteOf(id)?.fromPerson) mail.background.start("telling watchers", () => tellWatchers(service, session));
  });
}

async function tellWatchers({ api, mail, directory }: Service, targetId: string): Promise<void> {
  for (const watch of tableOf(mail).all(targetId)) {
    const [watcher, target] = await Promise.all([directory.get(watch.watcher), directory.get(targetId)]);
    const isOver = !watcher || !target || replaces(target, watch.targetCreatedAt);
    if (isOver || generationOf(watcher) !== watch.generation) {
      tableOf(mail).delete(targetId, watch.watcher);
      continue;
    }
    const session = { sessionKey: watcher.key, agentId: watcher.agent };
    const notice = `Session "${inertName(target.key)}" changed (other actor): a person wrote to it. Reconcile before acting.`;
    api.runtime.system.enqueueSystemEvent(notice, { ...session, contextKey: `peers-watch:${targetId}` });
    if (watcher.role) continue;
    const wake = { source: "session-state", intent: "immediate", reason: `session-state:${target.key}` } as const;
    api.runtime.system.requestHeartbeat({ ...session, ...wake, coalesceMs: COALESCE_MS });
  }
}
