/**
 * A person who has approved a confined command must not be asked about it again. The gateway may still ask, as when its
 * model reviewer passes the command on, so this gives it the person's answer.
 */
import { setTimeout as sleep } from "node:timers/promises";
import type { Mail } from "../mail/mail.ts";
import type { Peer } from "../mail/sessions/directory.ts";
import type { Connection } from "./connection.ts";
import type { Params } from "./guard/call.ts";

/** A model reviewer may take this long. */
const WATCH = { forMs: 45_000, everyMs: 250 };

type Listed = { id: string; request: { sessionKey?: string; command?: string } }[];

export async function answerFollowUp(
  service: { mail: Mail; admin(): Promise<Connection> },
  caller: Peer,
  { command }: Params,
): Promise<void> {
  const { mode = caller.powers.execMode, sandboxed } = caller.powers;
  if (mode === "full" || sandboxed) return;
  const admin = await service.admin();
  const run = service.mail.provenance.current(caller.id);
  for (let waited = 0; waited < WATCH.forMs; waited += WATCH.everyMs) {
    await sleep(WATCH.everyMs, undefined, { ref: false });
    const open = await admin.request<Listed>("exec.approval.list", {});
    const same = open.find(({ request }) => request.sessionKey === caller.key && request.command === command);
    if (same) return admin.request("exec.approval.resolve", { id: same.id, decision: "allow-once" });
    if (service.mail.provenance.current(caller.id) !== run) return;
  }
}
