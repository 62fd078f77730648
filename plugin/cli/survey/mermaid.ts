import type { Survey } from "./survey.ts";

/** A flowchart's lines. A dotted arrow is held for a person or confined, and a thick one is part of a route. */
export function mermaid({ senders, routes, untrustedRoutes, errors, notes }: Survey): string[] {
  const ids = new Map(senders.map(({ name }, index) => [name, `n${index}`]));
  const onRoute = new Set(
    [...routes, ...untrustedRoutes].flat().map(({ from, to }) => `${ids.get(from)} ${ids.get(to)}`),
  );
  const nodes = senders.map((sender) => `${ids.get(sender.name)}["${asText(sender.name)}"]:::${sender.class}`);
  const arrows = senders.flatMap(({ name, delivered, confined, held, answersOnly }) =>
    [...new Set([...delivered, ...confined, ...held])].map((other, index) => {
      const [from, to] = [ids.get(name), ids.get(other)];
      const arrow = onRoute.has(`${from} ${to}`) ? "==>" : index < delivered.length ? "-->" : "-.->";
      const label = answersOnly.includes(other) ? "|answers only|" : confined.includes(other) ? "|confined|" : "";
      return `${from} ${arrow}${label} ${to}`;
    }),
  );
  const styles = ["classDef bypassing stroke:#c00,stroke-width:3px", "classDef unknown stroke:#c00,stroke-dasharray:4"];
  const comments = [...errors.map(({ message }) => `error: ${asText(message)}`), ...notes].map((line) => `%% ${line}`);
  return ["flowchart LR", ...[...nodes, ...arrows, ...styles, ...comments].map((line) => `  ${line}`)];
}

function asText(name: string): string {
  return name.replace(/[^\w ().,@-]/gu, (character) => `#${character.codePointAt(0)};`);
}
