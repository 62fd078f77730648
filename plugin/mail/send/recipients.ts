/** The first two checks of a send: the sender's tool, and its target. */
import type { Policy, ToolDenial } from "../../policy/policy.ts";
import { rootOf } from "../../policy/session.ts";
import type { Sides } from "../confine/sides.ts";
import type { Address } from "../message.ts";
import type { PendingReplies } from "../replies/duties.ts";
import type { Directory, Peer, RemoteDirectory } from "../sessions/directory.ts";
import { findSession, reachBarrier, type Barrier, type Found } from "../sessions/lookup.ts";
import { addressOf } from "../sessions/names.ts";
import { plainLine } from "../text/plain-text.ts";

export interface Addressing {
  from: Peer;
  /** What the agent typed, or a session that has been picked already. */
  to: string | Peer;
  /** The tool that was called. */
  tool?: "peers_send" | "sessions_send";
  /** The scope of `peers_send` binds the send, whichever tool was called. */
  withinReach?: boolean;
  replyTo?: string;
  /** The send also asks for an idle notice, so it is refused if the receiver cannot give one. */
  watching?: boolean;
  /** The turn's final text, passed on as its reply. */
  automatic?: boolean;
  /** For a forecast: the message is taken to answer a question from its receiver. */
  answer?: boolean;
}

interface Ports {
  policy: Policy;
  directory: Directory;
  remote?: RemoteDirectory;
  duties: Pick<PendingReplies, "given" | "questionFrom">;
  sides: Pick<Sides, "isConfined">;
}

export class Recipients {
  readonly #ports: Ports;

  constructor(ports: Ports) {
    this.#ports = ports;
  }

  /** Gathers the session that a request names. `check` then says whether it may be sent to. */
  find(request: Addressing): Promise<Found> {
    return this.locate(request.to, this.barrierOf(request), request.from);
  }

  check(request: Omit<Addressing, "to">, located: Found): Found {
    const { policy, duties } = this.#ports;
    const { from, tool = "peers_send" } = request;
    const session = "session" in located ? located.session : undefined;
    const isOrphan = this.isOrphan(from);
    const denial: ToolDenial | undefined = isOrphan
      ? { why: "the session that this one stood in for has ended" }
      : policy.toolDenial(from, tool);
    // A final text needs no tool, so only a layer of policy can keep it from its asker. Even that leaves a sub-agent
    // its answers within its family.
    const isInFamily = session && from.parent && rootOf(from).id === rootOf(session).id;
    const needsNoTool = request.automatic && (isInFamily || (!isOrphan && !denial?.layer));
    if (denial && !needsNoTool) {
      return { refusal: { status: "refused", reason: "tool-denied", layer: denial.layer, detail: denial.why } };
    }
    const isAsker =
      request.answer || (session?.threadOf !== undefined && duties.questionFrom(session, request) !== undefined);
    const found = this.checkTarget(located, this.barrierOf(request), { caller: from, isAsker });
    if ("session" in found) {
      const isUnwatchable = request.watching && (found.session.role || found.session.gateway);
      return isUnwatchable ? { refusal: { status: "refused", reason: "watch-unsupported" } } : found;
    }
    if (found.refusal.reason !== "unreachable") return found;
    const scopes = policy.scopes(from);
    const reach = accessOf(request) === "reach" ? scopes.reach : (scopes.native.reach ?? "all");
    return { refusal: { ...found.refusal, detail: `no such session within your reach, which is "${reach}"` } };
  }

  /** Whether this is a side session, or a sub-agent of one, whose receiver has ended. */
  isOrphan(session: Peer): boolean {
    return this.#ports.sides.isConfined(session) && !rootOf(session).sideOf;
  }

  /** Whether this session's text goes out of its family in its root's name. What is confined always does. */
  speaksAsRoot(session: Peer): boolean {
    const { policy, sides } = this.#ports;
    return !session.role || sides.isConfined(session) || !policy.toolDenial(session, "peers_send");
  }

  async locate(to: string | Peer, barrier: Barrier, caller?: Peer): Promise<Found> {
    const found = typeof to === "string" ? await findSession(this.#ports, to, barrier, caller) : { session: to };
    if ("session" in found) {
      const { threadOf } = found.session;
      return threadOf ? { ...found, around: await this.#ports.directory.get(threadOf) } : found;
    }
    // A thread's key is refused as a target even if the thread has no session yet.
    const [, around] = (typeof to === "string" && /^(.+?):thread:/i.exec(to)) || [];
    if (around === undefined) return found;
    const parent = await findSession(this.#ports, around, barrier, caller);
    const isRefused = "session" in parent && !this.#takesMail(parent.session);
    return isRefused ? this.#threadRefusal(parent.session, barrier, caller) : found;
  }

  /** `isAsker` means that the message answers the target's question. Even a thread may be sent an answer. */
  checkTarget(found: Found, barrier: Barrier, { caller, isAsker }: { caller?: Peer; isAsker?: boolean } = {}): Found {
    if ("refusal" in found) return found;
    const { id, threadOf } = found.session;
    const cause = barrier(found.session);
    if (caller && (id === caller.id || id === rootOf(caller).sideOf?.id))
      return { refusal: { status: "refused", reason: "self" } };
    if (cause) return { refusal: { status: "refused", reason: "unreachable", cause } };
    const isRefused = threadOf && !isAsker && !this.#takesMail(found.session);
    return isRefused ? this.#threadRefusal(found.around, barrier, caller) : found;
  }

  /** It names the conversation around the thread only if the caller can send there. */
  #threadRefusal(around: Peer | undefined, barrier: Barrier, caller?: Peer): Found {
    const detail =
      around && "session" in this.checkTarget({ session: around }, barrier, { caller })
        ? `its parent is ${around.id}: send there`
        : 'nor can its parent: choose another session, or ask a person to set "threads: allow" in the policy';
    return { refusal: { status: "refused", reason: "thread-target", detail } };
  }

  /** Returns a test that says why a script without a token cannot reach a session. */
  scriptBarrier(): Barrier {
    return reachBarrier(this.#ports, undefined, "reach");
  }

  /** Whether the threads of this session's agent can be messaged. */
  #takesMail(session: Peer): boolean {
    return this.#ports.policy.threads(session) === "allow";
  }

  /** Returns a test that says why this sender cannot reach a session. */
  barrierOf(request: Omit<Addressing, "to">): Barrier {
    const { from, replyTo, answer } = request;
    if (answer) return reachBarrier(this.#ports, from, "reply");
    return reachBarrier(this.#ports, from, accessOf(request), this.#ports.duties.given(from, replyTo)?.replyAddress);
  }
}

function accessOf({ tool, withinReach }: Omit<Addressing, "to">): "reach" | "native-reach" {
  return tool === "sessions_send" && !withinReach ? "native-reach" : "reach";
}

/** The address on a message that was refused before it had a receiver. */
export function unresolved(to: string | Peer): Address {
  return typeof to === "string" ? { id: "", name: plainLine(to, 200) } : addressOf(to);
}
