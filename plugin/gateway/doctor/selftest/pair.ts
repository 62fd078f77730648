/** Two throwaway sessions of one agent, and their removal. */
import { randomUUID } from "node:crypto";
import type { LogEntry } from "../../../operator/operations/log.ts";
import { messageOf } from "../../../policy/document/diagnostic.ts";
import type { GatewayPort, SendTool, SessionTools } from "./port.ts";

export class Pair {
  readonly agent: string;
  readonly from: string;
  readonly to: string;
  /** A label that no session has. */
  readonly nobody: string;
  readonly #gateway: GatewayPort;
  readonly #created: string[] = [];
  #tools?: SessionTools;
  #holding = false;
  #unanswered = 0;

  constructor(gateway: GatewayPort, agent: string) {
    const name = `peers-selftest-${randomUUID().slice(0, 8)}`;
    this.#gateway = gateway;
    this.agent = agent;
    this.from = `agent:${agent}:${name}-from`;
    this.to = `agent:${agent}:${name}-to`;
    this.nobody = `${name}-nobody`;
  }

  /** Makes a read-only sender and a full receiver. */
  async create(): Promise<void> {
    await this.#create(this.from, "read-only");
    await this.#create(this.to, "full");
  }

  /** Makes the receiver read-only, so that a message which gets through can do nothing, and has it hold all mail. */
  async hold({ managed }: { managed: boolean }): Promise<void> {
    await this.#gateway.request("sessions.patch", { key: this.to, agentId: this.agent, permissionMode: "read-only" });
    if (managed) return;
    this.#holding = true;
    await this.#gateway.request("peers.inbound", { value: "hold", session: this.to });
  }

  /** Calls one of the sender's tools. */
  async call(tool: SendTool, args: object): Promise<string | undefined> {
    this.#tools ??= this.#gateway.toolsOf(this.from);
    this.#unanswered++;
    const text = await this.#tools.call(tool, args);
    this.#unanswered--;
    return text;
  }

  /** Tries every cleanup step, even after one fails, and returns what could not be removed. */
  async remove(): Promise<string[]> {
    const { request } = this.#gateway;
    const left: string[] = [];
    const step = (what: string, work: Promise<unknown>): Promise<unknown> =>
      work.catch((error: unknown) => left.push(`${what} (${messageOf(error)})`));

    if (this.#tools) {
      await step("a tool grant, which expires by itself", this.#tools.close());
      await step(`any held message to ${this.to}`, this.#denyHolds());
    }
    // Lifting the hold would release a message that is still there, or still on its way.
    if (this.#holding && left.length === 0 && this.#unanswered === 0) {
      await step(`the inbound value of ${this.to}`, request("peers.inbound", { value: "unset", session: this.to }));
    }
    for (const key of this.#created.toReversed()) {
      await step(`the session ${key}`, request("sessions.delete", { key, agentId: this.agent }));
    }
    return left;
  }

  async #create(key: string, permissionMode: string): Promise<void> {
    const { request } = this.#gateway;
    const session = { key, agentId: this.agent, permissionMode };
    // Record the key first, because a request that times out may still have created the session.
    this.#created.push(key);
    // The gateway tells the agent's main session of each new session but a draft. Its config can forbid drafts.
    await request("sessions.create", { ...session, visibility: "draft" }).catch(() =>
      request("sessions.create", session),
    );
  }

  /** Finds the test's holds in the log, because listing holds would start the expiry of the user's own holds. */
  async #denyHolds(): Promise<void> {
    const { request } = this.#gateway;
    const { entries } = await request<{ entries: LogEntry[] }>("peers.log", { to: this.to, status: "held" });
    for (const id of new Set(entries.map((entry) => entry.id))) await request("peers.deny", { id });
  }
}
