/** The first two checks of a send: the sender's tool, and its target. */
import type { Policy, ToolDenial } from "../../policy/policy.ts";
import { rootOf } from "../../policy/session.ts";
import type { Sides } from "../confine/sides.ts";
import type { Duties } from "../replies/duties.ts";
import type { Address } from "../message.ts";
import type { Directory, Peer, RemoteDirectory } from "../sessions/directory.ts";
import { findSession, reachBarrier, type Barrier, type Found } from "../sessions/lookup.ts";
import { addressOf } from "../sessions/names.ts";
import { plainLine } from "../text/plain-text.ts";
import { signerOf } from "./drafts.ts";

export interface Addressing {
  from: Peer;
  /** What the agent typed, or a session that has been picked already. */
  to: string | Peer;
  /** The tool that was called. */
  tool?: "peers_send" | "sessions_send";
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
  duties: Pick<Duties, "given" | "questionFrom">;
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
    const { policy, duties, sides } = this.#ports;
    const { from, tool = "peers_send" } = request;
    const session = "session" in located ? located.session : undefined;
    const isOrphan = sides.isConfined(from) && !rootOf(from).sideOf;
    const denial: ToolDenial | undefined = isOrphan
      ? { why: "the session that this one stood in for has ended" }
      : policy.toolDenial(from, tool);
    // A sub-agent has no send tool, and still answers within its family.
    const answersFamily = request.automatic && session && from.parent && signerOf(from, session) === from;
    if (denial && !answersFamily) {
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
    const reach = tool === "peers_send" ? scopes.reach : (scopes.native.reach ?? "all");
    return { refusal: { ...found.refusal, detail: `no such session within your reach, which is "${reach}"` } };
  }

  async locate(to: string | Peer, barrier: Barrier, caller?: Peer): Promise<Found> {
    if (typeof to !== "string") return { session: to };
    const found = await findSession(this.#ports, to, barrier, caller);
    // A thread's key is refused as a target even if the thread has no session yet.
    const [, around] = /^(.+?):thread:/i.exec(to) ?? [];
    if ("session" in found || around === undefined) return found;
    const parent = await findSession(this.#ports, around, barrier, caller);
    return "session" in parent && !this.#takesMail(parent.session) ? threadRefusal(parent.session.id) : found;
  }

  /** `isAsker` means that the message answers the target's question. Even a thread may be sent an answer. */
  checkTarget(found: Found, barrier: Barrier, { caller, isAsker }: { caller?: Peer; isAsker?: boolean } = {}): Found {
    if ("refusal" in found) return found;
    const { id, threadOf } = found.session;
    const cause = barrier(found.session);
    if (caller && (id === caller.id || id === rootOf(caller).sideOf?.id))
      return { refusal: { status: "refused", reason: "self" } };
    if (cause) return { refusal: { status: "refused", reason: "unreachable", cause } };
    return threadOf && !isAsker && !this.#takesMail(found.session) ? threadRefusal(threadOf) : found;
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
  barrierOf({ from, tool, replyTo, answer }: Omit<Addressing, "to">): Barrier {
    if (answer) return reachBarrier(this.#ports, from, "reply");
    const access = tool === "sessions_send" ? "native-reach" : "reach";
    return reachBarrier(this.#ports, from, access, this.#ports.duties.given(from, replyTo)?.replyAddress);
  }
}

function threadRefusal(parent: string): Found {
  return { refusal: { status: "refused", reason: "thread-target", detail: `its parent is ${parent}` } };
}

/** The address on a message that was refused before it had a receiver. */
export function unresolved(to: string | Peer): Address {
  return typeof to === "string" ? { id: "", name: plainLine(to, 200) } : addressOf(to);
}
