/** Keeps the gateway's reading tools within `visibility`, where a layer sets it. */
import type { Peer } from "../../mail/sessions/directory.ts";
import { addressOf } from "../../mail/sessions/names.ts";
import { hostCap, isBelow } from "../../policy/host-caps.ts";
import type { Scope } from "../../policy/policy.ts";
import type { ScopeTest } from "../../policy/scopes.ts";
import { ALL_MARKS, rootOf } from "../../policy/session.ts";
import { sdk } from "../sdk/sdk.ts";
import {
  recordObserved,
  refuse,
  type Call,
  type Commit,
  type GuardService,
  type CallResult,
  type Params,
} from "./call.ts";
import { meansCaller, pinOf, sessionNamed } from "./target.ts";

/** An object in a call's arguments, with the session that it names, if that is not the caller. */
interface Aim {
  holder: Params;
  spelling?: string;
  session?: Peer;
}

/** For a tool that names one session or, as `sessions` can, several. */
export async function guardRead(call: Call): Promise<Commit> {
  const { params } = call;
  const targets = Array.isArray(params.targets) ? (params.targets as Params[]) : [];
  const aims: Aim[] = [];
  for (const holder of [params, ...targets]) aims.push(await aimOf(call, holder));
  return () => judgeRead(call, aims);
}

/** What the gateway's tools may show a session. One that has a stranger's words gets no more than the plugin's tools give. */
export function readingScopeOf({ mail }: GuardService, caller: Peer): { visibility?: Scope; hides: ScopeTest } {
  const scopes = mail.policy.scopes(caller);
  return !scopes.native.visibility && mail.marks.of(caller).some(({ name, stranger }) => stranger || name === ALL_MARKS)
    ? { visibility: scopes.visibility, hides: mail.policy.outOfScope(caller, "read") }
    : { visibility: scopes.native.visibility, hides: mail.policy.outOfScope(caller, "native-read") };
}

function judgeRead(call: Call, aims: Aim[]): CallResult {
  const named = aims.filter((aim) => aim.spelling);
  const { visibility, hides } = readingScopeOf(call.service, call.caller);

  // A side session is hidden whether or not a layer sets visibility.
  for (const { session } of named.filter((aim) => visibility ?? (aim.session && rootOf(aim.session).side))) {
    const detail = session ? hides(session) : "no session answers to that name";
    const next = `There is no such session within your visibility, which is "${visibility ?? "all"}".`;
    if (detail) return refuse(call, { to: session && addressOf(session), reason: "unreachable", detail }, next);
  }
  if (named.length === 0) recordObserved(call);
  for (const { session } of named) recordObserved(call, session && { access: "native-read", target: session });
  if (!visibility) return undefined;

  const [own, ...others] = aims.map(({ holder, session }) =>
    session ? { ...holder, sessionKey: pinOf(session) } : holder,
  );
  return { params: others.length > 0 ? { ...own, targets: others } : own };
}

export function guardList(call: Call): Promise<Commit> {
  return guardSweep(call, "Call peers_list instead.", sdk.readStringParam(call.params, "agentId")?.toLowerCase());
}

export function guardSearch(call: Call): Promise<Commit> {
  if (sdk.readStringParam(call.params, "sessionKey")) return guardRead(call);
  return guardSweep(call, "Name one session with sessionKey.");
}

export async function guardRecall(call: Call): Promise<Commit> {
  const { service, caller, params } = call;
  if (!service.directory.recallsTranscripts(caller, params.corpus)) return () => undefined;
  return guardSweep(call, 'Call it again with corpus: "memory".', caller.agent);
}

async function aimOf(call: Call, holder: Params): Promise<Aim> {
  const spelling = sdk.readStringParam(holder, "sessionKey");
  return spelling && !meansCaller(spelling)
    ? { holder, spelling, session: await sessionNamed(call, spelling) }
    : { holder };
}

/** A result cannot be filtered on its way to the model, so a call that could show too much does not run. */
async function guardSweep(call: Call, advice: string, agent?: string): Promise<Commit> {
  const { mail, directory } = call.service;
  mail.refreshPolicy([call.caller]);
  if (!readingScopeOf(call.service, call.caller).visibility) return () => void recordObserved(call);
  const sessions = await directory.all();
  return () => {
    const { visibility, hides } = readingScopeOf(call.service, call.caller);
    const hidden =
      visibility && shownByGateway(call, sessions).find((one) => (!agent || one.agent === agent) && hides(one));
    if (!hidden) return void recordObserved(call);
    const next = `${call.tool} would show more than your visibility, which is "${visibility}". ${advice}`;
    return refuse(call, { reason: "unreachable", detail: `it would show ${hidden.key}` }, next);
  };
}

function shownByGateway({ service: { directory }, caller }: Call, sessions: Peer[]): Peer[] {
  const cap = hostCap(caller, directory.hostSettings());
  const { sandbox } = directory.config().agents?.defaults ?? {};
  const clamped = caller.powers.sandboxed && sandbox?.sessionToolsVisibility !== "all";
  return sessions.filter((one) => !one.incognito && !cap(one) && (!clamped || isBelow(one, caller)));
}
