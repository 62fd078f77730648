/** The logged layers with the draft in place of one of them, and the facts of a message that the draft could change. */
import defaults from "../../../policies/defaults.json" with { type: "json" };
import table from "../../../policies/powers.json" with { type: "json" };
import type { DecisionPolicy } from "../../mail/decision/decide.ts";
import type { Arrival } from "../../mail/decision/input.ts";
import { classOf } from "../../policy/classes.ts";
import { decideDeparture } from "../../policy/departure.ts";
import { digestOf, reachIn, traitsOf } from "../../policy/excerpt.ts";
import { decide, inboundSettingOf, isolationOf, type LayersOf } from "../../policy/inbound.ts";
import { compileLayer, firstValue, type Layer, type Layers } from "../../policy/layer.ts";
import { marksOfSession } from "../../policy/marks.ts";
import { fold } from "../../policy/pattern.ts";
import type { Excerpt, Excerpts, Fact, LayerName, ReachQuery, Scope } from "../../policy/policy.ts";
import { powersOf, powersOfTool } from "../../policy/powers.ts";
import { contains, SCOPES, scopeTest } from "../../policy/scopes.ts";
import { factsOf } from "../../policy/selector.ts";
import { marksOfParty, UNTRUSTED, type Party, type PermissionClass } from "../../policy/session.ts";
import { settingsOf } from "../../policy/settings.ts";

const ORDER: LayerName[] = ["managed", "session", "gateway", "project", "local"];

export class Scenario {
  readonly #draft: Layer;
  readonly #then: Layers;
  readonly #now: Layers;
  readonly #overRoot: Layers;
  /** What the other layers' rules select. The log has only the rule that matched. */
  readonly #othersSelect: Set<Fact>;
  /** The marks whose sources the draft changes: those that a session could now have, and those that it could now lack. */
  readonly #gained: string[];
  readonly #lost: string[];
  readonly #changesSendersPowers: boolean;
  readonly #settings;

  constructor({ own, root = [] }: Excerpts, draft: Layer) {
    const withDraft = (layers: Layers): Layers =>
      ORDER.flatMap((name) => (name === draft.name ? draft : (layers.find((layer) => layer.name === name) ?? [])));
    this.#draft = draft;
    this.#then = own.map(layerOf);
    this.#now = withDraft(this.#then);
    this.#overRoot = withDraft(root.map(layerOf));
    this.#settings = settingsOf(this.#now);
    const others = [...own, ...root].filter(({ name }) => name !== draft.name);
    this.#othersSelect = new Set(others.flatMap(({ selects = [] }) => selects));

    const tracked = new Map(Object.entries(own.find(({ name }) => name === draft.name)?.marks ?? {}));
    const marks = Object.entries((draft.trial ?? draft).document.marks ?? {});
    const drafted = new Map(marks.map(([name, sources]) => [fold(name), digestOf(sources)]));
    const differs = (name: string): boolean => tracked.get(name) !== drafted.get(name);
    const excepting = marks.flatMap(([name, { except }]) => (except ? fold(name) : []));
    // The layer may have taken tools out of a mark that another layer tracks.
    const isTrackedElsewhere = (name: string): boolean => name === UNTRUSTED || others.some((it) => it.marks?.[name]);
    this.#gained = [...drafted.keys(), ...tracked.keys().filter(isTrackedElsewhere)].filter(differs);
    this.#lost = [...tracked.keys(), ...excepting].filter(differs);
    this.#changesSendersPowers = table.alwaysBuiltIn.some(
      (tool) => powersOfTool(tool, this.#then).join() !== powersOfTool(tool, this.#now).join(),
    );
  }

  readonly #layersOf: LayersOf = () => this.#now;

  readonly policy: DecisionPolicy = {
    revision: () => "",
    settings: () => this.#settings,
    classOf: (session) => classOf(session, this.#now),
    inbound: (query) =>
      decide(
        query,
        query.to.parent ? (session) => (session === query.to ? this.#now : this.#overRoot) : this.#layersOf,
      ),
    inboundSetting: (session) => inboundSettingOf(session, this.#now),
    departure: (query) => decideDeparture(query, this.#now),
    isolation: () => isolationOf(this.#now),
  };

  /** Whether the draft could change the marks of a message sent to another gateway, in a way that a rule selects. */
  get changesDepartureMarks(): boolean {
    const selectsMarks = this.#othersSelect.has("mark") || traitsOf(this.#draft).selects?.includes("mark");
    return Boolean(selectsMarks) && this.#gained.length + this.#lost.length > 0;
  }

  /** For a scenario of the sender's layers: whether the receiver is within its reach under the draft. */
  reaches({ from, to, access, visibility }: ReachQuery): boolean {
    const layersOf: LayersOf = (session) => (session === from ? this.#now : this.#overRoot);
    return !scopeTest(from, access, layersOf, { visibility, agentToAgent: true })(to);
  }

  /** Whether the draft narrows the sender's reach so that the receiver falls outside it. An answer needs no reach. */
  putsOutOfReach({ from, to, answer }: Arrival): boolean {
    const { id, agent, gateway, ancestors = [] } = from;
    if (!agent || gateway || answer || ancestors.includes(to.id) || id === to.id) return false;
    const [then, now] = [this.#then, this.#now].map((layers) => {
      const set = layers.map((layer) => reachIn(layer, agent));
      return SCOPES.find((scope) => set.includes(scope)) ?? (defaults.reach as Scope);
    }) as [Scope, Scope];
    const root = { id: ancestors.at(-1) ?? id!, agent };
    return SCOPES.indexOf(now) < SCOPES.indexOf(then) && !contains(now, root, to);
  }

  /** The input with each class that its senders could have under the draft. Nothing, if the log cannot tell enough. */
  withClasses(input: Arrival): Arrival[] | undefined {
    const { from, to, via = [] } = input;
    const isReclassed = ({ agent, gateway }: Pick<Party, "agent" | "gateway">): boolean =>
      agent !== undefined && !gateway && classSet(agent, this.#then) !== classSet(agent, this.#now);
    const selectsPowers = this.#othersSelect.has("power");
    if (this.#changesSendersPowers && (selectsPowers || traitsOf(this.#draft).selects?.includes("power"))) return;
    if (selectsPowers && powersOf(to, this.#then).receives.join() !== powersOf(to, this.#now).receives.join()) return;
    if (!isReclassed(from) && !isReclassed(to) && !via.some(isReclassed)) return [input];
    if (this.#othersSelect.has("class")) return;
    return (["bypassing", "prompting", "unknown"] satisfies PermissionClass[]).map((unset) => {
      const reclassed = (party: Party): Party =>
        isReclassed(party) ? { ...party, class: classSet(party.agent!, this.#now) ?? unset } : party;
      // An always-allow ends when either of the two changes class.
      const pass = input.pass === "trusted" && [from, to].some(isReclassed) ? undefined : input.pass;
      return { ...input, pass, from: reclassed(from), via: via.map(reclassed) };
    });
  }

  /** The input with the fewest and the most marks that its sessions could have had under the draft. */
  withMarks(input: Arrival): Arrival[] | undefined {
    if (this.#gained.length + this.#lost.length === 0) return [input];
    if (this.#othersSelect.has("mark")) return undefined;
    const fewest = (marks: readonly string[]): string[] => marks.filter((name) => !this.#lost.includes(name));
    const most = (marks: readonly string[]): string[] => [...marks, ...this.#gained];
    return [fewest, most].map((change) => {
      const marked = (party: Party): Party => ({
        ...party,
        marks: [...change(marksOfParty(party)), ...marksOfSession(factsOf(party), [this.#draft])],
      });
      return { ...input, from: marked(input.from), via: input.via?.map(marked), toMarks: change(input.toMarks ?? []) };
    });
  }
}

function layerOf({ name, document, invalid }: Excerpt): Layer {
  return { ...compileLayer(name, document), invalid };
}

function classSet(agent: string, layers: Layers): PermissionClass | undefined {
  return firstValue(layers, (layer) => layer.forAgent(agent).class);
}
