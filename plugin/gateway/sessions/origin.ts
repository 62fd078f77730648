/** Where a turn's prompt comes from, by the marks that the gateway and this plugin put on it. */
import type { Mail } from "../../mail/mail.ts";
import { readerOf, type Message } from "../../mail/message.ts";
import type { Wake } from "../../mail/provenance/wakes.ts";

/** Marks the turns that this plugin starts. */
export const SOURCE_TOOL = "peers_send";

/** Marks a turn that the gateway resumes after a crash. */
export const RESUMED = "main_session_restart_recovery";
const RESUMED_SUBAGENT = "subagent_interrupted_resume";

export interface Provenance {
  kind: string;
  sourceSessionKey?: string;
  sourceTool?: string;
}

/** The gateway marks a session's own follow-ups and completions as coming from another session too. */
const OWN_WORK = [
  "exec_approval_followup",
  "agent_harness_task",
  "agent_harness_completion",
  RESUMED_SUBAGENT,
  "image_generate",
  "music_generate",
  "video_generate",
];
const REPORTS = ["subagent_announce", "subagent_settle"];

/** The two lines that the gateway puts before another session's text. */
const HEADER = { mark: "[Inter-session message]", lines: /^.*\n.*\n/ };
const FIRST_LINE = /^(?:\[[^\]\n]*\] )?\[Inter-session message\] (.*)/;

/** Whether another session started the turn by some way other than this plugin's. */
export function isForeign(provenance?: Provenance): provenance is Provenance {
  const { kind, sourceTool = "" } = provenance ?? {};
  return kind === "inter_session" && sourceTool !== SOURCE_TOOL && !OWN_WORK.includes(sourceTool);
}

/** The kind of background work that the gateway has started this turn for, if it has. */
export function wakeKindOf(prompt: string, trigger?: string, provenance?: Provenance): Wake["kind"] | undefined {
  const { sourceTool = "" } = provenance ?? {};
  if (sourceTool === "exec_approval_followup") return "approval";
  if (OWN_WORK.includes(sourceTool) && sourceTool !== RESUMED_SUBAGENT) return "job";
  // Only its words tell this heartbeat from another.
  return trigger === "heartbeat" && prompt.includes("An async command") ? "command" : undefined;
}

/** Whether the turn goes on with one that a crash cut off. */
export function isResumed({ sourceTool }: Partial<Provenance> = {}): boolean {
  return sourceTool === RESUMED || sourceTool === RESUMED_SUBAGENT;
}

/** A webhook's turn looks like a job's turn. Only the wrapper around its text tells the two apart. */
export function isWebhook(prompt: string, trigger?: string, provenance?: Provenance): boolean {
  return provenance?.sourceTool === "hook" || (isScheduledRun(trigger) && prompt.includes("EXTERNAL_UNTRUSTED"));
}

/** Whether a turn with this trigger is a job's, or one that a wake or a heartbeat started. */
export function isScheduledRun(trigger?: string): boolean {
  return trigger === "cron" || trigger === "heartbeat";
}

export function isReport({ sourceTool = "" }: Provenance): boolean {
  return REPORTS.includes(sourceTool);
}

/** The step that ends a native exchange: the receiver is asked what to post to its own channel. */
export function isAnnounceStep(prompt: string): boolean {
  return textOf(prompt).trim() === "Agent-to-agent announce step.";
}

export function textOf(prompt: string): string {
  const start = prompt.indexOf(HEADER.mark);
  const header = start < 0 ? undefined : HEADER.lines.exec(prompt.slice(start))?.[0];
  return header ? prompt.slice(start + header.length) : prompt;
}

/** Where a prompt says that it is from, for a hook that the gateway does not tell. */
export function claimedProvenance(prompt: string): Provenance | undefined {
  const fields = FIRST_LINE.exec(prompt)?.[1];
  if (fields === undefined) return undefined;
  const [sourceSessionKey, sourceTool] = [/\bsourceSession=(\S+)/, /\bsourceTool=(\S+)/].map(
    (field) => field.exec(fields)?.[1],
  );
  return { kind: "inter_session", sourceSessionKey, sourceTool };
}

/** The messages to this session whose envelopes are in the prompt. */
export function messagesIn(mail: Mail, session: string, prompt: string): Message[] {
  const ids = new Set(Array.from(prompt.matchAll(/<peer-message id=(\w+)/g), ([, id]) => id!));
  return [...ids]
    .flatMap((id) => mail.messages.get(id) ?? [])
    .filter((message) => message.to.id === session || readerOf(message) === session);
}
