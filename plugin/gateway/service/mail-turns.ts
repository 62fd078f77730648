/** Asks the gateway for the turns that mail starts. A request that got no answer may still be accepted. */
import { LRUCache } from "lru-cache";
import type { TurnRequest } from "../../mail/host.ts";
import type { Peer } from "../../mail/sessions/directory.ts";
import { rootOf } from "../../policy/session.ts";
import type { Connection } from "../sdk/connection.ts";
import { shared } from "../sdk/shared.ts";
import { SOURCE_TOOL } from "../sessions/origin.ts";

export type ExtraScope = "operator.approvals" | "operator.questions" | "operator.admin";
export type Connect = (...scopes: ExtraScope[]) => Promise<Connection>;

interface Request {
  scopes: ExtraScope[];
  params: object;
}

/** By run. It is kept apart from the service, because a config edit closes the connection that waits for the answer. */
const unanswered = shared("unanswered turns", () => new LRUCache<string, Request>({ max: 1000 }));

export class MailTurns {
  readonly #connectionWith: Connect;

  constructor(connectionWith: Connect) {
    this.#connectionWith = connectionWith;
  }

  async start(session: Peer, { run, prompt, source, asOwner, chat }: TurnRequest): Promise<void> {
    const scopes = scopesFor(session, asOwner);
    const params = {
      agentId: session.agent,
      sessionKey: session.key,
      message: prompt,
      idempotencyKey: run,
      inputProvenance: { kind: "inter_session", sourceSessionKey: source, sourceTool: SOURCE_TOOL },
      deliver: false,
      // Without this, the `message` tool would post to whichever chat used the session last.
      ...(chat && { ...chat, threadId: chat.threadId?.toString() }),
      // As for the gateway's own sends. In the lane of people's turns, mail would crowd them out, and senders that
      // wait for replies could fill it and so shut out their own receivers.
      lane: `nested:${session.id}`,
    };
    const connection = await this.#connectionWith(...scopes);
    if (!connection.problem) unanswered.set(run, { scopes, params });
    try {
      await connection.request("agent", params);
      unanswered.delete(run);
    } catch (error) {
      if (isRefusal(error)) unanswered.delete(run);
      throw error;
    }
  }

  /**
   * For a run that is in neither the queue nor the transcript. If its request got no answer, this repeats it, since the
   * gateway starts at most one turn for an id. It rejects while the gateway still does not say.
   */
  async isComing(run: string): Promise<boolean> {
    const request = unanswered.get(run);
    if (!request) return false;
    const connection = await this.#connectionWith(...request.scopes);
    try {
      const { admissionPending } = await connection.request<{ admissionPending?: boolean }>("agent", request.params);
      if (!admissionPending) unanswered.delete(run);
      return true;
    } catch (error) {
      // A gateway that is too busy for this request has said nothing of the first.
      if (!isRefusal(error) || error.retryable) throw error;
      unanswered.delete(run);
      return false;
    }
  }
}

/**
 * A turn has its client's scopes. It needs one to have a command approved, and another for `ask_user`, which a side
 * session does not get. Neither gives it an owner's tools, or a tool that answers what a person was asked.
 */
function scopesFor(session: Peer, asOwner?: boolean): ExtraScope[] {
  if (asOwner) return ["operator.admin"];
  return rootOf(session).side ? ["operator.approvals"] : ["operator.approvals", "operator.questions"];
}

/** Only an error that the gateway sent has its code. A time-out and a lost connection are the client's own. */
function isRefusal(error: unknown): error is { retryable?: boolean } {
  return error instanceof Error && "gatewayCode" in error;
}
