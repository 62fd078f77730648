/** What the sessions and their scripts do. */
import type { Peer } from "../../../plugin/mail/sessions/directory.ts";
import { peersSend } from "../../../plugin/tools/send.ts";
import type { SendResult } from "../../../plugin/tools/sending.ts";
import type { ToolCall } from "../../../plugin/tools/tool.ts";
import type { ToolArguments } from "../../../schemas/tools.generated.d.ts";
import { agentsBehind } from "./letter.ts";
import type { HostedWorld } from "./host.ts";

/** Too long for a tool's result. */
const LONG_TAIL = ".".repeat(15_000);

type Arguments = ToolArguments["peers_send"] & { to: string };
export type SendTool = (call: ToolCall, args: Arguments) => Promise<unknown>;

export function callSend(
  world: HostedWorld,
  caller: Peer,
  args: Partial<Arguments> = {},
  tool: SendTool = peersSend.run,
): void {
  const { host, calls, witness, faults } = world;
  const { letters } = witness;
  if (calls.has(caller.id) || caller.archived) return;
  if (!host.busy(caller)) host.beginTurn(caller.id);
  if (!host.inTurn(caller.id, () => true)) return;

  const request = { to: world.someone().name!, message: compose(world, caller.id), ...args };
  const call = new AbortController();
  calls.set(caller.id, call);
  if (args.timeoutSeconds) letters.waiting.add(request.message);
  if (args.timeoutSeconds || args.converse) letters.asking.set(request.message, args.converse ? "converse" : "wait");
  if (args.notifyWhenIdle) letters.watches.set(caller, (letters.watches.get(caller) ?? 0) + 1);
  void tool({ mail: world.mail, caller, signal: call.signal }, request)
    .catch((error: unknown) => host.warn("calling peers_send", error))
    .then(async (result) => {
      letters.catchUp();
      letters.waiting.delete(request.message);
      letters.asking.delete(request.message);
      if (faults.crashed || calls.get(caller.id) !== call) return;
      calls.delete(caller.id);
      if (result && request.message) witness.receipt(request.message, result as SendResult);
      await host.showToolResult(caller.id, JSON.stringify(result ?? "failed"));
    });
}

export function answerByTool(world: HostedWorld, caller: Peer): void {
  const letter = world.witness.read.get(caller.id)?.at(-1);
  callSend(world, caller, letter && { to: letter.from, replyTo: letter.id, converse: world.dice.chance(0.2) });
}

export async function postFromScript(world: HostedWorld, to: Peer): Promise<void> {
  const ownChild = world.dice.chance(0.4);
  const text = ownChild ? `own-child ${compose(world, to.id)}` : compose(world, "a script");
  const receipt = await world.mail.sender.send({ to: to.key, text, ownChild });
  if (!world.faults.crashed) world.witness.receipt(text, receipt);
}

export function endTurn(world: HostedWorld, session: string): void {
  world.host.endTurn(session, world.calm || world.dice.chance(0.2) ? "NO_REPLY" : compose(world, session));
}

/** The result of a tool call that is under way never reaches the model. */
export function failTurn({ host, calls }: HostedWorld, session: string, cause = "the turn was aborted"): void {
  calls.get(session)?.abort();
  calls.delete(session);
  host.failTurn(session, cause);
}

/** A new text. It names the agents whose words its author's turn has read, which is how the oracle knows them. */
function compose(world: HostedWorld, author: string): string {
  const read = (world.host.busy({ id: author }) && world.witness.read.get(author)) || [];
  const via = new Set([...agentsBehind(read), ...(world.host.turnOf(author)?.heard ?? [])]);
  return [`text-${world.texts++}`, ...via, world.dice.chance(0.01) ? LONG_TAIL : "."].join(" ");
}
