import { isIncognitoSessionKey } from "openclaw/plugin-sdk/routing";
import {
  deliveryContextFromSession,
  sessionDeliveryChannel,
  sessionDeliveryOrigin,
  sessionDeliveryRoute,
} from "openclaw/plugin-sdk/session-store-runtime";
import type { Peer, PeerDetails } from "../../mail/directory.ts";
import type { Kind, Powers } from "../../policy/session.ts";
import type { Facts } from "./facts.ts";
import { addressOf, cronJobOf, groupOf, idOf, kindOf, threadParentOf } from "./keys.ts";
import { harnessOf, modelOf } from "./models.ts";
import { powersOf } from "./powers.ts";
import type { Reading } from "./reading.ts";
import { type Layer, layersOf, roleOf } from "./tool-policy.ts";

/** One of this gateway's sessions. What costs a read is a getter, so a spread copy of it is incomplete. */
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
  readonly threadOf?: string;
  readonly limitId?: string;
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
    this.channel = groupOf(key)?.channel ?? sessionDeliveryChannel(entry);
    this.role = roleOf(facts);
    this.name = entry.label ?? entry.displayName;
    this.label = entry.label;
    this.sessionId = entry.sessionId;
    this.startedAt = entry.sessionStartedAt;
    this.threadOf = threadParentOf(key);
    this.limitId = cronJobOf(key);
    this.incognito = entry.incognito ?? isIncognitoSessionKey(key);
    this.archived = entry.archivedAt !== undefined;
    this.updatedAt = entry.updatedAt;
  }

  get parent(): GatewayPeer | undefined {
    const { config, entry } = this.#facts;
    if (this.#parent || !entry.spawnedBy) return this.#parent;
    const facts = this.#reading.session(addressOf(config, entry.spawnedBy, this.agent));
    const below = [...this.#below, this.id];
    if (facts && !below.includes(idOf(facts))) this.#parent = new GatewayPeer(this.#reading, facts, below);
    return this.#parent;
  }

  get powers(): Powers {
    const reading = this.#reading;
    return (this.#powers ??= powersOf(this.#facts, reading.isSandboxed(this.#facts), reading.approvals(this.agent)));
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
        origin: sessionDeliveryOrigin(entry),
        active: sessionDeliveryRoute(entry),
        deliveryContext: deliveryContextFromSession(entry),
      },
    };
  }
}
