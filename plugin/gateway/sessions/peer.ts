import { isSideKey } from "../../mail/confine/sides.ts";
import type { Mark } from "../../mail/marks/mark.ts";
import type { ChatAddress } from "../../mail/sessions/chat-address.ts";
import type { LastRun, Peer, PeerDetails } from "../../mail/sessions/directory.ts";
import { agentOf, perConfig } from "../../policy/config/config.ts";
import { powersOf, toolsOf } from "../../policy/config/powers.ts";
import type { ConfiguredSession } from "../../policy/config/session.ts";
import { chatOf, roleOf } from "../../policy/config/tools.ts";
import type { Inbound } from "../../policy/policy.ts";
import { realPathOf } from "../../policy/real-path.ts";
import type { Kind, Powers, ToolAccess } from "../../policy/session.ts";
import { sdk } from "../sdk/sdk.ts";
import { routeOf } from "./chat-address.ts";
import type { Facts } from "./facts.ts";
import { sessionFoldersOf, type SessionFolders } from "./folders.ts";
import { channelOf, cronJobOf, groupOf, idOf, kindOf, threadParentOf, type Address } from "./keys.ts";
import { modelsOf } from "./models.ts";
import type { Reading } from "./reading.ts";
import { communicationOf } from "./runtime.ts";

const COMMUNICATION: Record<string, Inbound> = { always: "accept", never: "refuse" };

const rememberAgentNames = perConfig<string[]>();
const rememberAgentCount = perConfig<number>();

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
  readonly hostName?: string;
  readonly titleMarks?: Mark[];
  readonly label?: string;
  readonly sessionId?: string;
  readonly startedAt?: number;
  readonly createdAt?: number;
  readonly threadOf?: string;
  readonly jobId?: string;
  readonly incognito: boolean;
  readonly side?: true;
  readonly archived: boolean;
  readonly updatedAt?: number;

  readonly #reading: Reading;
  readonly #facts: Facts;
  /** The ids of the sessions through which this one was reached, so that a cycle of parents ends. */
  readonly #below: readonly string[];
  #parentAddress?: Address;
  #parent?: GatewayPeer;
  #powers?: Powers;
  #configured?: ConfiguredSession;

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
    const title = entry.label ?? topicOf(facts) ?? entry.displayName;
    const marks = reading.marksOfTitles(entry.label ? [entry.label] : [entry.topicName, entry.subject, title]);
    this.name = marks ? undefined : title;
    this.hostName = marks ? title : entry.label ? undefined : entry.displayName;
    this.titleMarks = marks ?? reading.marksOfTitles([entry.category]);
    this.label = entry.label;
    this.sessionId = entry.sessionId;
    this.startedAt = entry.sessionStartedAt;
    this.createdAt = entry.createdAt;
    this.threadOf = threadParentOf(key);
    this.jobId = cronJobOf(key);
    this.incognito = entry.incognito ?? sdk.isIncognitoSessionKey(key);
    this.side = isSideKey(key) || undefined;
    this.archived = entry.archivedAt !== undefined;
    this.updatedAt = entry.updatedAt;
  }

  get parent(): GatewayPeer | undefined {
    const address = (this.#parentAddress ??= this.#reading.parentOf(this.#facts));
    const facts = address && this.#reading.gathered(address);
    if (!facts) return undefined;
    if (this.#parent && this.#parent.#facts === facts) return this.#parent;
    const below = [...this.#below, this.id];
    return (this.#parent = below.includes(idOf(facts)) ? undefined : new GatewayPeer(this.#reading, facts, below));
  }

  get sideOf(): GatewayPeer | undefined {
    const address = this.side && this.#reading.receiverOf(this.#facts);
    const facts = address && this.#reading.gathered(address);
    return facts ? new GatewayPeer(this.#reading, facts) : undefined;
  }

  get agentPurpose(): string | undefined {
    return agentOf(this.#facts.config, this.#facts.agent).description;
  }

  get agentNames(): string[] {
    const { config, agent } = this.#facts;
    return rememberAgentNames(config, agent, () => {
      const { name, identity } = sdk.resolveAgentConfig(config, agent) ?? {};
      return [name, identity?.name].flatMap((each) => each?.trim() || []);
    });
  }

  get amongAgents(): boolean {
    const { config } = this.#facts;
    return rememberAgentCount(config, "", () => sdk.listAgentIds(config).length) > 1;
  }

  get configured(): ConfiguredSession {
    return (this.#configured ??= {
      ...this.#facts,
      sandboxed: this.#reading.isSandboxed(this.#facts),
      models: modelsOf(this.#facts),
      groupTools: groupToolsOf(this.#facts),
      expandGroups: sdk.toolPolicy.expandToolGroups,
    });
  }

  get powers(): Powers {
    return (this.#powers ??= powersOf(this.configured, this.#reading.approvals(this.agent)));
  }

  get tools(): ToolAccess {
    return toolsOf(this.configured);
  }

  get forkOf(): Peer["forkOf"] {
    const address = this.#reading.forkSourceOf(this.#facts);
    if (!address) return undefined;
    const [id, facts, below] = [idOf(address), this.#reading.gathered(address), [...this.#below, this.id]];
    return { id, session: facts && !below.includes(id) ? new GatewayPeer(this.#reading, facts, below) : undefined };
  }

  /** `ask` holds, and so does a value that is not known. */
  get communication(): Peer["communication"] {
    const { config, entry } = this.#facts;
    const inbound = (direction: "send" | "receive"): Inbound =>
      COMMUNICATION[communicationOf(config, entry, direction)] ?? "hold";
    return { send: inbound("send"), receive: inbound("receive") };
  }

  get root(): string {
    const { sessionRoot, spawnedWorkspaceDir } = this.#facts.entry;
    return sessionRoot ?? spawnedWorkspaceDir ?? this.#reading.workspace(this.agent);
  }

  /** Every name that the gateway has stored for it, or for its group in the sidebar. */
  get titles(): string[] {
    const { label, topicName, displayName, subject, category } = this.#facts.entry;
    return [label, topicName, displayName, subject, category].filter((title) => title !== undefined);
  }

  /** One for each workspace in which its turns can run. */
  get folders(): SessionFolders[] {
    const sandboxed = this.#reading.isSandboxed(this.#facts);
    return this.#reading
      .workspaces(this.agent)
      .map((workspace) => sessionFoldersOf(this.#facts, workspace, this.#reading.stateDir, sandboxed));
  }

  get promptFolders(): string[] {
    return [...new Set(this.folders.flatMap(({ workspace, cwd, agentDir }) => [workspace, cwd, agentDir]))].map(
      realPathOf,
    );
  }

  get project(): string {
    return this.#reading.project(this.root);
  }

  get lastRun(): LastRun | undefined {
    const { status, endedAt, lastRunError: error } = this.#facts.entry;
    return !status || status === "queued" || status === "running" ? undefined : { status, endedAt, error };
  }

  get chat(): ChatAddress | undefined {
    return routeOf(sdk.deliveryContextFromSession(this.#facts.entry));
  }

  get resumedChat(): ChatAddress | undefined {
    return routeOf(this.#facts.entry.restartRecoveryDeliveryContext);
  }

  get details(): PeerDetails {
    const { entry, key } = this.#facts;
    const model = modelsOf(this.#facts)[0]!;
    const origin = sdk.sessionDeliveryOrigin?.(entry);
    const provider = origin?.provider ?? channelOf(key);
    return {
      model: `${model.provider}/${model.model}`,
      runtime: model.harness,
      tokens: {
        input: entry.inputTokens,
        output: entry.outputTokens,
        cacheRead: entry.cacheRead,
        cacheWrite: entry.cacheWrite,
        total: entry.totalTokens,
        context: entry.contextTokens,
      },
      startedAt: entry.sessionStartedAt ?? entry.createdAt,
      pinned: entry.pinnedAt !== undefined,
      route: {
        origin: provider ? { ...origin, provider } : origin,
        deliveryContext: sdk.deliveryContextFromSession(entry),
      },
    };
  }
}

function groupToolsOf(facts: Facts): ConfiguredSession["groupTools"] {
  const chat = chatOf(facts);
  if (!chat) return undefined;
  const { accountId } = sdk.deliveryContextFromSession(facts.entry) ?? {};
  const { channel, ids: groupIdCandidates } = chat;
  return sdk.resolveChannelGroupToolsPolicy({ cfg: facts.config, channel, groupIdCandidates, accountId });
}

/** For a topic or a thread in a group: `Team/Deploys`, or `Team/topic-7` while the channel has not told its name. */
function topicOf({ key, entry }: Facts): string | undefined {
  const group = entry.groupChannel ?? entry.subject;
  const [, kind, id] = (group && /:(topic|thread):([^:]+)$/.exec(key)) || [];
  return id && `${group}/${entry.topicName ?? `${kind}-${id}`}`;
}
