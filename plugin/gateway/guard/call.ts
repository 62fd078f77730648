/** A call of one of the gateway's own tools, and what the guard can say to it. */
import type { OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";
import type { AuditEntry } from "../../mail/ledger/ledger.ts";
import type { Mail } from "../../mail/mail.ts";
import type { Place } from "../../mail/provenance/place.ts";
import type { Peer } from "../../mail/sessions/directory.ts";
import { addressOf } from "../../mail/sessions/names.ts";
import type { Access } from "../../policy/policy.ts";
import { logObserved } from "../../tools/access.ts";
import type { GatewayDirectory } from "../sessions/directory.ts";

type Policy = Parameters<OpenClawPluginApi["registerTrustedToolPolicy"]>[0];

export type Params = Record<string, unknown>;
export type CallContext = Parameters<Policy["evaluate"]>[1];

export type ToolEvent = Pick<Parameters<Policy["evaluate"]>[0], "toolName" | "params" | "toolKind" | "toolCallId">;

/** The guard's answer to a call. No value means that the call goes on unchanged. */
export type CallResult = Exclude<Awaited<ReturnType<Policy["evaluate"]>>, void> | undefined;

/** All that the guard needs. The service provides it on a gateway, and a test can provide it without one. */
export interface GuardService {
  pluginId: string;
  mail: Mail;
  directory: GatewayDirectory;
  storedJob(id?: string): Promise<Params>;
  /** Keeps the gateway from asking again about a command that a person has already approved. */
  answerFollowUp?(caller: Peer, params: Params): Promise<void>;
}

/** A route gathers its facts, and then returns the step that decides. That step must not await before it commits. */
export type ToolGuard = (call: Call) => Commit | Promise<Commit>;
export type Commit = () => CallResult | Promise<CallResult>;

export interface Call {
  service: GuardService;
  caller: Peer;
  tool: string;
  /** The arguments as the model gave them. The tool has not validated them yet. */
  params: Params;
  /** The gateway's id for the call. */
  callId?: string;
  signal?: AbortSignal;
  /** Judges the call afresh. */
  again: () => Promise<CallResult>;
  /** Set once the call has been put to a person. */
  asked?: boolean;
}

type Grounds = Pick<AuditEntry, "to" | "reason" | "layer" | "rule" | "inPlace" | "detail" | "observed" | "input">;

export function block(result: object): CallResult {
  return { block: true, blockReason: JSON.stringify(result) };
}

export function placeOfCall({ service: { mail }, caller }: Call): Place | undefined {
  return mail.provenance.placeOf(mail.provenance.current(caller.id));
}

export function record(call: Call, entry: Grounds & Pick<AuditEntry, "status">): void {
  call.service.mail.ledger.log({
    event: call.tool,
    task: placeOfCall(call)?.task,
    from: addressOf(call.caller),
    ...entry,
  });
}

export function refuse(call: Call, grounds: Grounds, next: string): CallResult {
  call.service.mail.background.attempt("recording a refusal", () => record(call, { ...grounds, status: "refused" }));
  const { reason, layer, rule } = grounds;
  return block({ status: "refused", reason, layer, rule, next });
}

/** For work that a confined session would start, and that would not be confined. */
export function refuseUnconfinable(call: Call, detail: string, advice = "Do not try another route."): CallResult {
  return refuse(call, { reason: "cannot-confine", detail }, `This session is confined, and ${detail}. ${advice}`);
}

export function recordObserved({ service, caller, tool }: Call, aim?: { access: Access; target: Peer }): void {
  logObserved({ mail: service.mail, caller }, tool, aim);
}
