/** `@name` and `@"two words"` in a person's prompt. */
import type { Mail } from "../mail/mail.ts";
import type { Peer } from "../mail/sessions/directory.ts";
import { candidatesFor, fold, hasSameNames, match, uniqueNames } from "../mail/sessions/names.ts";
import { inertName } from "../mail/text/envelope.ts";
import { listedFor } from "./listed.ts";

const MAX_MENTIONS = 20;
const MAX_CANDIDATES = 5;
const MAX_CHECKED = 50;

/** A mention starts a word, as the `@` of an e-mail address does not. */
const MENTION = /(?<=^|[\s([{,;*])@(?:["“]([^"”\n]{1,200})["”]|([\p{L}\p{N}_][\p{L}\p{M}\p{N}_.:#@/-]{0,199}))/gu;

/** The names that a text mentions, once each. */
export function mentionsIn(text: string): string[] {
  if (!text.includes("@")) return [];
  const names = new Set<string>();
  for (const [, quoted, bare = ""] of text.matchAll(MENTION)) {
    names.add(fold(quoted ?? bare.replace(/[.:-]+$/, "")));
    if (names.size === MAX_MENTIONS) break;
  }
  return [...names];
}

/** A line for each name that means a session within the caller's reach. Other names may be people's, and get none. */
export async function explainMentions(mail: Mail, caller: Peer, mentions: string[]): Promise<string | undefined> {
  mail.refreshPolicy([caller]);
  if (mail.policy.toolDenial(caller, "peers_list") && mail.policy.toolDenial(caller, "peers_send")) return undefined;
  const sessions = [caller, ...(await listedFor(mail, caller))];
  const name = uniqueNames(sessions);
  const describe = (session: Peer): string => `${quote(name(session))} (key ${quote(session.id)})`;
  const candidates = await stillNamedSo(
    mail,
    mentions.flatMap((mention) => candidatesFor(mention, sessions)),
  );
  const lines = mentions.flatMap((mention) => {
    const [session, ...namesakes] = match(mention, candidates, caller.agent);
    const lead = `[peers] @${quote(mention)}`;
    if (!session) return [];
    if (namesakes.length === 0) return `${lead} is ${session === caller ? "you" : `the session ${describe(session)}`}.`;
    const some = [session, ...namesakes].slice(0, MAX_CANDIDATES).map(describe);
    return `${lead} fits ${namesakes.length + 1} sessions: ${some.join(", ")}. Ask which is meant.`;
  });
  return lines.join("\n") || undefined;
}

/** The list can lag behind, and a key that the model is given must not be that of a name's former owner. */
async function stillNamedSo({ directory }: Mail, listed: Peer[]): Promise<Peer[]> {
  const sessions = [...new Set(listed)];
  const fresh = await Promise.all(sessions.slice(0, MAX_CHECKED).map(({ id }) => directory.get(id)));
  return sessions.filter((session, n) => !fresh[n] || hasSameNames(session, fresh[n]));
}

function quote(name: string): string {
  return JSON.stringify(inertName(name));
}
