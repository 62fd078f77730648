import { print, printTable } from "./output.ts";
import type { AgentPath, RouteHop } from "./survey/graph.ts";

/** Prints a blank line, the agents on the route, and why each hop is open. */
export function printRoute(hops: AgentPath): void {
  const { from, untrustedBy } = hops[0]!;
  print();
  print(`  ${[from, ...hops.map(({ to }) => to)].join(" -> ")}`, "bold");
  if (untrustedBy) print(`    ${from} ${untrustedBy}`);
  printTable(
    hops.map((hop) => [`${hop.from} -> ${hop.to}`, hop.answer ? "answer" : hop.how, whyOpen(hop)]),
    "    ",
  );
}

function whyOpen({ grounds, later, confined, marks }: RouteHop): string {
  const parts = [
    grounds,
    confined && "confined, but commands are allowed",
    later && "in a later turn, when via has forgotten the earlier senders",
    marks && `marked ${marks.join(", ")}`,
  ];
  return parts.filter(Boolean).join("; ");
}
