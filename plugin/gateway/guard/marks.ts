/** Marks a session before its model can be given the text that causes the mark. */
import { realpath } from "node:fs/promises";
import { homedir } from "node:os";
import { resolve } from "node:path";
import type { Peer } from "../../mail/sessions/directory.ts";
import { nameOf } from "../../mail/sessions/names.ts";
import { isBelow } from "../../policy/host-caps.ts";
import { UNTRUSTED } from "../../policy/session.ts";
import type { RunContext } from "../runs.ts";
import type { GuardService, Params } from "./call.ts";
import { isReport, isTimers } from "./origin.ts";
import { sessionNamed } from "./target.ts";

/** The tools that read files, and the arguments in which they take paths. */
const FILE_TOOLS = ["read", "edit", "ls", "view_image", "pdf", "memory_get"];
const PATH_ARGUMENTS = ["path", "paths", "file_path", "filePath", "file", "image", "images", "pdf", "pdfs"];

const PREVIEW_ARGUMENTS = ["messageLimit", "includeLastMessage", "includeDerivedTitles"];

export interface TurnStart {
  prompt: string;
  senderId?: string;
  senderIsOwner?: boolean;
}

/** The gateway's own tools that can show another session's words. */
const SESSION_READERS = ["sessions_history", "sessions_search", "sessions_list", "subagents", "agents_wait"];

/** `caller` may be out of date, because only its folder matters here. */
export async function mayMark(service: GuardService, caller: Peer, tool: string, params: Params): Promise<boolean> {
  return SESSION_READERS.includes(tool) || (await marksOfCall(service, caller, tool, params)).length > 0;
}

export async function markCall(service: GuardService, caller: Peer, tool: string, params: Params): Promise<void> {
  const { mail } = service;
  const marks = await marksOfCall(service, caller, tool, params);
  const sources = await sessionsReadBy(service, caller, tool, params);
  mail.marks.addSource(caller, marks, `called ${tool}`);
  for (const source of sources) {
    const did = `read ${nameOf(source)} with ${tool}`;
    mail.marks.addReader(caller, source, did);
    mail.marks.addNoticeReader(caller, source, did);
  }
}

export async function markTurn(
  { mail, directory }: GuardService,
  session: Peer,
  event: TurnStart,
  context: RunContext,
): Promise<void> {
  const { runId, trigger, inputProvenance: provenance } = context;
  const { marks, jobMarks } = mail;
  marks.turnStarts(session);
  // Add the mail's marks again, because the gateway may have reset the session after the mail was handed over.
  const run = mail.provenance.current(session.id);
  if (run && run.id === runId)
    marks.addFrom(
      session,
      mail.provenance.messagesOf(run).flatMap((id) => mail.messages.get(id) ?? []),
    );

  if (event.senderId && event.senderIsOwner === false)
    marks.addSource(session, [UNTRUSTED], "heard from someone who is not an owner");
  // A webhook's turn looks like a job's turn. Only the wrapper around its text tells the two apart.
  const isWebhook =
    provenance?.sourceTool === "hook" || (isTimers(trigger) && event.prompt.includes("EXTERNAL_UNTRUSTED"));
  if (isWebhook) marks.addSource(session, [UNTRUSTED], "was called by a webhook");
  if (isTimers(trigger)) jobMarks.noteRun(session, event.prompt);
  if (!provenance || !isReport(provenance)) return;

  const source = provenance.sourceSessionKey && directory.idOf(provenance.sourceSessionKey, session.agent);
  // One turn can sum up the reports of several sub-agents.
  const children =
    provenance.sourceTool === "subagent_settle" ? await markedAmong({ mail }, (one) => isBelow(one, session)) : [];
  for (const child of [source ?? [], children.map(({ id }) => id)].flat()) marks.addReport(session, child);
}

async function marksOfCall({ mail }: GuardService, caller: Peer, tool: string, params: Params): Promise<string[]> {
  const paths = mail.policy.marksPaths(caller) ? await pathsReadBy(caller, tool, params) : [];
  // A file tool that is given a URL fetches it.
  const fetches = typedPathsIn(tool, params).some((path) => /^[\s@]*https?:/i.test(path));
  return [
    ...mail.policy.marksOfCall(caller, tool, paths),
    ...(fetches ? mail.policy.marksOfCall(caller, "web_fetch", []) : []),
  ];
}

/** The sessions whose words one of the gateway's own tools can show. */
async function sessionsReadBy(service: GuardService, caller: Peer, tool: string, params: Params): Promise<Peer[]> {
  const key = typeof params.sessionKey === "string" ? params.sessionKey.trim() : "";
  if (key && (tool === "sessions_history" || tool === "sessions_search")) {
    const session = await sessionNamed({ service, caller }, key);
    return session ? [session] : [];
  }
  if (tool === "subagents" || tool === "agents_wait") return markedAmong(service, (one) => isBelow(one, caller));
  const showsMany =
    tool === "sessions_search" || (tool === "sessions_list" && PREVIEW_ARGUMENTS.some((name) => params[name]));
  if (!showsMany) return [];
  const hidden = service.mail.policy.outOfScope(caller, "native-read");
  return markedAmong(service, (one) => !hidden(one));
}

async function markedAmong({ mail }: Pick<GuardService, "mail">, test: (session: Peer) => boolean): Promise<Peer[]> {
  const marked = new Set(mail.marks.sessions());
  return marked.size === 0 ? [] : (await mail.host.directory.all()).filter((one) => marked.has(one.id) && test(one));
}

function typedPathsIn(tool: string, params: Params): string[] {
  const values = FILE_TOOLS.includes(tool) ? PATH_ARGUMENTS.flatMap((name) => params[name]) : [];
  return values.filter((value) => typeof value === "string");
}

/** Each path as it was typed and as the file system resolves it, so that a link does not hide a marked file. */
export async function pathsReadBy({ root = "" }: Peer, tool: string, params: Params): Promise<string[]> {
  const paths = typedPathsIn(tool, params).map((path) =>
    resolve(
      root,
      path
        .trim()
        .replace(/^(@|file:\/\/)/, "")
        .replace(/^~(?=[\\/]|$)/, homedir()),
    ),
  );
  return [...paths, ...(await Promise.all(paths.map((path) => realpath(path).catch(() => path))))];
}
