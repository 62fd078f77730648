/** One layer over time: it follows its source, and falls back on its last valid version. */
import { hash } from "node:crypto";
import type { PolicyDocument } from "../../schemas/policy.generated.d.ts";
import { formatDiagnostic, messageOf, type Diagnostic } from "./document/diagnostic.ts";
import { compileLayer, type Layer } from "./layer.ts";
import { loadLayer, type Loaded } from "./load.ts";
import type { Inbound, LayerName } from "./policy.ts";
import type { Session } from "./session.ts";
import type { Source } from "./sources.ts";
import { Watch } from "./watch.ts";

/** What outlives a restart. Any method may throw. */
export interface PolicyMemory {
  lastValid(key: string): string | undefined;
  keepValid(key: string, json: string): void;
  /** Whether a transaction is open, so that `keepValid` may yet be undone. */
  mayRollBack?(): boolean;
  sessionInbound(session: Session): Inbound | undefined;
}

export interface LayerReport {
  name: LayerName;
  files: string[];
  revision: string;
  valid: boolean;
  /** Whether what is in force has no keys. */
  empty: boolean;
  observing: boolean;
  problems: Diagnostic[];
  warnings: Diagnostic[];
  /** The folder that `OPENCLAW_PEERS_MANAGED_DIR` names, when the system folder takes its place. */
  ignoredOverride?: string;
}

const EMPTY = "{}";

/**
 * Used when the store cannot give the last valid version. It is strict, because that version may have forbidden
 * anything.
 */
const CLOSED = JSON.stringify({
  reach: "self",
  announce: "never",
  threads: "refuse",
  tools: { deny: ["*"] },
} satisfies PolicyDocument);

export function revisionOf(text: string): string {
  return hash("sha256", text).slice(0, 12);
}

export class LiveLayer {
  layer!: Layer;
  report!: LayerReport;
  readonly #name: LayerName;
  readonly #key: string;
  readonly #source: Source;
  readonly #memory: PolicyMemory;
  #watch = new Watch();
  #lastValid?: string;
  #unsaved = false;

  constructor(name: LayerName, key: string, source: Source, memory: PolicyMemory) {
    this.#name = name;
    this.#key = key;
    this.#source = source;
    this.#memory = memory;
    this.#apply(loadLayer(name, source, this.#watch));
  }

  /** Says whether what is in force, or what is wrong, has changed. */
  refresh(): boolean {
    const before = this.report.revision;
    if (this.#watch.stale()) this.#reload();
    else if (this.#unsaved) this.#save();
    return this.report.revision !== before;
  }

  #reload(): void {
    this.#watch = new Watch();
    const loaded = loadLayer(this.#name, this.#source, this.#watch);
    if (!this.#watch.unsettled || !this.#looksHalfSaved(loaded)) this.#apply(loaded);
  }

  /**
   * An editor may empty a file, or move it away, just before it writes the new text. That must not count as an empty
   * policy.
   */
  #looksHalfSaved({ valid, files, parts }: Loaded): boolean {
    const lostFile = this.report.files.some((file) => !files.includes(file));
    return valid !== undefined && (lostFile || parts.some(({ value }) => Object.keys(value).length === 0));
  }

  #apply({ valid, files, problems, warnings, ignoredOverride }: Loaded): void {
    const json = valid ? this.#adopt(valid) : this.#fallBack(problems);
    this.report = {
      name: this.#name,
      files,
      revision: revisionOf([json, ...problems.map(formatDiagnostic)].join("\n")),
      valid: valid !== undefined,
      empty: json === EMPTY,
      observing: this.layer.trial !== undefined,
      problems,
      warnings,
      ignoredOverride,
    };
  }

  #adopt({ document, layer }: NonNullable<Loaded["valid"]>): string {
    this.layer = layer;
    this.#lastValid = JSON.stringify(document);
    this.#save();
    return this.#lastValid;
  }

  #fallBack(problems: Diagnostic[]): string {
    const use = (json: string, unread?: boolean) => {
      this.layer = { ...compileLayer(this.#name, JSON.parse(json) as PolicyDocument), invalid: true, unread };
      return json;
    };
    try {
      return (this.#lastValid = use(this.#lastValid ?? this.#memory.lastValid(this.#key) ?? EMPTY));
    } catch (error) {
      this.#watch.retry();
      problems.push({
        file: `${this.#name} policy`,
        message: `its last valid version cannot be read: ${messageOf(error)}`,
      });
      return use(CLOSED, true);
    }
  }

  /** The valid layer is in force whatever the store does. Each refresh tries again until the store is sure to have it. */
  #save(): void {
    const json = this.#lastValid ?? EMPTY;
    try {
      if (json !== (this.#memory.lastValid(this.#key) ?? EMPTY)) this.#memory.keepValid(this.#key, json);
      this.#unsaved = this.#memory.mayRollBack?.() ?? false;
    } catch {
      this.#unsaved = true;
    }
  }
}
