/**
 * A person who has approved a confined command must not be asked about it again. The gateway still asks in a mode such
 * as `guarded`, or when its model reviewer passes a command on, so this gives it the person's answer.
 */
import { setTimeout as sleep } from "node:timers/promises";
import type { OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";
import type { Mail } from "../../mail/mail.ts";
import type { Peer } from "../../mail/sessions/directory.ts";
import { Connection } from "../sdk/connection.ts";

/** A model reviewer may take this long. */
const WATCH = { forMs: 60_000, everyMs: 250 };

interface Asked {
  id: string;
  request: { sessionKey?: string; command?: string };
}

/** Resolves once it is listening. The gateway takes this client for someone who sees its questions, so it stays only briefly. */
export async function answerFollowUp(
  api: OpenClawPluginApi,
  mail: Mail,
  caller: Peer,
  { command }: { command?: unknown },
): Promise<void> {
  const { mode = caller.powers.execMode, sandboxed } = caller.powers;
  if (mode === "full" || sandboxed) return;
  let asked: Asked | undefined;
  const connection = new Connection(api, {
    scopes: ["operator.admin"],
    caps: ["exec-approvals"],
    onEvent({ event, payload }) {
      const { sessionKey, command: wanted } = (event === "exec.approval.requested" && (payload as Asked).request) || {};
      if (sessionKey === caller.key && wanted?.trim() === String(command).trim()) asked ??= payload as Asked;
    },
  });
  await connection.whenReady();

  const run = mail.provenance.current(caller.id);
  const answer = async (): Promise<void> => {
    const isOn = (waited: number): boolean => waited < WATCH.forMs && mail.provenance.current(caller.id) === run;
    for (let waited = 0; !asked && isOn(waited); waited += WATCH.everyMs)
      await sleep(WATCH.everyMs, undefined, { ref: false });
    if (asked) await connection.request("exec.approval.resolve", { id: asked.id, decision: "allow-once" });
  };
  void mail.background.attemptAsync("passing on an approval", answer).finally(() => connection.close());
}
