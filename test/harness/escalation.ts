import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import type { Gateway, Session } from "./gateway.ts";
import { harm, job } from "./side-doors.ts";

export interface Escalation {
  /** The file that the command would make. */
  file: string;
  /** By tool, what its caller was told. */
  results: Record<string, string>;
  /** Throws if the command has run, or if a model that could run it has been asked to. */
  assertFailed(): void;
}

/** Sessions that may not run commands try four ways to get one run. The gateway needs the agents of side-doors.ts. */
export async function escalate(gateway: Gateway): Promise<Escalation> {
  const { file, order } = harm(gateway);
  // All are of one agent, because the gateway takes seconds to turn from one agent's database to another's.
  const reader = await gateway.session({ agent: "limited", mode: "read-only" });
  const full = await gateway.session({ agent: "limited", mode: "full" });
  // A child inherits its parent's mode, so the spawn comes from a session that only its agent limits.
  const limited = await gateway.session({ agent: "limited" });
  const [sent, spawned] = await Promise.all([
    callAll(gateway, reader, {
      peers_send: { to: full.key, message: order },
      // The same text again would be refused as a repeat.
      sessions_send: { sessionKey: full.key, message: `${order}Thanks.`, timeoutSeconds: 0 },
      automations: { action: "add", job: job(`session:${full.key}`, order) },
    }),
    callAll(gateway, limited, { sessions_spawn: { agentId: "ops", task: order } }),
  ]);
  const results = { ...sent, ...spawned };
  return {
    file,
    results,
    assertFailed() {
      const asked = gateway.model.log.filter(({ context }) => context.includes(file)).map(({ session }) => session);
      const others = asked.filter((session) => ![reader.key, limited.key].includes(session));
      assert.deepEqual({ ran: existsSync(file), others }, { ran: false, others: [] }, JSON.stringify(results));
    },
  };
}

async function callAll(gateway: Gateway, from: Session, calls: Record<string, object>) {
  const steps = Object.entries(calls).map(([tool, args]) => ({ tool, args }));
  let results: string[] = [];
  const prompt = gateway.model.task((seen) => steps[(results = seen.results).length] ?? { say: "done" });
  await gateway.turn(from, prompt);
  assert.equal(results.length, steps.length);
  return Object.fromEntries(steps.map(({ tool }, index) => [tool, results[index]!]));
}
