/** The policy and the gateway's settings as they would be after some edits, and what a message would meet then. */
import { nameOfFile } from "../gather.ts";
import { hostCap, sendCap } from "../host-caps.ts";
import { decide } from "../inbound.ts";
import { compileLayer, type Layer, type Layers } from "../layer.ts";
import { mergeDocuments } from "../merge.ts";
import { failureOf } from "../own-tests.ts";
import { fold } from "../pattern.ts";
import type { Decision, HostSettings, InboundQuery, Scope } from "../policy.ts";
import { scopeTest } from "../scopes.ts";
import type { Session } from "../session.ts";
import { threadsOf } from "../settings.ts";
import { toolDenial } from "../tools.ts";
import { applyEdit, isPreset, type Edit } from "./edit.ts";

/** A message that could be sent. */
export interface Attempt {
  query: InboundQuery;
  /** The sender, if it is a session of this gateway, whose tools and reach are then checked. */
  from?: Session;
  toThread?: boolean;
  /** The sender is on another gateway, and this one does not publish the receiver. */
  unpublished?: boolean;
  /** Whether a session's key is a real one. A new rule names any other session by its agent. */
  hasKey(key: string): boolean;
}

/** The first check that stops the message, or else the inbound decision. */
export type Outcome =
  | { check: "tool"; layer?: string }
  | { check: "host" | "reach" | "publish" | "thread" }
  | { check: "departure"; heldBy?: Layer }
  | { check: "inbound"; decision: Decision };

export interface Setting {
  layersOf: (session?: Session) => Layers;
  host: HostSettings;
}

export class Trial implements Setting {
  readonly edits: Edit[];
  readonly host: HostSettings;
  readonly #base: Setting;
  readonly #edited = new Map<Layer, Layer>();

  constructor(base: Setting, edits: Edit[] = []) {
    this.#base = base;
    this.edits = edits;
    this.host = edits.filter(({ layer }) => layer === "config").reduce(hostAfter, base.host);
  }

  with(edits: Edit[]): Trial {
    return new Trial(this.#base, edits);
  }

  readonly layersOf = (session?: Session): Layers => {
    const isUnset = this.edits.some(({ layer, file }) => layer === "session" && file === session?.key);
    const layers = this.#base.layersOf(session).filter(({ name }) => name !== "session" || !isUnset);
    return layers.map((layer) => this.#edited.get(layer) ?? this.#edited.set(layer, this.#edit(layer)).get(layer)!);
  };

  outcomeOf({ query, from, toThread, unpublished }: Attempt): Outcome {
    const { to, answer } = query;
    const { layersOf, host } = this;
    const denial = from && toolDenial(from, "peers_send", layersOf(from), host);
    if (denial) return { check: "tool", layer: denial.layer };
    if (from && scopeTest(from, answer ? "reply" : "reach", layersOf, host)(to)) {
      const isCapped = hostCap(from, host)(to) ?? (answer ? undefined : sendCap(from, host)(to));
      return { check: isCapped ? "host" : "reach" };
    }
    if (unpublished && !this.edits.some(({ key }) => key.at(-1) === "publish")) return { check: "publish" };
    if (toThread && !answer && threadsOf(layersOf(to), to.agent) !== "allow") return { check: "thread" };
    if (!to.gateway) return { check: "inbound", decision: decide(query, layersOf) };
    return { check: "departure", heldBy: layersOf(from).find(({ document }) => document.isolatePeerMachines) };
  }

  /** A layer whose own test fails is invalid. This gives the edits that remove such tests, or nothing if one is a preset's. */
  testsToRemove(): Edit[] | undefined {
    const changed = this.layersOf().filter(({ name }) => this.edits.some(({ layer }) => layer === name));
    const removals = changed.flatMap((layer) =>
      layer.parts.flatMap(({ file, value: { tests = [] } }) =>
        tests
          .filter((test) => failureOf(test, layer))
          .map((value): Edit => ({ layer: layer.name, file, key: ["tests"], action: "remove", value })),
      ),
    );
    return removals.some(({ file }) => isPreset(file)) ? undefined : removals;
  }

  #edit(layer: Layer): Layer {
    const isOwn = (file: string): boolean => layer.parts.some((part) => part.file === file);
    const edits = this.edits.filter((edit) => edit.layer === layer.name && (layer.trusted || isOwn(edit.file)));
    if (edits.length === 0 || layer.name === "session") return layer;
    const dropped = edits.flatMap(({ key, value }) => (key[0] === "extends" ? fold(String(value)) : []));
    const parts = (layer.parts.length > 0 ? layer.parts : [{ file: edits[0]!.file, value: {} }])
      .filter(({ file }) => !dropped.includes(nameOfFile(file)))
      .map(({ file, value }) => ({ file, value: edits.filter((edit) => edit.file === file).reduce(applyEdit, value) }));
    return compileLayer(layer.name, mergeDocuments(parts.map(({ value }) => value)), parts);
  }
}

function hostAfter(host: HostSettings, { key, value }: Edit): HostSettings {
  const path = key.join(".");
  if (path === "tools.sessions.visibility") return { ...host, visibility: value as Scope };
  if (path === "tools.agentToAgent") return { ...host, agentToAgent: (value as { allow: string[] }).allow };
  if (path === "tools.agentToAgent.allow")
    return { ...host, agentToAgent: [...(host.agentToAgent as string[]), String(value)] };
  if (path.endsWith(".agentToAgent.send"))
    return { ...host, sendList: (agent) => host.sendList?.(agent)?.concat(agent === key[2] ? String(value) : []) };
  return path.endsWith(".publish") ? host : { ...host, names: () => true };
}
