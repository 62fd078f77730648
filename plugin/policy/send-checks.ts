/** The checks before a message is judged: the sender's tool, and then its target. Real sends and predictions share them. */
import type { Access, LayerName, Policy } from "./policy.ts";
import { rootOf, type Session } from "./session.ts";

export interface Endpoint extends Session {
  parent?: Endpoint;
  archived?: boolean;
  threadOf?: string;
  sideOf?: Session;
}

export interface Send {
  /** Without one, the sender is a script that has no token. */
  from?: Endpoint;
  /** The tool that was called. */
  tool?: "peers_send" | "sessions_send";
  /** The scope of `peers_send` binds the send, whichever tool was called. */
  withinReach?: boolean;
  /** The turn's final text, passed on as its reply. */
  automatic?: boolean;
  /** For a prediction: the message is taken to answer a question from its receiver. */
  answer?: boolean;
  /** For a prediction: the gateway does not offer the tool to the sender's model. */
  withheld?: boolean;
  /** The sender is confined, and the session that it stood in for has ended. */
  orphan?: boolean;
  /** The id of the session to which it replies. Only the gateway's own caps bind a reply. */
  replyAddress?: string;
  /** The receiver waits for its answer. Even a thread may be sent one. */
  isAsker?: boolean;
}

export interface Stop {
  reason: "tool-denied" | "self" | "unreachable" | "thread-target";
  why: string;
  layer?: LayerName;
}

/** Says why a session is out of bounds, or nothing. */
export type Barrier = (session: Endpoint) => string | undefined;

export interface Checker {
  policy: Pick<Policy, "toolDenial" | "outOfScope" | "threads">;
  remote?: { publishes?(session: Endpoint): boolean };
}

/** Gives a test that says what stops this send on its way to a session. With no session, it checks only the tool. */
export function checkSend(checker: Checker, send: Send): (to?: Endpoint) => Stop | undefined {
  const { from, tool = "peers_send", automatic, orphan } = send;
  // Another gateway's session has met its tool and scope checks over there.
  let denial = from && !from.gateway ? checker.policy.toolDenial(from, tool) : undefined;
  if (send.withheld) denial ??= { why: `the gateway's tool policy does not give it ${tool}` };
  if (orphan) denial = { why: "the session that this one stood in for has ended" };
  const barrier = barrierOf(checker, send);
  return (to) => {
    // A final text needs no tool, so only a layer of policy can keep it from its asker. Even that leaves a sub-agent
    // its answers within its family.
    const isInFamily = to && from?.parent && rootOf(from).id === rootOf(to).id;
    const needsNoTool = automatic && (isInFamily || (!orphan && !denial?.layer));
    return denial && !needsNoTool
      ? { reason: "tool-denied", ...denial }
      : to && checkTarget(checker, send, barrier, to);
  };
}

export function checkTarget({ policy }: Checker, send: Send, barrier: Barrier, to: Endpoint): Stop | undefined {
  const { from, answer, isAsker } = send;
  if (from && (to.id === from.id || to.id === rootOf(from).sideOf?.id))
    return { reason: "self", why: "a session cannot message itself" };
  const why = barrier(to);
  if (why) return { reason: "unreachable", why };
  const isRefused = to.threadOf && !answer && !isAsker && policy.threads(to) !== "allow";
  return isRefused ? { reason: "thread-target", why: "threads cannot be messaged" } : undefined;
}

export function barrierOf({ policy, remote }: Checker, send: Send): Barrier {
  const { from, replyAddress } = send;
  if (from?.gateway)
    return (to) => (!to.gateway && remote?.publishes?.(to) ? undefined : "this gateway does not publish it");
  const outOfReach = from && policy.outOfScope(from, accessOf(send));
  return (to) => {
    if (to.id === from?.id) return undefined;
    if (to.archived) return "it is archived";
    if (!from) return to.gateway || to.incognito || rootOf(to).side ? "a script cannot reach it" : undefined;
    return to.id === replyAddress ? policy.outOfScope(from, "reply")(to) : outOfReach?.(to);
  };
}

export function accessOf({ tool, withinReach, answer }: Send): Access {
  if (answer) return "reply";
  return tool === "sessions_send" && !withinReach ? "native-reach" : "reach";
}
