import type { Peer, PeerDetails } from "../../mail/sessions/directory.ts";
import type { Inbound } from "../../policy/policy.ts";
import type { Kind, Powers } from "../../policy/session.ts";
import { communicationOf } from "../sdk/runtime.ts";
import { sdk } from "../sdk/sdk.ts";
import type { Facts } from "./facts.ts";
import { cronJobOf, groupOf, idOf, kindOf, threadParentOf } from "./keys.ts";
import { harnessOf, modelOf } from "./models.ts";
import { powersOf } from "./powers.ts";
import type { Reading } from "./reading.ts";
import { type Layer, layersOf, roleOf } from "./tool-policy.ts";

const COMMUNICATION: Record<string, Inbound> = { always: "accept", never: "refuse" };

/** One of this gateway's sessions. What costs work is a getter, so a spread copy of it is incomplete. */
export class GatewayPeer implements Peer {
  readonly id: string;
  readonly agent: string;
  readonly key: string;
  readonly main: boolean;
  readonly kind: Kind;
  readonly channel?: string;
  readonly role: Peer["role"];
  readonly name?: string;
  readonly label?: string;
  readonly sessionId?: string;
  readonly startedAt?: number;
  readonly createdAt?: number;
  readonly threadOf?: string;
  readonly jobId?: string;
  readonly incognito: boolean;
  readonly archived: boolean;
  readonly updatedAt?: number;

  readonly #reading: Reading;
  readonly #facts: Facts;
  /** The ids of the sessions through which this one was reached, so that a cycle of parents ends. */
  readonly #below: readonly string[];
  #parent?: GatewayPeer;
  #powers?: Powers;
  #toolLayers?: Layer[];

  constructor(reading: Reading, facts: Facts, below: readonly string[] = []) {
    const { key, entry } = facts;
    this.#reading = reading;
    this.#facts = facts;
    this.#below = below;
    this.id = idOf(facts);
    this.agent = facts.agent;
    this.key = key;
    this.main = reading.isMain(facts);
    this.kind = this.main ? "main" : kindOf(key, entry.chatType);
    this.channel = groupOf(key)?.channel ?? sdk.sessionDeliveryChannel(entry);
    this.role = roleOf(facts);
    this.name = entry.label ?? entry.displayName;
    this.label = entry.label;
    this.sessionId = entry.sessionId;
    this.startedAt = entry.sessionStartedAt;
    this.createdAt = entry.createdAt;
    this.threadOf = threadParentOf(key);
    this.jobId = cronJobOf(key);
    this.incognito = entry.incognito ?? sdk.isIncognitoSessionKey(key);
    this.archived = entry.archivedAt !== undefined;
    this.updatedAt = entry.updatedAt;
  }

  get parent(): GatewayPeer | undefined {
    if (this.#parent) return this.#parent;
    const address = this.#reading.parentOf(this.#facts);
    const facts = address && this.#reading.gathered(address);
    const below = [...this.#below, this.id];
    if (facts && !below.includes(idOf(facts))) this.#parent = new GatewayPeer(this.#reading, facts, below);
    return this.#parent;
  }

  get powers(): Powers {
    const reading = this.#reading;
    return (this.#powers ??= powersOf(this.#facts, reading.isSandboxed(this.#facts), reading.approvals(this.agent)));
  }

  /** `ask` holds, and so does a value that is not known. */
  get communication(): Peer["communication"] {
    const { config, entry } = this.#facts;
    const inbound = (direction: "send" | "receive"): Inbound =>
      COMMUNICATION[communicationOf(config, entry, direction)] ?? "hold";
    return { send: inbound("send"), receive: inbound("receive") };
  }

  get toolLayers(): Layer[] {
    const facts = this.#facts;
    return (this.#toolLayers ??= layersOf(facts, modelOf(facts), this.#reading.isSandboxed(facts)));
  }

  get root(): string {
    const { sessionRoot, spawnedWorkspaceDir } = this.#facts.entry;
    return sessionRoot ?? spawnedWorkspaceDir ?? this.#reading.workspace(this.agent);
  }

  get project(): string {
    return this.#reading.project(this.root);
  }

  get details(): PeerDetails {
    const { entry } = this.#facts;
    const model = modelOf(this.#facts);
    return {
      model: `${model.provider}/${model.model}`,
      runtime: harnessOf(this.#facts, model),
      tokens: {
        input: entry.inputTokens,
        output: entry.outputTokens,
        total: entry.totalTokens,
        context: entry.contextTokens,
      },
      startedAt: entry.sessionStartedAt ?? entry.createdAt,
      pinned: entry.pinnedAt !== undefined,
      route: {
        origin: sdk.sessionDeliveryOrigin?.(entry),
        active: sdk.sessionDeliveryRoute?.(entry),
        deliveryContext: sdk.deliveryContextFromSession(entry),
      },
    };
  }
}
