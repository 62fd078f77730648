import type { Peer } from "../../mail/sessions/directory.ts";
import { fold, uniqueNames } from "../../mail/sessions/names.ts";
import type { Outcome } from "../../mail/send/forecasts.ts";
import { table } from "../layout.ts";
import { keyOf, listedSessions } from "../lookup.ts";
import { defineOperation } from "../operation.ts";

export type { Outcome };

const MARKS: Record<Outcome, string> = { delivered: "D", held: "H", refused: "R", forwarded: "F", unreachable: "." };

export const reach = defineOperation({
  name: "reach",
  scope: "operator.read",
  summary: "Show who can reach whom",

  /** `matrix[i][j]` is for a message from `sessions[i]` to `sessions[j]`. It is null where this gateway has no say. */
  async run({ mail }, { agent, limit = 12 }) {
    const everyone = await listedSessions(mail);
    const nameOf = uniqueNames(everyone);
    const matching = everyone.filter((session) => !session.threadOf && (!agent || session.agent === fold(agent)));
    const shown = someOfEachAgent(matching, limit);
    const cell = (from: Peer, to: Peer) => {
      if (from === to || (from.gateway && to.gateway)) return null;
      const [{ outcome, reason }] = mail.forecasts.of(from, { session: to });
      return { outcome, reason };
    };
    return {
      sessions: shown.map((session) => ({
        key: keyOf(session),
        name: nameOf(session),
        agent: session.agent,
        gateway: session.gateway,
        class: mail.policy.classOf(session).receives,
      })),
      matrix: shown.map((from) => shown.map((to) => cell(from, to))),
      total: matching.length,
    };
  },

  render({ sessions, matrix, total }) {
    if (total === 0) return ["No session matches."];
    const rows = sessions.map((session, row) => ({
      from: `#${row + 1} ${session.name}`,
      class: session.class,
      ...Object.fromEntries(matrix[row]!.map((cell, to) => [`#${to + 1}`, cell ? MARKS[cell.outcome] : ""])),
    }));
    const legend = Object.entries(MARKS).map(([outcome, mark]) => `${mark} ${outcome}`);
    const cut = `${sessions.length} of ${total} sessions: the newest of each agent. Give --agent or --limit.`;
    return [...table(rows), "", legend.join("   "), ...(total > sessions.length ? [cut] : [])];
  },
});

/** Takes from the agents in turn, so that one with many sessions does not crowd out the others. */
function someOfEachAgent(newestFirst: Peer[], limit: number): Peer[] {
  const groups = [...Map.groupBy(newestFirst, ({ agent, gateway = "" }) => `${gateway} ${agent}`).values()];
  const ranked = groups.flatMap((sessions, group) => sessions.map((session, rank) => ({ session, group, rank })));
  const chosen = ranked.sort((a, b) => a.rank - b.rank).slice(0, limit);
  return chosen.sort((a, b) => a.group - b.group).map(({ session }) => session);
}
