/** One change to a policy file or to the gateway's config, as data and as a sentence. */
import { isDeepStrictEqual } from "node:util";
import { nameOfFile } from "../gather.ts";
import type { LayerName } from "../policy.ts";
import { POLICY_IN_CONFIG } from "../sources.ts";

export interface Edit {
  /** `config` is the gateway's config, outside the policy. `marks` are those that a session has got. */
  layer: LayerName | "config" | "marks";
  /** For the session layer and for marks, it is the session's key. */
  file: string;
  key: string[];
  /** `add` and `remove` are for one item of a list. A rule is removed by its id. */
  action: "set" | "add" | "remove";
  value: unknown;
}

type Node = Record<string, unknown>;

export function isPreset(file: string): boolean {
  return nameOfFile(file) !== file;
}

/** Gives a changed copy. */
export function applyEdit<T extends object>(document: T, edit: Pick<Edit, "key" | "action" | "value">): T {
  const { key, action, value } = edit;
  const [first = "", ...rest] = key;
  const before = Object.hasOwn(document, first) ? (document as Node)[first] : undefined;
  if (rest.length > 0) return { ...document, [first]: applyEdit(before ?? {}, { ...edit, key: rest }) };
  if (action === "set") return { ...document, [first]: value };
  const items = [before ?? []].flat();
  const isMeant = (item: unknown): boolean => isDeepStrictEqual(first === "rules" ? (item as Node).id : item, value);
  return { ...document, [first]: action === "add" ? [...items, value] : items.filter((item) => !isMeant(item)) };
}

/** `config` is what to call the gateway's config file. */
export function describeEdits(edits: Edit[], config = "the gateway's openclaw.json"): string {
  return edits.map((edit) => describeEdit(edit, config)).join("; and ");
}

/** A clause such as `in peers.yaml, set agents.web.reach: all`. */
function describeEdit({ layer, file, key, action, value }: Edit, config: string): string {
  if (layer === "session") return `run /peers inbound ${String(value)} ${file}`;
  if (layer === "marks") return `run /peers marks clear ${file} --mark ${String(value)}`;
  const isInline = file === POLICY_IN_CONFIG;
  const place = layer === "config" ? config : isInline ? `${config}, under ${POLICY_IN_CONFIG}` : file;
  const [path, text] = [key.join("."), flow(value)];
  if (action === "set") return `in ${place}, set ${path}: ${text}`;
  if (action === "add") return `in ${place}, add ${text} to ${path}`;
  return `in ${place}, remove ${path === "rules" ? `the rule ${text}` : text} from ${path}`;
}

/** One line that is both YAML and JSON5, but for a bare word at the top, which reads better without quotes. */
function flow(value: unknown, isTop = true): string {
  if (Array.isArray(value)) return `[${value.map((item) => flow(item, false)).join(", ")}]`;
  if (typeof value !== "object" || value === null)
    return isTop && typeof value === "string" && /^[a-z][\w-]*$/i.test(value) ? value : JSON.stringify(value);
  const fields = Object.entries(value).filter(([, inner]) => inner !== undefined);
  return `{ ${fields.map(([name, inner]) => `${name}: ${flow(inner, false)}`).join(", ")} }`;
}
