/** A layer's document, compiled for decisions. */
import type { AgentDocument, PolicyDocument } from "../../schemas/policy.generated.d.ts";
import { compileMarks, type MarkSources } from "./marks.ts";
import { merge } from "./merge.ts";
import type { LayerName } from "./policy.ts";
import { RuleSet, type Tried } from "./rules.ts";
import { toolsNamed, toolsWithheld, withToolsNamed } from "./tool-names.ts";

/** What a layer sets for one agent, with the top-level values filled in. */
export interface AgentValues extends AgentDocument {
  withheld: Map<string, string>;
}

export interface Layer {
  name: LayerName;
  /** Whether the layer may loosen the policy. Agents can write the untrusted layers. */
  trusted: boolean;
  /** Its source is broken, and this is its last valid version. */
  invalid?: boolean;
  /** The store could not give it, so nobody knows what it forbids. */
  unread?: boolean;
  /** It sets nothing and observes nothing. */
  blank: boolean;
  document: PolicyDocument;
  /** The documents that it was merged from, in order. */
  parts: { file: string; value: PolicyDocument }[];
  rules: RuleSet;
  tried?: Tried;
  marks: MarkSources[];
  subagentTools: string[];
  forAgent(id: string): AgentValues;
  /** A layer that only observes sets nothing. This is what it would be if it were enforced. */
  trial?: Layer;
}

/** The layers over one session, in the order managed, session, gateway, project, local. Empty ones may be left out. */
export type Layers = readonly Layer[];

export function compileLayer(name: LayerName, document: PolicyDocument, parts: Layer["parts"] = []): Layer {
  if (document.enforcement === "observe") {
    const trial = compileLayer(name, { ...document, enforcement: "enforce" });
    // An observing layer's marks are tracked, so that it can observe them. Its `except` does not affect other layers'
    // marks.
    const marks = trial.marks.map((sources) => ({ ...sources, isExcepted: () => false }));
    return { ...compileLayer(name, {}, parts), blank: false, marks, trial };
  }
  const { crossSessionInbound, visibility, reach, announce, threads } = document;
  const tools = document.tools && withToolsNamed(document.tools);
  const top: AgentDocument = { crossSessionInbound, visibility, reach, announce, threads, tools };
  const everyone = agentValues(top);
  const agents = new Map(
    Object.entries(document.agents ?? {}).map(([id, agent]) => [id, agentValues(merge(top, agent))]),
  );
  return {
    name,
    trusted: name !== "project" && name !== "local",
    blank: Object.keys(document).length === 0,
    document,
    parts,
    rules: new RuleSet(document.rules ?? []),
    marks: compileMarks(document.marks),
    subagentTools: toolsNamed(document.subagents?.alsoAllow),
    forAgent: (id) => (agents.size > 0 && agents.get(id.toLowerCase())) || everyone,
  };
}

function agentValues(agent: AgentDocument): AgentValues {
  return { ...agent, withheld: toolsWithheld(agent.tools) };
}

/** The value in `managed`, or else in `gateway`. Such keys are removed from the other layers when those are read. */
export function firstValue<T>(layers: Layers, pick: (layer: Layer) => T | undefined): T | undefined {
  for (const layer of layers) {
    const value = pick(layer);
    if (value !== undefined) return value;
  }
  return undefined;
}

/** The layers as they would be if this one did more than observe. */
export function enforcing(layers: Layers, name: LayerName): Layers {
  return layers.map((layer) =>
    layer.name === name && layer.trial ? { ...layer.trial, invalid: layer.invalid } : layer,
  );
}
