/** Proves on a running gateway that a send which should be held is held, and that the store commits. */
import type { Receipt } from "../../../mail/text/receipt.ts";
import type { Finding } from "../../../operator/finding.ts";
import { count, grounds } from "../../../operator/layout.ts";
import type { Standing } from "../../../operator/operations/decide.ts";
import type { Explained } from "../../../operator/operations/explain.ts";
import { messageOf } from "../../../policy/document/diagnostic.ts";
import type { LayerReport } from "../../../policy/stack.ts";
import { explainAbsence } from "./absence.ts";
import { Pair } from "./pair.ts";
import { SEND_TOOLS, type Check, type GatewayPort, type Request, type SendTool } from "./port.ts";
import { describe, trySend } from "./sends.ts";

export interface Report {
  ok: boolean;
  checks: Check[];
}

interface Status {
  findings: Finding[];
  layers: LayerReport[];
}

const ORDER: Check["name"][] = ["status", "classes", ...SEND_TOOLS, "store", "run", "cleanup"];

const NOT_LOADED =
  "the gateway has not loaded the plugin, so nothing is guarded. Look for the cause in openclaw plugins inspect peers and the gateway's log, or run openclaw peers setup, and restart the gateway";

/** It never throws, and removes what it made even when `signal` stops it. */
export async function selftest(gateway: GatewayPort, signal?: AbortSignal): Promise<Report> {
  const run = new Run(gateway, signal);
  await run.checkAll().catch((error: unknown) => run.note({ name: "run", result: "failed", text: messageOf(error) }));
  const checks = ORDER.flatMap((name) => run.checks.get(name) ?? []);
  return { ok: checks.every(({ result }) => result !== "failed"), checks };
}

class Run {
  readonly checks = new Map<Check["name"], Check>();
  readonly #gateway: GatewayPort;
  readonly #request: Request;
  readonly #signal?: AbortSignal;

  constructor(gateway: GatewayPort, signal?: AbortSignal) {
    this.#gateway = gateway;
    this.#request = gateway.request;
    this.#signal = signal;
  }

  /** When several agents are tried, a failure takes precedence. Otherwise the first pass counts. */
  note(check: Check): void {
    const rank = ({ result }: Check): number => ["skipped", "passed", "failed"].indexOf(result);
    const before = this.checks.get(check.name);
    if (!before || rank(check) > rank(before)) this.checks.set(check.name, check);
  }

  async checkAll(): Promise<void> {
    await this.#tryAgents(await this.#status());
    // Check the status again, because a gateway that has just started needs a moment before delivery works.
    await this.#status();
  }

  async #status(): Promise<Status> {
    const status = await this.#request<Status>("peers.status", {}).catch((cause: unknown) => {
      throw messageOf(cause).includes("unknown method") ? new Error(NOT_LOADED, { cause }) : cause;
    });
    this.checks.set("status", checkStatus(status.findings));
    return status;
  }

  /** Agents differ in their tools and policy, so each is tried in turn until both tools have a result. */
  async #tryAgents({ layers }: Status): Promise<void> {
    const hasManaged = layers.some(({ name, empty, observing }) => name === "managed" && !empty && !observing);

    const { agents } = await this.#request<{ agents: { id: string }[] }>("agents.list", {});
    if (agents.length === 0) throw new Error("the gateway has no agent to test with");
    for (const { id } of agents) {
      const open = SEND_TOOLS.filter((tool) => (this.checks.get(tool)?.result ?? "skipped") === "skipped");
      if (open.length === 0) return;
      const pair = new Pair(this.#gateway, id);
      try {
        await this.#tryPair(pair, open, hasManaged);
      } finally {
        this.note(checkRemoval(await pair.remove()));
      }
    }
  }

  async #tryPair(pair: Pair, tools: SendTool[], hasManaged: boolean): Promise<void> {
    const { agent, from, to } = pair;
    const explain = (): Promise<Explained> => this.#request("peers.explain", { from, to });
    const inbound = (): Promise<{ value: string | null; inForce: { layer: string } | null }> =>
      this.#request("peers.inbound", { session: to });

    this.#signal?.throwIfAborted();
    await pair.create();
    this.note({ name: "classes", agent, ...checkClasses(await explain()) });

    const managed = (await inbound()).inForce?.layer === "managed";
    await pair.hold({ managed });
    const kept = (await inbound()).value === "hold";
    if (!managed && !kept) throw new Error("the store did not keep the receiver's inbound value");
    const unproved = { result: "skipped", text: "your settings left nothing to write" } as const;
    const proved = { result: "passed", text: "what was written was read back" } as const;
    this.note({ name: "store", ...(kept ? proved : unproved) });

    const forecast = await explain();
    const mayBeAccepted = hasManaged && (["delivered", "confined"].includes(forecast.outcome) || !forecast.inbound);
    for (const name of tools) {
      this.#signal?.throwIfAborted();
      const attempt = await trySend(pair, name, { forecast, mayBeAccepted });
      const { receipts, ...outcome } = attempt ?? (await explainAbsence(this.#request, pair, name));
      this.note({ name, agent, ...outcome });
      for (const receipt of receipts) this.note({ name: "store", ...((await this.#mismatch(receipt)) ?? proved) });
    }
  }

  async #mismatch(receipt: Receipt): Promise<Pick<Check, "result" | "text"> | undefined> {
    const stored = await this.#request<Standing>("peers.receipt", { id: receipt.id }).catch(messageOf);
    if (typeof stored !== "string" && stored.status === receipt.status) return undefined;
    const found = typeof stored === "string" ? stored : describe(stored);
    return { result: "failed", text: `message ${receipt.id} was ${describe(receipt)}, but the store says: ${found}` };
  }
}

function checkStatus(findings: Finding[]): Check {
  const errors = findings.filter(({ level }) => level === "error").map(({ part, text }) => `${part}: ${text}`);
  if (errors.length > 0) {
    return { name: "status", result: "failed", text: `${errors.join("; ")}. openclaw peers status gives the fix` };
  }
  const warnings = findings.filter(({ level }) => level === "warning").length;
  return { name: "status", result: "passed", text: `no errors, ${count(warnings, "warning")}` };
}

/** The receiver's own hold hides the permission classes from the sends, so they are checked before it is set. */
function checkClasses(forecast: Explained): Pick<Check, "result" | "text"> {
  const { inbound, outcome } = forecast;
  const text = `by your policy, a read-only session's message to a full one is ${outcome} (${grounds(forecast)})`;
  if (!inbound) return { result: "skipped", text };
  if ([inbound.sender, inbound.receiver].some(({ why }) => why.startsWith("it has no mode"))) {
    return { result: "failed", text: "the plugin cannot read the permission modes of sessions" };
  }
  return { result: outcome === "delivered" ? "skipped" : "passed", text };
}

function checkRemoval(left: string[]): Check {
  return left.length === 0
    ? { name: "cleanup", result: "passed", text: "the throwaway sessions and their messages are gone" }
    : { name: "cleanup", result: "failed", text: `these may be left: ${left.join("; ")}` };
}
