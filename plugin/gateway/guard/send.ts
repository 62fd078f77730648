/**
 * Gives `sessions_send` the same checks as `peers_send`. If it passes, the gateway or the plugin delivers the message.
 */
import type { Peer } from "../../mail/sessions/directory.ts";
import { envelope } from "../../mail/text/envelope.ts";
import { isBelow } from "../../policy/host-caps.ts";
import { rootOf } from "../../policy/session.ts";
import { longestWaitOf, sendAndWait } from "../../tools/sending.ts";
import { personsChat } from "../notify/announce.ts";
import { sdk } from "../sdk/sdk.ts";
import { block, recordObserved, type Call, type Commit, type CallResult, type Params } from "./call.ts";
import { addStateWatch } from "./state-watches.ts";
import { pinOf, sessionNamed } from "./target.ts";

const TEXT_ARGUMENTS = ["message", "SendMessage", "send_message", "content", "text"];
const MODES = ["followup", "steer", "notify", "resume"];
const USUAL_WAIT_SECONDS = 30;

export async function guardSend(call: Call): Promise<Commit> {
  const target = await targetOf(call);
  const isOwnChild = typeof target !== "string" && isBelow(target, call.caller);
  if (sdk.readStringParam(call.params, "mode") === "resume" && !isOwnChild)
    throw new Error("mode=resume is only for a paused sub-agent of this session");
  const resumes = await resumesTask(call, target);
  return () => sendTo(call, target, resumes);
}

async function sendTo(call: Call, target: Peer | string, resumes: boolean): Promise<CallResult> {
  const { service, caller, params, signal } = call;
  const { mail } = service;
  const mode = sdk.readStringParam(params, "mode");
  if (mode && !MODES.includes(mode)) throw new Error(`mode must be one of ${MODES.join(", ")}`);
  const text = TEXT_ARGUMENTS.map((name) => sdk.readStringParam(params, name, { trim: false })).find((one) =>
    one?.trim(),
  );
  const startsTurn = !mode || mode === "followup";
  const timeoutSeconds = startsTurn ? waitOf(params, caller) : 0;

  let receiver: Peer | undefined;
  const result = await sendAndWait(
    { mail, caller, signal, chat: personsChat(mail.provenance.current(caller.id)?.id, caller.chat) },
    { to: target, message: text, timeoutSeconds, tool: "sessions_send" },
    {
      notification: mode === "notify",
      passesAnswerBack: startsTurn,
      withinReach: isKeptInSandboxTree(call, target),
      useNativeDelivery: (to) => gatewayMayCarry(call, (receiver = to), resumes ? "resume" : mode, timeoutSeconds > 0),
    },
  );
  if (receiver)
    mail.background.attempt("observing", () => recordObserved(call, { access: "native-reach", target: receiver! }));
  if (result.status !== "handed-off" || !receiver) {
    const watches = params.watch === true && mode !== "notify";
    return block(watches ? { ...result, watched: watch(call, receiver) } : result);
  }

  const message = mail.messages.get(result.id)!;
  if (mode === "steer") mail.native.noteSteering(message, receiver);
  if (timeoutSeconds > 0 && !isBelow(receiver, caller))
    mail.native.expectReply(caller, message, receiver, timeoutSeconds * 1000);
  // The envelope keeps the text from posing as anything else, and its id shows when the message has arrived.
  const wait = timeoutSeconds === longestWaitOf(caller) ? { timeoutSeconds } : {};
  return { params: { ...params, ...wait, sessionKey: pinOf(receiver), message: envelope([{ message, text: text! }]) } };
}

/** The gateway applies this limit inside its tool, which a message that the plugin carries never gets to. */
function isKeptInSandboxTree({ service: { mail, directory }, caller }: Call, to: Peer | string): boolean {
  if (!caller.powers.sandboxed || caller.role) return false;
  const visibility = directory.config().agents?.defaults?.sandbox?.sessionToolsVisibility ?? "spawned";
  const isAnswer = typeof to !== "string" && mail.questions.questionFrom(to, { from: caller }) !== undefined;
  // With `reachFromSandbox`, policy has lifted the limit.
  return visibility === "spawned" && !isAnswer && mail.policy.scopes(caller).reach === "tree";
}

/** There is a `receiver` only if the message was accepted into that session's own conversation. */
function watch({ service: { mail }, caller }: Call, receiver?: Peer): boolean {
  if (!receiver || receiver.gateway || rootOf(caller).side) return false;
  return mail.background.attempt("adding a watch", () => (addStateWatch(mail, caller, receiver), true)) ?? false;
}

/** Without a mode, the gateway resumes the task of the caller's own sub-agent if that one has paused. */
async function resumesTask({ service, caller, params }: Call, to: Peer | string): Promise<boolean> {
  if (sdk.readStringParam(params, "mode") || typeof to === "string" || to.parent?.id !== caller.id) return false;
  const { rows } = await service.directory.transcripts.page(to, { limit: 3 });
  return !service.mail.host.busy(to) && rows.some((row) => row.tool === "sessions_yield");
}

function waitOf(params: Params, caller: Peer): number {
  return Math.min(
    sdk.readNonNegativeIntegerParam(params, "timeoutSeconds") ?? USUAL_WAIT_SECONDS,
    longestWaitOf(caller),
  );
}

/**
 * Finds the target as the gateway would. A name that matches no single session is left for the send to find or refuse.
 */
async function targetOf(call: Call): Promise<Peer | string> {
  const { service, caller, params } = call;
  const label = sdk.readStringParam(params, "label");
  const agent = sdk.readStringParam(params, "agentId")?.toLowerCase();
  const key = sdk.readStringParam(params, "sessionKey") ?? (agent && !label ? `agent:${agent}:main` : undefined);
  if (key) return (await sessionNamed(call, key)) ?? key;
  if (!label) throw new Error("give sessionKey, label or agentId");

  const sessions = await service.directory.all();
  service.mail.refreshPolicy([caller]);
  const outOfReach = service.mail.policy.outOfScope(caller, "native-reach");
  const [session, namesake] = sessions.filter(
    (one) => one.label === label && (!agent || one.agent === agent) && !one.archived && !outOfReach(one),
  );
  if (session && !namesake) return session;
  return agent ? `${label} of agent ${agent}` : label;
}

function gatewayMayCarry(call: Call, to: Peer, mode: string | undefined, asks: boolean): boolean {
  const { service, caller } = call;
  const { mail, directory } = service;
  if (to.gateway || !mail.native.wayBackIsOpen(caller, to, { asks })) return false;
  // Only the gateway can continue a paused task.
  if (mode === "resume") return true;
  const isMute = !isBelow(to, caller) && directory.hostSettings().withholds?.(to, "sessions_send");
  if (mail.policy.settings().nativeSends === "carry" || isMute || wouldStray(call, to)) return false;
  // The gateway can drop a notification silently, and keeps no record of those that it delivers.
  return mode === "steer" ? mail.provenance.current(to.id) !== undefined : mode !== "notify";
}

/** Whether the gateway might take the message, or its reply, to another place than the one that was judged. */
function wouldStray({ service: { mail, directory }, caller }: Call, to: Peer): boolean {
  const isCronRun = to.jobId !== undefined;
  // The gateway identifies the sender by key alone, and each agent reads the key `global` as its own session.
  const losesAgent = caller.agent !== to.agent && [caller, to].some(({ id, key }) => id !== key);
  const repliesGoToMain =
    /:(direct|dm):/.test(caller.key) && (directory.config().session?.dmScope ?? "main") === "main";
  const question = mail.questions.questionFrom(to, { from: caller });
  const answersWaitingSend = question !== undefined && mail.replies.waiters.has(question.id);
  return isCronRun || losesAgent || repliesGoToMain || answersWaitingSend;
}
