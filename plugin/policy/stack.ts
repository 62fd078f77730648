/** The policy in force: the five layers, and the answers that follow from them. */
import { dirname } from "node:path";
import type { RuleDocument } from "../../schemas/policy.generated.d.ts";
import { classOf, partyOf, uncertainClass } from "./classes.ts";
import { decideDeparture } from "./departure.ts";
import { messageOf } from "./document/diagnostic.ts";
import { excerptsOf, reachQueryOf } from "./excerpt.ts";
import { explain, type Explanation } from "./explain.ts";
import { decide, inboundSettingOf, isolationOf } from "./inbound.ts";
import { enforcing, type Layer, type Layers } from "./layer.ts";
import { revisionOf, type LayerReport, type PolicyMemory } from "./live-layer.ts";
import { LiveLayers } from "./live-layers.ts";
import { marksOfCall, marksOfSession } from "./marks.ts";
import type {
  Access,
  Announce,
  ClassVerdict,
  Decision,
  DepartureQuery,
  Excerpts,
  HostSettings,
  Inbound,
  InboundQuery,
  LayerName,
  Policy,
  ReachQuery,
  Scopes,
  Settings,
  Threads,
  ToolDenial,
} from "./policy.ts";
import { POWERS, powersOf, powersOfTool, sendingPowers, type PowerVerdict } from "./powers.ts";
import type { Edit } from "./remedy/edit.ts";
import { keepingDefault, newRule } from "./remedy/policy-edits.ts";
import { remedyFor, type Remedy } from "./remedy/remedy.ts";
import type { Attempt } from "./remedy/trial.ts";
import { marksSelectedBy, observes } from "./rules.ts";
import { scopesOf, scopeTest, type ScopeTest } from "./scopes.ts";
import { factsOf } from "./selector.ts";
import { rootOf, tellsMarks, type Party, type Power, type Session } from "./session.ts";
import { announceOf, settingsOf, threadsOf } from "./settings.ts";
import type { Origin, Sources } from "./sources.ts";
import { GOVERNED_TOOLS } from "./tool-names.ts";
import { toolDenial } from "./tools.ts";
import { Watch } from "./watch.ts";

export type { LayerReport, PolicyMemory };

export interface StackOptions {
  sources: Sources;
  memory: PolicyMemory;
  host: () => HostSettings;
}

const CLOSED_SCOPES: Scopes = { visibility: "self", reach: "self", native: { visibility: "self", reach: "self" } };

/** The host's settings and a session's powers are read on demand, and that can fail. */
function orClosed<T>(answer: () => T, closed: (fault: string) => T): T {
  try {
    return answer();
  } catch (error) {
    return closed(`policy could not be applied: ${messageOf(error)}`);
  }
}

export class PolicyStack implements Policy {
  readonly #live: LiveLayers;
  readonly #sources: Sources;
  readonly #host: () => HostSettings;
  #settings?: Settings;
  readonly #layersOf = (session?: Session): Layers => this.#live.over(session).map((each) => each.layer);
  /** A decision walks its layers many times, and on most gateways all but one are blank. */
  readonly #decidingLayersOf = (session?: Session): Layers => {
    const layers: Layer[] = [];
    for (const { layer } of this.#live.over(session)) if (!layer.blank || layer.invalid) layers.push(layer);
    return layers;
  };

  constructor({ sources, memory, host }: StackOptions) {
    this.#live = new LiveLayers(sources, memory);
    this.#sources = sources;
    this.#host = host;
  }

  /**
   * Reads again what may have changed, and says whether any layer did. Given sessions, it looks only at the gateway-wide
   * layers and their folders. A change is reported once, to whichever call finds it.
   */
  refresh(sessions?: readonly Session[]): boolean {
    const changed = this.#live.refresh(sessions);
    if (changed) this.#settings = undefined;
    return changed;
  }

  layers(session?: Session): LayerReport[] {
    return this.#live.over(session).map((each) => each.report);
  }

  /** For a sub-agent, this includes its root's layers. A report is replaced when its layer changes. */
  layersBearingOn(session?: Session): LayerReport[] {
    return session?.parent ? [...this.layers(session), ...this.layers(rootOf(session))] : this.layers(session);
  }

  /** The documents that a gateway-wide layer is read from. */
  originsOf(layer: LayerName): Origin[] {
    if (layer === "gateway") return this.#live.findGateway(new Watch()).origins;
    return layer === "managed" ? this.#sources.managed(new Watch()).origins : [];
  }

  /** Where a relative `extends` starts from in a draft of this layer. */
  folderOf(layer: LayerName): string {
    const [origin = { folder: "." }] = this.originsOf(layer);
    return "file" in origin ? dirname(origin.file) : origin.folder;
  }

  /** The rules of the gateway-wide layers. */
  rules(): (RuleDocument & { layer: LayerName })[] {
    return this.#layersOf().flatMap(({ name, document }) =>
      (document.rules ?? []).map((rule) => ({ ...rule, layer: name })),
    );
  }

  /**
   * Only a gateway-wide rule's description is shown as the policy's own words, because agents can write the other
   * layers.
   */
  descriptionOf({ layer, rule }: { layer?: LayerName; rule?: string }): string | undefined {
    const rules = this.#layersOf().find(({ name }) => name === layer)?.document.rules;
    return rules?.find(({ id }) => id === rule)?.description;
  }

  excerpts(session?: Session, query?: InboundQuery, leaving?: DepartureQuery): Excerpts | undefined {
    return orClosed(
      () => excerptsOf(this.#layersOf, session, query, leaving),
      () => undefined,
    );
  }

  revision(session?: Session): string {
    const reports = this.layersBearingOn(session);
    return revisionOf(reports.map(({ name, revision }) => `${name} ${revision}`).join());
  }

  settings(): Settings {
    return (this.#settings ??= settingsOf(this.#layersOf()));
  }

  classOf(session: Session): ClassVerdict {
    return orClosed(() => classOf(session, this.#layersOf()), uncertainClass);
  }

  partyOf(session: Session): Party {
    const layers = this.#decidingLayersOf();
    const powers = orClosed(
      () => sendingPowers(session, layers),
      () => [],
    );
    return partyOf(session, orClosed(() => classOf(session, layers), uncertainClass).sends, powers, layers);
  }

  powersOf(session: Session): PowerVerdict {
    return orClosed(
      () => powersOf(session, this.#layersOf()),
      () => ({ sends: [], receives: POWERS }),
    );
  }

  powersOfTool(tool: string): Power[] {
    return powersOfTool(tool, this.#layersOf());
  }

  marksOf(session: Session): string[] {
    const layers = this.#layersOf(session);
    // The built-in sources ask only for a kind and a gateway, and a class and powers take work to find.
    const { kind, gateway } = session;
    const hasOwnSources = layers.some(({ marks }) => marks.length > 0);
    return marksOfSession(
      hasOwnSources ? factsOf(this.partyOf(session)) : { kind, gateway },
      layers,
      tellsMarks(session),
    );
  }

  lastingMarksOf(session: Session): string[] {
    const searches = !session.gateway && this.#host().searchesUnseen?.(session);
    return [
      ...new Set([...this.marksOf(session), ...(searches ? this.marksOfCall(session, "web_search", []) : [])]),
    ].sort();
  }

  trustedPaths(): string[] {
    return [...(this.#sources.managedFolders ?? []), ...this.layers().flatMap(({ files }) => files)];
  }

  marksOfCall(session: Session, tool: string, paths: string[]): string[] {
    return marksOfCall(tool, paths, this.#layersOf(session));
  }

  selectsMarks(): boolean {
    const rules = this.#layersOf().flatMap(({ document }) => document.rules ?? []);
    return rules
      .filter((rule) => !observes(rule))
      .some((rule) => marksSelectedBy(rule).length > 0 || rule.context === "own");
  }

  inbound(query: InboundQuery): Decision {
    return orClosed(
      () => decide(query, this.#decidingLayersOf),
      (fault) => ({ inbound: "hold", reason: "policy-invalid", fault }),
    );
  }

  /** It can say why the sender has its class if it is given `senderWhy`, or the sender as a session. */
  explain(query: Omit<InboundQuery, "from"> & { from: Party | Session }, senderWhy?: string): Explanation {
    const { from } = query;
    if ("class" in from) return explain({ ...query, from }, this.#layersOf, senderWhy);
    return explain({ ...query, from: this.partyOf(from) }, this.#layersOf, this.classOf(from).why);
  }

  remedy(attempt: Attempt): Remedy | undefined {
    return orClosed(
      () => remedyFor(attempt, { layersOf: this.#layersOf, host: this.#host(), policy: this }),
      () => undefined,
    );
  }

  /** The edits that add a rule to a gateway-wide layer. */
  addingRule(layer: LayerName, rule: RuleDocument): Edit[] {
    const layers = this.#layersOf();
    return keepingDefault(
      [
        newRule(
          layers.find(({ name }) => name === layer)!,
          rule,
        ),
      ],
      layers,
    );
  }

  hidesRefusing(session: Session): boolean {
    return this.#layersOf(session).some(({ document }) => document.hideRefusing);
  }

  inboundSetting(session: Session): { inbound: Inbound; layer: LayerName } | undefined {
    return inboundSettingOf(session, this.#layersOf(session));
  }

  announce(session: Session): Announce {
    return announceOf(this.#layersOf(session), session.agent);
  }

  threads(session: Session): Threads {
    return threadsOf(this.#layersOf(session), session.agent);
  }

  scopes(session: Session): Scopes {
    return orClosed(
      () => scopesOf(session, this.#layersOf, this.#host()),
      () => CLOSED_SCOPES,
    );
  }

  outOfScope(caller: Session, access: Access): ScopeTest {
    return orClosed(
      () => scopeTest(caller, access, this.#layersOf, this.#host()),
      (why) => () => why,
    );
  }

  reachQuery(from: Session, access: Access, to: Session): ReachQuery | undefined {
    return orClosed(
      () => reachQueryOf(from, access, to, this.#decidingLayersOf, this.#host()),
      () => undefined,
    );
  }

  toolDenial(session: Session, tool: string): ToolDenial | undefined {
    const name = tool.toLowerCase();
    if (!GOVERNED_TOOLS.includes(name)) return undefined;
    return orClosed(
      () => toolDenial(session, name, this.#layersOf(session), this.#host()),
      (why) => ({ why }),
    );
  }

  departure(query: DepartureQuery, from?: Session): Decision {
    return orClosed(
      () => decideDeparture(query, this.#layersOf(from)),
      (fault) => ({ inbound: "hold", reason: "policy-invalid", fault }),
    );
  }

  isolation(session?: Session): LayerName | undefined {
    return isolationOf(this.#layersOf(session));
  }

  observedStops(caller: Session, tool: string, aim?: { access: Access; target: Session }): Required<ToolDenial>[] {
    const stopsOf = ({ name, trial }: Layer) => {
      if (!trial) return [];
      const layersOf = (session: Session) => enforcing(this.#layersOf(session), name);
      const withheld = trial.forAgent(caller.agent).withheld.get(tool.toLowerCase());
      if (withheld) return [{ layer: name, why: `the ${name} policy ${withheld}` }];
      const why = aim && scopeTest(caller, aim.access, layersOf, this.#host())(aim.target);
      return why ? [{ layer: name, why }] : [];
    };
    return orClosed(
      () => this.#layersOf().flatMap(stopsOf),
      () => [],
    );
  }
}
