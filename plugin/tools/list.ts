import type { ToolArguments } from "../../schemas/tools.generated.d.ts";
import type { Peer } from "../mail/sessions/directory.ts";
import { fold, searchFor, uniqueNames } from "../mail/sessions/names.ts";
import { inertName } from "../mail/text/envelope.ts";
import { checkTool, logObserved } from "./access.ts";
import { detailsOf, previewsOf, summaryOf } from "./list-row.ts";
import { archivedFor, listedFor } from "./listed.ts";
import type { Records } from "./records.ts";
import { fill } from "./room.ts";
import { defineTool, type Tool, type ToolCall } from "./tool.ts";

type Arguments = ToolArguments["peers_list"];

const DEFAULT_LIMIT = 50;
const MAX_LIMIT = 200;

export function peersList(records: Records): Tool {
  return defineTool(
    "peers_list",
    "List the sessions that you can message, newest first. It sends nothing: a row's `send` is a forecast.",
    (call, args) => checkTool(call, "peers_list") ?? list(call, records, args),
  );
}

async function list(call: ToolCall, records: Records, args: Arguments): Promise<object> {
  const { mail, caller } = call;
  const { limit = DEFAULT_LIMIT, offset = 0 } = args;
  logObserved(call, "peers_list");
  const live = await listedFor(mail, caller);
  const archived = args.archived ? await archivedFor(mail, caller) : undefined;
  // Namesakes are told apart before any filter, so that a name from one page means the same in every call.
  const name = uniqueNames([caller, ...live, ...(archived ?? [])]);
  const matches = (archived ?? live).filter(filterOf(args, mail.host.now()));
  const page = matches.slice(offset, offset + Math.min(limit, MAX_LIMIT));

  mail.refreshPolicy(page.filter(({ gateway }) => !gateway));
  const hidden = mail.policy.outOfScope(caller, "read");
  const sessions = await fill(call, page, async (session) => ({
    ...summaryOf(call, session, name(session)),
    ...(!hidden(session) && {
      ...detailsOf(mail, records, session),
      ...(await previewsOf(call, records, session, args)),
    }),
  }));
  const end = offset + sessions.length;
  return {
    self: inertName(name(caller)),
    visibility: scopesNote(call),
    total: matches.length,
    ...(end < matches.length && { nextOffset: end, next: "For more, pass nextOffset as offset." }),
    note: remoteNote(call),
    sessions,
  };
}

/** Models fill arguments that they do not mean with "", 0 or [], so those filter nothing. */
function filterOf({ kinds, label, agentId, search, activeMinutes }: Arguments, now: number): (one: Peer) => boolean {
  const is = (wanted = "", value = ""): boolean => !wanted || fold(value) === fold(wanted);
  const isFound = searchFor(search ?? "");
  return (session) =>
    (!kinds?.length || kinds.some((kind) => kind === session.kind)) &&
    is(label, session.label) &&
    is(agentId, session.agent) &&
    isFound(session) &&
    (!activeMinutes || (session.updatedAt ?? 0) >= now - activeMinutes * 60_000);
}

/** The warning depends on the scopes alone, so it tells nothing of what lies outside them. */
function scopesNote({ mail, caller }: ToolCall): object {
  const { visibility, reach } = mail.policy.scopes(caller);
  const warnings = [
    reach !== "all" && `Sessions outside your reach (${reach}) are not listed.`,
    visibility !== "all" && "Only readable rows have details and history.",
  ];
  return { visibility, reach, warning: warnings.filter(Boolean).join(" ") || undefined };
}

function remoteNote({ mail, caller }: ToolCall): string | undefined {
  const cut = mail.directory.remote?.cut && mail.policy.scopes(caller).reach === "all";
  return cut ? "The list of remote sessions is cut: only the newest are shown." : undefined;
}
