/** Which keys each layer may set. */
import type { AgentDocument, PolicyDocument } from "../../schemas/policy.generated.d.ts";
import { show, type Path } from "./document/diagnostic.ts";
import type { LayerName } from "./policy.ts";

const TIGHTENING: (keyof PolicyDocument | keyof AgentDocument)[] = [
  "$schema",
  "crossSessionInbound",
  "rules",
  "marks",
  "visibility",
  "reach",
  "announce",
  "threads",
  "tools",
  "permissions",
  "isolatePeerMachines",
  "hideRefusing",
  "agents",
];

const KEYS: Partial<Record<LayerName, string[]>> = {
  session: ["crossSessionInbound"],
  project: TIGHTENING,
  local: TIGHTENING,
};

/** The document without the keys that this layer ignores, each of which is reported. */
export function permitted(
  document: PolicyDocument,
  layer: LayerName,
  warn: (path: Path, message: string) => void,
): PolicyDocument {
  const keys = KEYS[layer];
  if (!keys) return document;

  const ignore = (path: Path, key: string): void =>
    warn(
      [...path, key],
      `${show(key)} is ignored in the ${layer} layer; set it in the gateway's or the managed policy`,
    );
  const keep = <T extends object>(values: T, path: Path): Partial<T> => {
    const entries = Object.entries(values);
    for (const [key] of entries.filter(([each]) => !keys.includes(each))) ignore(path, key);
    return Object.fromEntries(entries.filter(([key]) => keys.includes(key))) as Partial<T>;
  };
  const kept = keep(document, []);
  kept.rules?.forEach((rule, index) => {
    for (const key of (["allow", "context"] as const).filter((each) => rule[each] !== undefined))
      ignore(["rules", index], key);
  });
  for (const [name, { except }] of Object.entries(kept.marks ?? {})) if (except) ignore(["marks", name], "except");
  kept.agents &&= Object.fromEntries(
    Object.entries(kept.agents).map(([id, agent]) => [id, keep(agent, ["agents", id])]),
  );
  return kept;
}
