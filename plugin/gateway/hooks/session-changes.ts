/**
 * Judges mail and always-allow again when one of their sessions changes. While a plugin listens for such changes the
 * gateway describes each turn's session several times over, so this listens only while there is something to judge.
 */
import type { OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";
import { running } from "../service/current-service.ts";
import type { Service } from "../service/service.ts";
import type { Entry } from "../sessions/facts.ts";
import type { SessionChange } from "../sessions/source.ts";

/** The fields of a patch that bear on no decision. The Control UI sets them in bursts. */
const COSMETIC = ["key", "agentId", "expectedSessionId", "label", "category", "icon", "color", "pinned", "unread"];

interface Change extends SessionChange {
  phase?: string;
}

export function followSessionChanges(service: Service): void {
  const { mail, context } = service;
  const changed = new Map<string, Change>();
  const listen = (): (() => void) | undefined => context.gatewayEvents?.onSessionsChanged(note);
  let unsubscribe = listen();
  service.onStop(() => unsubscribe?.());
  // Always-allow begins with a hold, and must see every change from then on.
  mail.events.on("message", ({ status }) => status === "held" && (unsubscribe ??= listen()));

  service.every(1000, "following sessions", async () => {
    if (mail.judge.grants.all().length + mail.messages.open().length === 0) {
      unsubscribe?.();
      unsubscribe = undefined;
    } else if (!unsubscribe) {
      unsubscribe = listen();
      await mail.upkeep.reconsider();
    }
    for (const [key, change] of [...changed]) {
      changed.delete(key);
      const session = mail.background.attempt("following a session", () => service.sessionId(change));
      if (session) await mail.upkeep.reconsider(session);
    }
  });

  function note(change: Change): void {
    // An event with a phase reports a run's progress, which changes nothing that policy reads.
    if (change.phase) return;
    // The gateway merges events that come close together, so even a turn's may stand for a change.
    changed.set(`${change.agentId} ${change.sessionKey}`, change);
    // A class may be changed back before the next round, and always-allow must end all the same.
    mail.background.start("following a session", () => mail.judge.grants.review(service.sessionId(change)));
  }
}

/** The gateway calls this hook at once for each patch of a session, whereas it merges the events above. */
export function registerSessionPatches(api: OpenClawPluginApi): void {
  api.registerHook(
    "session:patch",
    ({ sessionKey, context }) => {
      const service = running();
      service?.directory.index.noteChange({ sessionKey });
      const matters = Object.keys(context.patch ?? { unknown: true }).some((field) => !COSMETIC.includes(field));
      if (service && matters) followPatch(service, sessionKey, context.sessionEntry as Entry);
    },
    { name: "peers-session-patch" },
  );
}

export function followPatch({ mail, directory }: Service, sessionKey: string, entry: Entry): void {
  directory.noteChange();
  mail.background.start("following a session", async () => {
    if (mail.judge.grants.all().length > 0) mail.judge.grants.reviewAt(await directory.describe(sessionKey, entry));
  });
}
