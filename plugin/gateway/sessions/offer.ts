/**
 * Which tools a session is shown. The gateway wants that answer at once, so the session is read beforehand, and kept
 * until its grounds change. The offer grants nothing: each call is checked afresh.
 */
import { LRUCache } from "lru-cache";
import type { Mail } from "../../mail/mail.ts";
import type { Peer } from "../../mail/sessions/directory.ts";
import type { LayerReport, PolicyStack } from "../../policy/stack.ts";
import type { Tool } from "../../tools/tool.ts";
import type { GatewayDirectory } from "./directory.ts";

const MAX_KEPT = 200;

export interface OfferContext {
  sessionKey?: string;
  agentId?: string;
  sessionId?: string;
}

interface Offer {
  session: Peer;
  /** The directory's revision when the session was read. */
  revision: number;
  /** The names of the tools that these layers leave it. */
  last?: { layers: LayerReport[]; names: string[] };
}

interface Ports {
  mail: Mail<PolicyStack>;
  directory: GatewayDirectory;
}

export class Offers {
  readonly #service: Ports;
  readonly #kept = new LRUCache<string, Offer>({ max: MAX_KEPT });

  constructor(service: Ports) {
    this.#service = service;
  }

  /** Reads a session that is about to have a turn, unless what is kept of it still holds. */
  async prepare(context: OfferContext): Promise<void> {
    const { directory } = this.#service;
    if (!context.sessionKey || this.#current(context)) return;
    const revision = directory.revision();
    const session = await directory.find(context.sessionKey, context.agentId);
    if (session) this.#kept.set(keyOf(context), { session, revision });
  }

  /** A session that has not been read is shown what its key and the config tell of it. */
  offer(context: OfferContext, all: Tool[]): Tool[] {
    const { mail, directory } = this.#service;
    const { sessionKey: key, agentId: agent } = context;
    // A tool that is hidden could not say what the gateway lacks.
    if (!key || mail.host.unguarded()) return all;
    const kept = this.#current(context);
    if (!kept) mail.background.start("choosing tools", () => this.prepare(context));
    const session = kept?.session ?? (agent ? directory.sessionFromKey({ agent, key }) : undefined);
    if (!session) return all;

    mail.refreshPolicy([session]);
    const layers = mail.policy.layersBearingOn(session);
    const isSame = kept?.last?.layers.length === layers.length && kept.last.layers.every((one, n) => one === layers[n]);
    const names = isSame
      ? kept.last!.names
      : all.flatMap(({ name }) => (mail.policy.toolDenial(session, name) ? [] : name));
    if (kept) kept.last = { layers, names };
    return all.filter(({ name }) => names.includes(name));
  }

  /** The names of the offered tools that the gateway's own tool policy then leaves the session. */
  usable(context: OfferContext, all: Tool[]): string[] {
    const { directory } = this.#service;
    const { sessionKey: key, agentId: agent } = context;
    const session =
      this.#current(context)?.session ?? (key && agent ? directory.sessionFromKey({ agent, key }) : undefined);
    if (!session) return [];
    return this.offer(context, all).flatMap(({ name }) => (directory.passesTool(session, name) ? name : []));
  }

  #current(context: OfferContext): Offer | undefined {
    const kept = this.#kept.get(keyOf(context));
    return kept?.revision === this.#service.directory.revision() ? kept : undefined;
  }
}

function keyOf({ sessionKey, agentId, sessionId }: OfferContext): string {
  return JSON.stringify([sessionKey, agentId, sessionId]);
}
