/** The policy and the gateway's settings as they would be after some edits, and what a message would meet then. */
import { decideDeparture } from "../departure.ts";
import { nameOfFile } from "../gather.ts";
import { decide } from "../inbound.ts";
import { compileLayer, type Layer, type Layers } from "../layer.ts";
import { isOmittedTest, withoutOmitted } from "../omit.ts";
import { failureOf } from "../own-tests.ts";
import { fold } from "../pattern.ts";
import type { Decision, HostSettings, InboundQuery } from "../policy.ts";
import { scopeTest } from "../scopes.ts";
import { checkSend, type Checker, type Endpoint, type Stop } from "../send-checks.ts";
import { marksOfParty, type Party, type Session } from "../session.ts";
import { threadsOf } from "../settings.ts";
import { toolDenial } from "../tools.ts";
import { applyEdit, isPreset, type Edit } from "./edit.ts";

/** A message that could be sent. */
export interface Attempt {
  query: InboundQuery & { to: Endpoint };
  /** Without one, the sender is a script. */
  from?: Session;
  /** The sender is on another gateway, and this one does not publish the receiver. */
  unpublished?: boolean;
  /** Whether a session's key is a real one. A new rule names any other session by its agent. */
  hasKey(key: string): boolean;
}

/** The check that stops the message, or else the decision. A message that leaves may be held by a layer's isolation. */
export type TrialResult = { stop: Stop } | { decision: Decision; isolating?: Layer };

export interface Setting {
  layersOf: (session?: Session) => Layers;
  host: HostSettings;
  policy: { partyOf(session: Session): Party; lastingMarksOf(session: Session): string[] };
}

export class Trial {
  readonly edits: Edit[];
  readonly host: HostSettings;
  readonly base: Setting;
  readonly #edited = new Map<Layer, Layer>();

  constructor(base: Setting, edits: Edit[] = []) {
    this.base = base;
    this.edits = edits;
    const inConfig = edits.filter(({ layer }) => layer === "config");
    this.host = base.host.under?.(inConfig.reduce(applyEdit, base.host.config!)) ?? base.host;
  }

  with(edits: Edit[]): Trial {
    return new Trial(this.base, edits);
  }

  readonly layersOf = (session?: Session): Layers => {
    const set = this.edits.findLast(({ layer, file }) => layer === "session" && file === session?.key);
    const layers = this.base.layersOf(session).filter(({ name }) => name !== "session" || !set);
    if (set?.value === "accept") layers.splice(1, 0, compileLayer("session", { crossSessionInbound: "accept" }));
    return layers.map((layer) => this.#edited.get(layer) ?? this.#edited.set(layer, this.#edit(layer)).get(layer)!);
  };

  outcomeOf({ query, from, unpublished }: Attempt): TrialResult {
    const { to, answer, via = [] } = query;
    const { layersOf, host, edits } = this;
    const policy: Checker["policy"] = {
      toolDenial: (session, tool) => toolDenial(session, tool, layersOf(session), host),
      outOfScope: (session, access) => scopeTest(session, access, layersOf, host),
      threads: (session) => threadsOf(layersOf(session), session.agent),
    };
    const remote = { publishes: () => !unpublished || edits.some(({ key }) => key.at(-1) === "publish") };
    const withheld = from && !from.gateway && host.withholds?.(from, "peers_send");
    const stop = checkSend({ policy, remote }, { from, answer, automatic: answer, withheld })(to);
    if (stop) return { stop };

    const marksLeft = (key: string | undefined, marks: readonly string[] = []): string[] =>
      marks.filter(
        (mark) => !edits.some(({ layer, file, value }) => layer === "marks" && file === key && value === mark),
      );
    const sender = { ...query.from, marks: marksLeft(from?.key, marksOfParty(query.from)) };
    if (!to.gateway)
      return { decision: decide({ ...query, from: sender, toMarks: marksLeft(to.key, query.toMarks) }, layersOf) };
    const leaving = { sender, receiver: this.base.policy.partyOf(to), via: [...via], answer, task: query.task };
    const isolating = layersOf(from).find(({ document }) => document.isolatePeerMachines);
    return { decision: decideDeparture(leaving, layersOf(from)), isolating };
  }

  /** A layer whose own test fails is invalid. This gives the edits that remove such tests, or nothing if one is a preset's. */
  testsToRemove(): Edit[] | undefined {
    const changed = this.layersOf().filter(({ name }) => this.edits.some(({ layer }) => layer === name));
    const removals = changed.flatMap((layer) =>
      layer.parts.flatMap(({ file, value: { tests = [] } }) =>
        tests
          .filter((test) => failureOf(test, layer) && !isOmittedTest(test, layer))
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
    return compileLayer(layer.name, withoutOmitted(parts), parts);
  }
}
