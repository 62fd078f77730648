/** Marks a session before its model can be given the text that causes the mark, and marks what a marked session writes. */
import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import files from "../../../policies/files.json" with { type: "json" };
import type { MarkedFile } from "../../mail/marks/files.ts";
import type { Mark } from "../../mail/marks/mark.ts";
import type { Peer } from "../../mail/sessions/directory.ts";
import { nameOf } from "../../mail/sessions/names.ts";
import { isPromptFile } from "../../policy/file-rule.ts";
import { isBelow } from "../../policy/host-caps.ts";
import { foldPath, matcher } from "../../policy/pattern.ts";
import { UNTRUSTED } from "../../policy/session.ts";
import { sdk } from "../sdk/sdk.ts";
import type { RunContext, TurnStart } from "../service/run-hooks.ts";
import { isReport, isWebhook } from "../sessions/origin.ts";
import { jobIdIn } from "./automations.ts";
import type { CallResult, GuardService, Params, ToolEvent } from "./call.ts";
import { markChat, whenResultsAreMarked } from "./job-results.ts";
import { runsStoredText } from "./job-runs.ts";
import { fetchesUrl, namesFiles, type NamedFile } from "./paths.ts";
import { readingScopeOf } from "./reads.ts";
import { judgeReport } from "./reports.ts";
import { recallsNotes } from "./side-notes.ts";
import { sessionNamed } from "./target.ts";
import { markBoard } from "./workboard.ts";

const PREVIEW_ARGUMENTS = ["messageLimit", "includeLastMessage", "includeDerivedTitles"];

/** The actions of `message` whose results have what other people wrote. */
const CHAT_READING_ACTIONS = [
  ...["read", "search", "list-pins", "thread-list", "event-list", "download-file"],
  ...["channel-info", "channel-list", "member-info"],
];

/** The gateway's own tools that can show another session's words, or put words where another session sees them. */
const isSessionTool = matcher([
  ...["sessions_history", "sessions_search", "sessions_list", "sessions", "session_status"],
  ...["subagents", "agents_wait", "sessions_spawn", "sessions_create", "automations", "suggest_task", "workboard_*"],
]);

/** The arguments that name a session, a group of sessions, or a chat whose session takes that name. */
const TITLE_ARGUMENTS = new Map([
  ["sessions", ["label", "group", "to", "names"]],
  ["sessions_spawn", ["label", "group"]],
  ["sessions_create", ["label"]],
  ["message", ["name", "threadName", "displayName"]],
]);

/** It goes before the text of a task that an untrusted session suggests, where the person who starts the task sees it too. */
const SUGGESTED = "[peers] A session that had read untrusted text suggested this task.";

/** `caller` may be out of date, because only its folder matters here. */
export function mayMark(service: GuardService, caller: Peer, event: ToolEvent): boolean {
  return isSessionTool(event.toolName) || namesFiles(event) || marksOfCall(service, caller, event).length > 0;
}

export async function markCall(
  service: GuardService,
  caller: Peer,
  event: ToolEvent,
  named: NamedFile[],
): Promise<void> {
  const { marks } = service.mail;
  const { toolName: tool, params } = event;
  const sources = await sessionsReadBy(service, caller, tool, params);
  const titled = await sessionsNamedTo(service, caller, tool, params);
  marks.addSource(caller, marksOfCall(service, caller, event, named), `called ${tool}`);
  for (const source of sources) {
    const did = `read ${nameOf(source)} with ${tool}`;
    marks.addReader(caller, source, did);
    marks.addNoticeReader(caller, source, did);
    if (isBelow(source, caller)) await judgeReport(service, caller, source.id);
  }
  const carried = [
    ...marksOfFiles(named.flatMap((file) => marks.files.shownBy(file))),
    ...titled.flatMap(({ titleMarks = [] }) => titleMarks),
    ...(tool === "automations" ? await marksOfJobs(service, params) : []),
  ];
  marks.addRead(caller, carried, `read that with ${tool}`);

  const written = named.filter(({ access }) => access === "writes" && !Object.hasOwn(files.folders, tool));
  marks.files.addWritten(caller, [...new Set(written.map(({ path }) => path))]);
  marks.titles.add(caller, titlesGivenBy(tool, params));
  markBoard(service, caller, event);
  if (tool === "message" && !readsChat(event)) await markChat(service, caller, params);
}

/** Changes a call whose words the gateway would show to another session, or have a person start one with. */
export function withoutOwnWords(
  { mail }: GuardService,
  caller: Peer,
  { toolName: tool, params }: ToolEvent,
): CallResult {
  // The gateway tells an agent's main session the title of each new session that is visible.
  const isAnnounced = tool === "sessions_spawn" && params.visible === true;
  if (!isAnnounced && tool !== "suggest_task") return undefined;
  const marks = mail.marks.namesOf(caller);
  if (!isAnnounced)
    return marks.includes(UNTRUSTED)
      ? { params: { ...params, prompt: `${SUGGESTED}\n${String(params.prompt)}` } }
      : undefined;
  const tellsItself = caller.main && params.label && (params.agentId ?? caller.agent) === caller.agent;
  const isKept = tellsItself || (marks.length === 0 && !mail.confine.sides.isConfined(caller));
  return isKept ? undefined : { params: { ...params, label: `Work from ${caller.agent} ${mail.host.newId()}` } };
}

export async function markTurn(
  service: GuardService,
  session: Peer,
  event: TurnStart,
  context: RunContext,
): Promise<void> {
  const { mail, directory } = service;
  const { runId, trigger, inputProvenance: provenance } = context;
  const { marks, policy } = mail;
  await whenResultsAreMarked(mail);
  marks.turnStarts(session);
  // Add the mail's marks again, because the gateway may have reset the session after the mail was handed over.
  const run = mail.provenance.current(session.id);
  if (run && run.id === runId)
    marks.addFrom(
      session,
      mail.provenance.messagesOf(run).flatMap((id) => mail.messages.get(id) ?? []),
    );
  if (event.senderId && event.senderIsOwner === false)
    marks.addStranger(session, "heard from someone who is not an owner");
  if (isWebhook(event.prompt, trigger, provenance)) marks.addStranger(session, "was called by a webhook");
  if (event.prompt.includes(SUGGESTED))
    marks.addSource(session, [UNTRUSTED], "began a task that an untrusted session suggested");
  if (directory.searchesUnseen(session, context.modelProviderId))
    marks.addSource(
      session,
      policy.marksOfCall(session, "web_search", []),
      "ran on a model that searches the web by itself",
    );
  if (!mail.confine.sides.isConfined(session))
    marks.addCarried(
      session,
      marksOfFiles(filesInPrompt(service, session, event.prompt)),
      "had that file in its prompt",
    );
  if (runsStoredText(session, context)) marks.jobs.noteRun(session, event.prompt);
  if (!provenance || !isReport(provenance)) return;

  const source = provenance.sourceSessionKey && directory.idOf(provenance.sourceSessionKey, session.agent);
  // One turn can sum up the reports of several sub-agents.
  const children =
    provenance.sourceTool === "subagent_settle" ? await markedAmong({ mail }, (one) => isBelow(one, session)) : [];
  for (const child of [source ?? [], children.map(({ id }) => id)].flat()) marks.addReport(session, child);
}

function marksOfCall({ mail }: GuardService, caller: Peer, event: ToolEvent, named: NamedFile[] = []): string[] {
  const paths = named.flatMap(({ access, typed, path }) => (access === "writes" ? [] : [typed, path]));
  return [
    ...mail.policy.marksOfCall(caller, event.toolName, paths),
    ...(fetchesUrl(event) ? mail.policy.marksOfCall(caller, "web_fetch", []) : []),
    ...(readsChat(event) ? mail.policy.marksOfCall(caller, "conversations_turn", []) : []),
  ];
}

function readsChat({ toolName, params }: ToolEvent): boolean {
  return toolName === "message" && CHAT_READING_ACTIONS.includes(sdk.readStringParam(params, "action") ?? "");
}

/** A file that has been deleted carries nothing. */
function marksOfFiles(marked: MarkedFile[]): Mark[] {
  return marked.flatMap(({ path, marks }) => (existsSync(path) ? marks : []));
}

/** The marked files that the gateway puts into a session's prompt with no call. It names the memory notes that it adds. */
function filesInPrompt({ mail, directory }: GuardService, session: Peer, prompt: string): MarkedFile[] {
  const under = (folder: string, name: string): MarkedFile[] =>
    mail.marks.files.shownBy({ access: "reads", path: join(folder, name) });
  const recalls = recallsNotes(directory.config());
  return (session.promptFolders ?? []).flatMap((root) => [
    ...files.promptFiles
      .flatMap((name) => under(root, name.split("/")[0]!))
      .filter(({ path }) => isPromptFile(path, root)),
    ...under(root, files.notes).filter(
      ({ path }) => recalls || foldPath(prompt).includes(foldPath(relative(root, path))),
    ),
  ]);
}

/** A list of jobs shows what their authors wrote, and a job's history what its runs said. */
async function marksOfJobs(service: GuardService, params: Params): Promise<Mark[]> {
  const { mail } = service;
  const action = sdk.readStringParam(params, "action");
  const isOne = action === "get" && mail.marks.jobs.shown().length > 0;
  const stored = isOne ? await service.storedJob(jobIdIn(params)).catch(() => undefined) : undefined;
  const texts = stored?.payload ? Object.values(stored.payload).map(String) : undefined;
  if (action === "list" || action === "get") return mail.marks.jobs.shown(texts);
  const job = jobIdIn(params) ?? "";
  const runs =
    action === "runs" || action === "scratch_get"
      ? mail.marks.sessions().filter((id) => id.includes(`:cron:${job}`))
      : [];
  return runs.flatMap((id) => mail.marks.everOf(id));
}

function titlesGivenBy(tool: string, params: Params): string[] {
  return (TITLE_ARGUMENTS.get(tool) ?? []).flatMap((name) => params[name]).filter((title) => typeof title === "string");
}

/** The sessions whose titles one of the gateway's own tools can show. */
async function sessionsNamedTo(service: GuardService, caller: Peer, tool: string, params: Params): Promise<Peer[]> {
  if (tool === "session_status")
    return [
      (await sessionNamed({ service, caller }, sdk.readStringParam(params, "sessionKey") ?? "current")) ?? [],
    ].flat();
  const showsTitles = tool === "sessions_list" || (tool === "sessions" && params.action === "group_list");
  if (!showsTitles) return [];
  const hidden = tool === "sessions_list" ? readingScopeOf(service, caller).hides : undefined;
  return (await service.directory.all()).filter((one) => one.titleMarks && !hidden?.(one));
}

/** The sessions whose words one of the gateway's own tools can show. */
async function sessionsReadBy(service: GuardService, caller: Peer, tool: string, params: Params): Promise<Peer[]> {
  const key = sdk.readStringParam(params, "sessionKey");
  if (key && (tool === "sessions_history" || tool === "sessions_search")) {
    const session = await sessionNamed({ service, caller }, key);
    return session ? [session] : [];
  }
  if (tool === "subagents" || tool === "agents_wait") return markedAmong(service, (one) => isBelow(one, caller));
  // On later releases, the call that runs a job waits for it and returns its outcome.
  const job = tool === "automations" && params.action === "run" && jobIdIn(params);
  if (job) {
    const { agentId = caller.agent } = (await service.storedJob(job)) as { agentId?: string };
    return [await service.directory.caller({ sessionKey: `cron:${job}`, agentId })];
  }
  const recalls = tool === "memory_search" && service.directory.recallsTranscripts(caller, params.corpus);
  const showsMany =
    tool === "sessions_search" || (tool === "sessions_list" && PREVIEW_ARGUMENTS.some((name) => params[name]));
  if (!showsMany && !recalls) return [];
  const { hides } = readingScopeOf(service, caller);
  return markedAmong(service, (one) => !hides(one) && (!recalls || one.agent === caller.agent));
}

async function markedAmong({ mail }: Pick<GuardService, "mail">, test: (session: Peer) => boolean): Promise<Peer[]> {
  const marked = new Set(mail.marks.sessions());
  if (marked.size === 0) return [];
  return (await mail.host.directory.all()).filter((one) => marked.has(one.id) && test(one));
}
