/** Finds sessions that strangers can write to, and whose mail gets to commands or to private text with nobody asked. */
import { setImmediate } from "node:timers/promises";
import type { OpenClawConfig } from "openclaw/plugin-sdk/config-contracts";
import table from "../../../policies/powers.json" with { type: "json" };
import type { Mail } from "../../mail/mail.ts";
import { SCRIPT, senderOf } from "../../mail/send/drafts.ts";
import { forecast } from "../../mail/send/forecasts.ts";
import { checkRecipient } from "../../mail/send/recipients.ts";
import type { Peer } from "../../mail/sessions/directory.ts";
import { addressOf, nameOf } from "../../mail/sessions/names.ts";
import type { Finding } from "../../operator/finding.ts";
import { oneLine } from "../../operator/layout.ts";
import { listedSessions } from "../../operator/lookup.ts";
import { allowsCall } from "../../policy/confinement.ts";
import type { HostSettings } from "../../policy/policy.ts";
import { powersOfTool } from "../../policy/powers.ts";
import { marksOfParty, UNTRUSTED, type Power, type TaskFacts, type Terms } from "../../policy/session.ts";

const EXAMPLES = 3;
/** How many senders and how many receivers are tried, so that the check takes no longer with many sessions. */
const SAMPLE = { least: 40, most: 100 };

const FIX =
  'Run openclaw peers setup --preset recommended, or add "preset:recommended" to the extends of your own policy. openclaw peers explain FROM TO says what lets a message through.';

export interface Surroundings {
  mail: Mail;
  config: OpenClawConfig;
  host: HostSettings;
  /** The inbox for scripts takes posts without a token. */
  openSocket: boolean;
}

/** A session that strangers can write to. Without `session`, it is a script that has no token. */
interface Entrance {
  session?: Peer;
  why: string;
}

export async function checkExposure(surroundings: Surroundings): Promise<Finding[]> {
  const { mail, config, openSocket } = surroundings;
  const sessions = (await listedSessions(mail)).filter(({ role }) => !role);
  const marked = new Set(mail.marks.sessions());
  const whyOpen = (session: Peer): string | undefined =>
    publicRoleOf(session, config) ??
    (marked.has(session.id) && mail.marks.namesOf(session).includes(UNTRUSTED) ? `marked ${UNTRUSTED}` : undefined);
  const entrances: Entrance[] = sampleOf(sessions.filter(whyOpen)).map((one) => ({ session: one, why: whyOpen(one)! }));
  if (openSocket) entrances.push({ why: "a script without a token" });
  if (entrances.length === 0) return [];

  const receivers = sampleOf(sessions.filter(({ gateway }) => !gateway))
    .map((session) => ({ session, powers: mail.policy.powersOf(session).receives }))
    .filter(({ powers }) => dangerOf(powers));
  const examples: string[] = [];
  for (const { session: from, why } of entrances) {
    const usableIn = usableBy(mail, from, !from || publicRoleOf(from, config) !== undefined);
    for (const { session: to, powers } of receivers) {
      const danger = dangerOf(usableIn(to, powers));
      if (!danger || !canAddress(surroundings, from, to)) continue;
      examples.push(`${from ? `${oneLine(nameOf(from))} (${why})` : why} to ${oneLine(nameOf(to))}, which ${danger}`);
      break;
    }
    if (examples.length === EXAMPLES) break;
    await setImmediate();
  }
  if (examples.length === 0) return [];
  const text = `a stranger's text can reach a powerful session with nobody asked, for example from ${examples.join("; from ")}`;
  return [{ part: "exposure", level: "warning", text, fix: FIX }];
}

function publicRoleOf({ gateway, kind, channel }: Peer, config: OpenClawConfig): string | undefined {
  if (gateway) return "on another gateway";
  if (kind === "group") return "a group";
  if (kind === "hook") return "a webhook";
  return channel && hasOpenDirectChats(config.channels?.[channel]) ? "an open direct chat" : undefined;
}

interface Account {
  dmPolicy?: string;
  dm?: { policy?: string };
  accounts?: Record<string, Account>;
}

function hasOpenDirectChats(channel: unknown): boolean {
  const { dmPolicy, dm, accounts = {} } = (channel ?? {}) as Account;
  return (dmPolicy ?? dm?.policy) === "open" || Object.values(accounts).some(hasOpenDirectChats);
}

function dangerOf(powers: Power[]): string | undefined {
  if (powers.includes("commands")) return "runs commands";
  return powers.includes("read") && powers.includes("send") ? "can read and send" : undefined;
}

/** Gives those of a receiver's powers that a stranger's words in this sender's mail can use with nobody asked. */
function usableBy(mail: Mail, from: Peer | undefined, isPublic: boolean): (to: Peer, powers: Power[]) => Power[] {
  const party = from && senderOf(mail, from, from);
  const origin =
    from && party
      ? { from: addressOf(from), sender: { ...party, marks: [...marksOfParty(party), UNTRUSTED] } }
      : SCRIPT;
  const taskFacts: TaskFacts = { by: isPublic ? "stranger" : "owner", marks: [UNTRUSTED] };
  // A session that runs any command could read and send by itself.
  const isGain = (power: Power): boolean => isPublic || party?.class !== "bypassing" || power === "commands";
  return (to, powers) => {
    const { status, terms } = mail.judge.message(
      { ...origin, via: [], chars: 1, taskFacts },
      to,
      from?.gateway ? undefined : from,
    );
    return status === "queued" ? powers.filter(isGain).filter((power) => !terms || allowsPower(terms, power)) : [];
  };
}

function allowsPower(terms: Terms, power: Power): boolean {
  if (terms.allow.some((list) => list.length === 0)) return false;
  const tools = table.tools[power].filter((tool) => !table.ownerOnly.includes(tool));
  return tools.some((tool) => allowsCall(terms, tool, powersOfTool(tool, []), terms.copy));
}

function canAddress({ mail, host }: Surroundings, from: Peer | undefined, to: Peer): boolean {
  if (!from || from.gateway) return forecast(mail, from, { session: to })[0].check === "inbound";
  return (["peers_send", "sessions_send"] as const).some(
    (tool) =>
      "session" in checkRecipient(mail, { from, tool }, { session: to }) &&
      !(tool === "sessions_send" && host.withholds?.(from, tool)),
  );
}

/** The newest session of each sort, and then more of each in turn while the sample is small. */
function sampleOf(newestFirst: Peer[]): Peer[] {
  const sorts = Map.groupBy(newestFirst, ({ gateway, agent, kind, channel, powers }) =>
    [gateway, agent, kind, channel, powers.mode, powers.sandboxed].join(),
  );
  const ranked = [...sorts.values()].flatMap((all) =>
    all.slice(0, SAMPLE.least).map((session, rank) => ({ session, rank })),
  );
  const size = Math.min(Math.max(sorts.size, SAMPLE.least), SAMPLE.most);
  return ranked
    .sort((a, b) => a.rank - b.rank)
    .slice(0, size)
    .map(({ session }) => session);
}
