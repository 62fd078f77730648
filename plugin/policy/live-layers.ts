/** All the layers of a gateway, kept up to date, and which of them cover a session. */
import { LRUCache } from "lru-cache";
import { messageOf } from "./document/diagnostic.ts";
import { compileLayer, type Layer } from "./layer.ts";
import { LiveLayer, type LayerReport, type PolicyMemory } from "./live-layer.ts";
import type { Inbound } from "./policy.ts";
import { rootOf, type Session } from "./session.ts";
import type { Found, Sources } from "./sources.ts";
import type { Watch } from "./watch.ts";

export const MAX_FOLDERS = 1000;

export interface Current {
  layer: Layer;
  report: LayerReport;
}

export class LiveLayers {
  readonly #sources: Sources;
  readonly #memory: PolicyMemory;
  readonly #managed: LiveLayer;
  readonly #gateway: LiveLayer;
  readonly #folders = new LRUCache<string, LiveLayer[]>({ max: MAX_FOLDERS });

  constructor(sources: Sources, memory: PolicyMemory) {
    this.#sources = sources;
    this.#memory = memory;
    this.#managed = new LiveLayer("managed", "managed", sources.managed, memory);
    this.#gateway = new LiveLayer("gateway", "gateway", (watch) => this.findGateway(watch), memory);
  }

  /** It goes by the managed layer that is in force, which does not vanish while an editor saves its file. */
  findGateway(watch: Watch): Found {
    const { gateway, byDefault } = this.#sources;
    const found = gateway(watch);
    const isManaged = (): boolean => this.#managed.report.files.length > 0 || !this.#managed.report.valid;
    return byDefault && found.origins.length === 0 && !watch.value(isManaged) ? { origins: [byDefault] } : found;
  }

  refresh(sessions?: readonly Session[]): boolean {
    const folders = new Set(sessions ? [] : this.#folders.values());
    for (const session of sessions ?? []) {
      for (const covered of session.parent ? [session, rootOf(session)] : [session]) {
        folders.add(this.#folderOf(covered));
        this.#givenLayerOf(covered);
      }
    }
    let changed = false;
    for (const layer of [this.#managed, this.#gateway].concat(...folders)) changed = layer.refresh() || changed;
    return changed;
  }

  /** In order of precedence. Without a session, only the gateway-wide layers. */
  over(session?: Session): Current[] {
    if (!session) return [this.#managed, this.#gateway];
    const own = this.#givenLayerOf(session) ?? this.#storedLayerOf(session);
    const folder = this.#folderOf(session);
    return own ? [this.#managed, own, this.#gateway, ...folder] : [this.#managed, this.#gateway, ...folder];
  }

  #folderOf(session: Session): LiveLayer[] {
    const root = session.gateway === undefined ? session.root : undefined;
    if (root === undefined) return [];
    const known = this.#folders.get(root);
    if (known) return known;
    const layers = (["project", "local"] as const).map(
      (name) => new LiveLayer(name, `${name}:${root}`, this.#sources.folder(root, name), this.#memory),
    );
    this.#folders.set(root, layers);
    return layers;
  }

  #givenLayerOf({ id }: Session): Current | undefined {
    const source = this.#sources.session?.(id);
    return source && new LiveLayer("session", `session:${id}`, source, this.#memory);
  }

  #storedLayerOf(session: Session): Current | undefined {
    try {
      const inbound = this.#memory.sessionInbound(session);
      if (inbound === undefined) return undefined;
      if (!Object.hasOwn(SESSION_LAYERS, inbound)) throw new Error("the stored value is not an inbound value");
      return SESSION_LAYERS[inbound];
    } catch (error) {
      const problems = [{ file: "session policy", message: `it cannot be read: ${messageOf(error)}` }];
      const { layer, report } = SESSION_LAYERS.hold;
      return {
        layer: { ...layer, invalid: true, unread: true },
        report: { ...report, revision: "unread", valid: false, problems },
      };
    }
  }
}

const SESSION_LAYERS = { accept: sessionLayer("accept"), hold: sessionLayer("hold"), refuse: sessionLayer("refuse") };

function sessionLayer(inbound: Inbound): Current {
  return {
    layer: compileLayer("session", { crossSessionInbound: inbound }),
    report: {
      name: "session",
      files: [],
      revision: inbound,
      valid: true,
      empty: false,
      observing: false,
      problems: [],
      warnings: [],
    },
  };
}
