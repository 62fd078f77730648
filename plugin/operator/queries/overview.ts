/** Who reaches whom, by agent. Sessions that policy treats alike share one forecast, which saves work. */
import { setImmediate as yieldThread } from "node:timers/promises";
import { forecast, type Outcome } from "../../mail/send/forecasts.ts";
import type { Peer } from "../../mail/sessions/directory.ts";
import { keyOf, listedSessions } from "../lookup.ts";
import { defineOperation } from "../operation.ts";

const MAX_AGENTS = 60;
/** The agents share these equally. */
const MAX_SAMPLES = 120;

/** For each outcome that occurs between two agents, the keys of a pair that meets it. */
export type Cell = Partial<Record<Outcome, [from: string, to: string]>>;

export const overview = defineOperation({
  name: "overview",
  scope: "operator.read",
  summary: "Show which agents reach which",

  async run({ mail }) {
    const sessions = (await listedSessions(mail)).filter(({ threadOf }) => !threadOf);
    const all = [...Map.groupBy(sessions, ({ agent, gateway }) => (gateway ? `${agent}@${gateway}` : agent))];
    const shown = all.slice(0, MAX_AGENTS).sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true }));
    const agents = [];
    const samples: Peer[][][] = [];
    for (const [name, own] of shown) {
      const kinds = new Map<string, Peer[]>();
      const [powers, marks] = [new Set<string>(), new Set<string>()];
      for (const [index, session] of own.entries()) {
        const [has, marked] = [mail.policy.powersOf(session).receives, mail.marks.namesOf(session)];
        for (const power of session.gateway ? [] : has) powers.add(power);
        for (const mark of marked) marks.add(mark);
        const settings = [mail.policy.classOf(session).receives, mail.policy.inboundSetting(session)?.inbound];
        const kind = JSON.stringify([settings, has, marked, session.kind, session.channel, session.root, session.role]);
        kinds.set(kind, [...(kinds.get(kind) ?? []), session].slice(0, 2));
        if (index % 50 === 49) await yieldThread();
      }
      const sampled = [...kinds.values()].slice(0, Math.floor(MAX_SAMPLES / shown.length));
      samples.push(sampled);
      agents.push({
        name,
        sessions: own.length,
        powers: [...powers].sort(),
        marks: [...marks],
        partial: sampled.length < kinds.size,
      });
    }

    const matrix: Cell[][] = [];
    for (const senders of samples) {
      const row = samples.map((): Cell => ({}));
      for (const from of senders.map(([first]) => first!)) {
        for (const [column, receivers] of samples.entries()) {
          for (const alike of receivers) {
            const to = alike.find((session) => session !== from);
            if (!to || (from.gateway && to.gateway)) continue;
            row[column]![forecast(mail, from, { session: to })[0].outcome] ??= [keyOf(from), keyOf(to)];
          }
        }
        await yieldThread();
      }
      matrix.push(row);
    }
    return { agents, matrix, total: all.length };
  },
});
