/** Edits of the policy's files. Each is as narrow as its key allows: one agent, or one sender and receiver. */
import { join } from "node:path";
import type { AgentDocument, RuleDocument, SelectorDocument } from "../../../schemas/policy.generated.d.ts";
import { nameOfFile } from "../gather.ts";
import type { Layer, Layers } from "../layer.ts";
import { fold, listOf } from "../pattern.ts";
import type { Result } from "../policy.ts";
import type { Party, Session } from "../session.ts";
import { DEFAULT_POLICY, POLICY_IN_CONFIG, systemFolder } from "../sources.ts";
import { toolsNamed } from "../tool-names.ts";
import { isPreset, type Edit } from "./edit.ts";
import type { Attempt } from "./trial.ts";

const TOOL = "peers_send";

/** An edit of the layer's last file, whose values win. */
export function inLayer({ name, parts }: Layer, action: Edit["action"], key: string[], value: unknown): Edit {
  const { platform, env } = process;
  const fresh = name === "managed" ? join(systemFolder(platform, env), "managed.yaml") : POLICY_IN_CONFIG;
  return { layer: name, file: parts.at(-1)?.file ?? fresh, key, action, value };
}

export function forAgent(layer: Layer, agent: string, key: [keyof AgentDocument, ...string[]], value: unknown): Edit {
  const written = Object.keys(layer.parts.at(-1)?.value.agents ?? {}).find((id) => fold(id) === fold(agent));
  return inLayer(layer, "set", ["agents", written ?? fold(agent), ...key], value);
}

export function addingRule(layer: Layer, attempt: Attempt, receiver: Session, inbound: Result): Edit {
  const { from, answer } = attempt.query;
  const selectorOf = ({ agent, key, gateway }: Pick<Party, "agent" | "key" | "gateway">): SelectorDocument => ({
    ...(gateway && { gateway }),
    ...(key === undefined ? { kind: "script" } : attempt.hasKey(key) && key.startsWith("agent:") ? { key } : { agent }),
  });
  const id = `${inbound}-${from.agent ?? "script"}-to-${receiver.agent}`;
  return newRule(layer, { id, from: selectorOf(from), to: selectorOf(receiver), ...(answer && { answer }), inbound });
}

/** If the layer has the rule's id already, the id gets a number. */
export function newRule(layer: Layer, rule: RuleDocument): Edit {
  const ids = new Set(layer.parts.flatMap(({ value }) => value.rules ?? []).map(({ id }) => id));
  let { id } = rule;
  for (let count = 2; ids.has(id); count++) id = `${rule.id}-${count}`;
  return inLayer(layer, "add", ["rules"], { ...rule, id });
}

/** The default policy ends once a gateway or managed policy is written, so such edits must write it down too. */
export function keepingDefault(edits: Edit[], layers: Layers): Edit[] {
  const isDefault = layers.some(({ parts }) => parts.at(-1)?.file === DEFAULT_POLICY.name);
  if (!isDefault || !edits.some(({ layer }) => layer === "gateway" || layer === "managed")) return edits;
  return [
    { layer: "gateway", file: POLICY_IN_CONFIG, key: ["extends"], action: "set", value: DEFAULT_POLICY.value.extends },
    ...edits.map((edit) => (edit.layer === "gateway" ? { ...edit, file: POLICY_IN_CONFIG } : edit)),
  ];
}

/** Returns no edit if the rule comes from a preset. */
export function removingRule({ name, parts }: Layer, id: string): Edit[] {
  const { file } = parts.find(({ value }) => value.rules?.some((rule) => rule.id === id)) ?? {};
  return file && !isPreset(file) ? [{ layer: name, file, key: ["rules"], action: "remove", value: id }] : [];
}

/**
 * Deny lists add up, so each entry must be removed where it is written. A preset's entry goes only if the preset is
 * removed.
 */
export function givingTool(layer: Layer, agent: string): Edit[] {
  const covers = (names?: string[]): boolean => toolsNamed(names).includes(TOOL);
  const removals = layer.parts.flatMap(({ file, value }): Edit[] => {
    const [id = "", own] = Object.entries(value.agents ?? {}).find(([each]) => fold(each) === fold(agent)) ?? [];
    const lists: [string[], string[]?][] = [
      [["tools", "deny"], value.tools?.deny],
      [["permissions", "deny"], value.permissions?.deny],
      [["agents", id, "tools", "deny"], own?.tools?.deny],
    ];
    const found = lists.flatMap(([key, names = []]) =>
      names
        .filter((name) => covers([name]))
        .map((name): Edit => ({ layer: layer.name, file, key, action: "remove", value: name })),
    );
    return found.length > 0 && isPreset(file) ? droppingPreset(layer, nameOfFile(file)) : found;
  });
  if (removals.length > 0) return removals;
  const { allow, alsoAllow = [] } = layer.forAgent(agent).tools ?? {};
  const [list, names] = allow && !covers(allow) ? ["allow", allow] : ["alsoAllow", alsoAllow];
  return [forAgent(layer, agent, ["tools", list], [...names, TOOL])];
}

function droppingPreset({ name: layer, parts }: Layer, preset: string): Edit[] {
  return parts.flatMap(({ file, value }) =>
    listOf(value.extends)
      .filter((name) => fold(name) === preset)
      .map((name): Edit => ({ layer, file, key: ["extends"], action: "remove", value: name })),
  );
}
