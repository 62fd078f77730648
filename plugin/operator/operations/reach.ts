import { forecast, type Outcome } from "../../mail/send/forecasts.ts";
import type { Peer } from "../../mail/sessions/directory.ts";
import { fold, uniqueNames } from "../../mail/sessions/names.ts";
import { oneLine, table } from "../layout.ts";
import { keyOf, listedSessions } from "../lookup.ts";
import { defineOperation } from "../operation.ts";

export type { Outcome };

const MARKS: Record<Outcome, string> = {
  delivered: "D",
  confined: "C",
  held: "H",
  refused: "R",
  forwarded: "F",
  unreachable: ".",
};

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
      const [{ outcome, reason }] = forecast(mail, from, { session: to });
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

  render({ sessions, matrix, total }, { chat }) {
    if (total === 0) return ["No session matches."];
    const marks = matrix.map((cells) => cells.map((cell) => (cell ? MARKS[cell.outcome] : "")));
    const legend = Object.entries(MARKS).map(([outcome, mark]) => `${mark} ${outcome}`);
    const cut = `${sessions.length} of ${total} sessions: the newest of each agent. Give --agent or --limit.`;
    const grid = chat
      ? [...narrowGrid(sessions, marks), "", ...legend]
      : [...wideGrid(sessions, marks), "", legend.join("   ")];
    return [...grid, ...(total > sessions.length ? [cut] : [])];
  },
});

type Heading = { name: string; class: string };

function wideGrid(sessions: Heading[], marks: string[][]): string[] {
  return table(
    sessions.map((session, row) => ({
      from: `#${row + 1} ${session.name}`,
      class: session.class,
      ...Object.fromEntries(marks[row]!.map((mark, to) => [`#${to + 1}`, mark])),
    })),
  );
}

/** Twelve sessions fit in 40 columns. */
function narrowGrid(sessions: Heading[], marks: string[][]): string[] {
  const numbers = sessions.map((_, index) => String(index + 1));
  const rows = [["", ...numbers], ...marks.map((cells, row) => [numbers[row]!, ...cells])];
  return [
    ...sessions.map((session, index) => `${index + 1}. ${oneLine(session.name)} (${session.class})`),
    "",
    "From each row to each column:",
    ...rows.map((cells) =>
      cells
        .map((cell) => cell.padEnd(3))
        .join("")
        .trimEnd(),
    ),
  ];
}

/** Takes from the agents in turn, so that one with many sessions does not crowd out the others. */
function someOfEachAgent(newestFirst: Peer[], limit: number): Peer[] {
  const groups = [...Map.groupBy(newestFirst, ({ agent, gateway = "" }) => `${gateway} ${agent}`).values()];
  const ranked = groups.flatMap((sessions, group) => sessions.map((session, rank) => ({ session, group, rank })));
  const chosen = ranked.sort((a, b) => a.rank - b.rank).slice(0, limit);
  return chosen.sort((a, b) => a.group - b.group).map(({ session }) => session);
}
