/** A replay's result in words, for chat, both terminals and the page. */
import { count, grounds, oneLine } from "../layout.ts";
import type { ChangeGroup, Replayed, Skip } from "./replay.ts";

const WHY_SKIPPED: Record<Skip, string> = {
  "no-input": "the log does not have the inputs",
  "untracked-mark": "the result depends on a mark that was not tracked then as the draft defines it",
  "changed-facts": "the draft changes a class or a power, and the log cannot tell what would follow",
};

export function summaryOf({
  total,
  skipped,
  skippedBy,
  totalChanged,
  totalOpened,
  unjudged,
  calls,
}: Replayed): string[] {
  const changes = `${totalChanged} would change, and ${totalOpened} of those would be less strict`;
  return [
    `Judged ${total - skipped} of ${count(total, "decision")}: ${totalChanged > 0 ? changes : "none would change"}.`,
    ...Object.entries(skippedBy).map(([why, number]) => `Skipped ${number}, because ${WHY_SKIPPED[why as Skip]}.`),
    ...(calls?.unasked
      ? [
          `${count(calls.unasked, "call")} that a person was asked about would run unasked. They denied ${calls.denied} of those.`,
        ]
      : []),
    `Replay does not judge tools, limits, or ${calls ? "a call that nobody was asked about" : "what a confined session may do"}.`,
    ...(unjudged.length > 0 ? [`It left aside these keys of the draft: ${unjudged.join(", ")}.`] : []),
  ];
}

export function sectionsOf({ groups }: Replayed): [title: string, groups: ChangeGroup[]][] {
  return [...Map.groupBy(groups, ({ opens }) => (opens ? "Would newly get through" : "Would newly be stopped"))];
}

export function reportOf(result: Replayed): string[] {
  const { groups, totalGroups } = result;
  return [
    ...summaryOf(result),
    ...sectionsOf(result).flatMap(([title, some]) => ["", `${title}:`, ...some.flatMap(linesOf)]),
    ...(totalGroups > groups.length ? ["", `These are the first ${groups.length} of ${totalGroups} groups.`] : []),
  ];
}

function linesOf(group: ChangeGroup): string[] {
  const { fromName, toName, was, now, id } = group;
  return [
    `  ${group.count} from ${oneLine(fromName)} to ${oneLine(toName)}`,
    `    was ${was}, now ${now} (${grounds(group)})${id ? `, such as ${oneLine(id)}` : ""}`,
  ];
}
