/** The host's own settings for whether a session sends and takes messages freely, after asking, or never. */
import type { Inbound } from "../../policy/policy.ts";
import { STRICTNESS } from "../../policy/rules.ts";
import { ancestorsOf } from "../../policy/session.ts";
import type { Message } from "../message.ts";
import type { Peer } from "../sessions/directory.ts";

/** The strictest setting of a session and of those above it. It gives nothing if they all accept. */
export function settingOf(session: Peer | undefined, direction: "send" | "receive"): Inbound | undefined {
  return session && strictest([session, ...ancestorsOf(session)].map((each) => each.communication?.[direction]));
}

/** A session's own script, its mail to its sub-agents and their answers are not bound by these settings. */
export function settingFor(
  { sender, communication, pass, replyTo }: Pick<Message, "sender" | "communication" | "pass" | "replyTo">,
  to: Peer,
  from?: Peer,
): Inbound | undefined {
  const toSubagent = ancestorsOf(to).some(({ id }) => id === sender.id);
  const answersParent = replyTo !== undefined && sender.ancestors?.includes(to.id);
  if (pass === "own-child" || toSubagent || answersParent) return undefined;
  return strictest([communication, settingOf(from, "send"), settingOf(to, "receive")]);
}

function strictest(settings: (Inbound | undefined)[]): Inbound | undefined {
  const limits = settings.filter((setting) => setting === "hold" || setting === "refuse");
  return limits.sort((a, b) => STRICTNESS[b] - STRICTNESS[a])[0];
}
