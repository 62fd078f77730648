import type { Survey } from "./survey.ts";

/** A flowchart's lines. A dotted arrow is held for a person, and a thick one is part of a route. */
export function mermaid({ senders, routes, errors, notes }: Survey): string[] {
  const ids = new Map(senders.map(({ name }, index) => [name, `n${index}`]));
  const onRoute = new Set(routes.flat().map(({ from, to }) => `${ids.get(from)} ${ids.get(to)}`));
  const nodes = senders.map((sender) => `${ids.get(sender.name)}["${asText(sender.name)}"]:::${sender.class}`);
  const arrows = senders.flatMap(({ name, delivered, held, answersOnly }) =>
    [...delivered, ...held].map((other, index) => {
      const [from, to] = [ids.get(name), ids.get(other)];
      const arrow = onRoute.has(`${from} ${to}`) ? "==>" : index < delivered.length ? "-->" : "-.->";
      return `${from} ${arrow}${answersOnly.includes(other) ? "|answers only|" : ""} ${to}`;
    }),
  );
  const styles = ["classDef bypassing stroke:#c00,stroke-width:3px", "classDef unknown stroke:#c00,stroke-dasharray:4"];
  const comments = [...errors.map(({ message }) => `error: ${asText(message)}`), ...notes].map((line) => `%% ${line}`);
  return ["flowchart LR", ...[...nodes, ...arrows, ...styles, ...comments].map((line) => `  ${line}`)];
}

function asText(name: string): string {
  return name.replace(/[^\w ().,@-]/gu, (character) => `#${character.codePointAt(0)};`);
}
