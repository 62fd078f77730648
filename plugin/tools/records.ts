import type { Peer, Usage } from "../mail/sessions/directory.ts";

export interface Row {
  role: "user" | "assistant" | "toolResult";
  text: string;
  at?: number;
  tool?: string;
}

export interface Conversation {
  /** When the session was last reset. Its rows begin there. */
  resetAt?: number;
  /** Of the last model call since then. */
  usage?: Usage;
}

export interface Task {
  id: string;
  status: string;
  title: string;
}

/** What the reading tools need of the host, beyond what mail does. */
export interface Records {
  /** Rows as they are stored, newest last, and whether older ones remain. `offset` skips the newest. */
  transcript(
    session: Peer,
    page: { limit: number; offset?: number; includeTools: boolean },
  ): Promise<{ rows: Row[]; more: boolean } & Conversation>;
  /** Hides credentials. Of a very long text it may give only the beginning. */
  mask(text: string, maxChars: number): string;
  /** The background work that the session started, newest first. */
  tasks(session: Peer): Task[] | Promise<Task[]>;
  /** The inbox for scripts, or why there is none. */
  inbox(): { socket: string } | { none: string };
}
