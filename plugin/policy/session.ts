/** What policy knows of the sessions that it judges. Every fact comes from the host, none from a message. */

import type { Requester } from "../../schemas/policy.generated.d.ts";

export type Kind = "main" | "group" | "cron" | "hook" | "node" | "other" | "script";

export type PermissionClass = "bypassing" | "prompting" | "unknown";

export type Power = "commands" | "admin" | "write" | "read" | "web" | "send";

export const UNTRUSTED = "untrusted";
/** Stands for every mark when a session's marks cannot be read. */
export const ALL_MARKS = "*";

export function isUntrusted(marks: readonly string[]): boolean {
  return marks.includes(UNTRUSTED) || marks.includes(ALL_MARKS);
}

/** The tools that bear on a session's powers: those that it surely has, and all that it may have. */
export interface ToolAccess {
  has: readonly string[];
  mayHave: readonly string[];
}

/** The facts from which a session's class follows. */
export interface Powers {
  /** The session's own permission mode, if it has one. */
  mode?: string;
  /** Its agent's exec mode, which applies when the session has no mode. */
  execMode?: string;
  sandboxed: boolean;
  /** Whether it has the `exec` tool. */
  exec: boolean;
  bypassAvailable?: boolean;
  /** An allowlist lets some of its commands through. */
  allowlisted?: boolean;
  /** One of its models may run fewer commands than its mode allows. A job or a spawn can name another model. */
  capped?: boolean;
  /** Its model may write Code Mode scripts that run on the `node` executor, from which a script can reach the host. */
  scriptsOnHost?: boolean;
  /** For a session in a test: its powers, in place of those that would follow. */
  given?: Power[];
  /** The runtimes other than the gateway's own on which its turns can run. */
  runtimes?: string[];
  /** Set when its class cannot be told, although the plugin sees each of its calls. Says why. */
  unsure?: string;
  /** Set when the host cannot tell what the session may run, so that it cannot be confined either. Says why. */
  opaque?: string;
}

export interface Session {
  /** Its identity, made of its agent and canonical key. It survives a reset. */
  id: string;
  agent: string;
  key: string;
  kind: Kind;
  channel?: string;
  /** Set for a session on another gateway. */
  gateway?: string;
  /** For a session on another gateway: the class that its gateway claims, and whether that gateway is believed. */
  claim?: { class: PermissionClass; trusted: boolean };
  /** The session that spawned it. */
  parent?: Session;
  /** Set for a sub-agent, even one whose parent is gone. */
  role?: "leaf" | "orchestrator";
  /** The folder whose `.openclaw/` holds its project and local layers. */
  root?: string;
  /** Equal for two sessions of one project, such as two worktrees of a repository. */
  project?: string;
  incognito?: boolean;
  /** It is a side session, in which confined mail is read. */
  side?: boolean;
  /**
   * When it was first stored. A reset keeps this, so it tells a session from an earlier one under the same key. A main
   * session has none before it is stored, and a session that the host stored without one never gets one.
   */
  createdAt?: number;
  powers: Powers;
  /** Without it, the session has the gateway's usual tools. */
  tools?: ToolAccess;
}

/** What a confined session may do unasked, and where the message goes. */
export interface Terms {
  /** One list of tools, powers and exact calls for each rule that confines. An exact call is a JSON object. */
  allow: string[][];
  /** It starts as a fork of its receiver. */
  copy: boolean;
  /** The receiver itself reads the message, and meets the terms for the rest of the task. */
  own?: true;
}

/** What rules see of a task. */
export interface TaskFacts {
  by: Requester;
  /** The marks of the text that its sessions had taken in during it, when the message was written. */
  marks: string[];
  /** Its record could not be read, so it matches any rule that does not accept. */
  unknown?: true;
}

export const PLAIN_TASK: TaskFacts = { by: "owner", marks: [] };
export const UNKNOWN_TASK: TaskFacts = { by: "stranger", marks: [ALL_MARKS], unknown: true };

/** What a rule can select on. Plain data, because a message stores it for its sender and for each earlier hop. */
export interface Party {
  /** A session's `id`. A script has none, nor an agent or a key. */
  id?: string;
  agent?: string;
  key?: string;
  kind: Kind;
  channel?: string;
  gateway?: string;
  project?: string;
  class: PermissionClass;
  /** The powers that it surely has. */
  powers?: Power[];
  marks?: string[];
  /** For a session on another gateway: the marks and powers that it has if that gateway is believed. */
  claimed?: { marks: string[]; powers?: Power[] };
  /** It claims to be `bypassing` from a gateway that is not believed, so the class table holds it for every receiver. */
  doubted?: boolean;
  /**
   * Another gateway claims that this local session was an earlier sender. The claim can make a rule hold or refuse, but
   * never accept.
   */
  hearsay?: boolean;
  /** The ids of the sessions above it, nearest first. */
  ancestors?: string[];
  /** The text is from this session's side session, which has these terms. `exposed` says that it has read private text. */
  confined?: { terms: Terms; exposed?: boolean };
  /** It wrote the text while it was confined in place, on these terms. */
  inPlace?: Terms;
}

/** The sessions above this one, nearest first. */
export function ancestorsOf<S extends { parent?: S }>(session: S): S[] {
  const found: S[] = [];
  for (let above = session.parent; above; above = above.parent) found.push(above);
  return found;
}

export function rootOf<S extends { parent?: S }>(session: S): S {
  return ancestorsOf(session).at(-1) ?? session;
}

/** Whether this session replaced a deleted one that had this `createdAt`. A job's session is made anew for each run. */
export function replaces(session: Session, createdAt?: number): boolean {
  return createdAt !== undefined && session.createdAt !== createdAt && session.kind !== "cron" && !session.gateway;
}

/** Whether this gateway believes what another gateway says of a session's marks. */
export function tellsMarks({ claim }: Session): boolean {
  return Boolean(claim?.trusted);
}

/** A script or another gateway's session is untrusted unless its marks are known. */
export function marksOfParty({ marks, kind, gateway }: Pick<Party, "marks" | "kind" | "gateway">): string[] {
  return marks ?? (kind === "script" || gateway !== undefined ? [UNTRUSTED] : []);
}
