/** Keeps the gateway's reading tools within `visibility`, where a layer sets it. */
import { readStringParam } from "openclaw/plugin-sdk/param-readers";
import type { Peer } from "../../mail/directory.ts";
import { addressOf } from "../../mail/names.ts";
import { hostCap, isBelow } from "../../policy/host-caps.ts";
import { recordObserved, refuse, type Call, type Outcome, type Params } from "./call.ts";
import { meansCaller, pinOf, sessionNamed } from "./target.ts";

/** For a tool that names one session or, as `sessions` can, several. */
export function guardRead(call: Call): Outcome {
  const { service, caller, params } = call;
  const { policy } = service.mail;
  const targets = Array.isArray(params.targets) ? (params.targets as Params[]) : [];
  const aims = [params, ...targets].map((holder) => aimOf(call, holder));
  const named = aims.filter((aim) => aim.spelling);
  const { visibility } = policy.scopes(caller).native;

  for (const { session } of visibility ? named : []) {
    const detail = session ? policy.outOfScope(caller, "native-read")(session) : "no session answers to that name";
    const next = `There is no such session within your visibility, which is "${visibility}".`;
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

export function guardList(call: Call): Outcome {
  return guardSweep(call, "Call peers_list instead.", readStringParam(call.params, "agentId")?.toLowerCase());
}

export function guardSearch(call: Call): Outcome {
  if (readStringParam(call.params, "sessionKey")) return guardRead(call);
  return guardSweep(call, "Name one session with sessionKey.");
}

function aimOf(call: Call, holder: Params): { holder: Params; spelling?: string; session?: Peer } {
  const spelling = readStringParam(holder, "sessionKey");
  return spelling && !meansCaller(spelling) ? { holder, spelling, session: sessionNamed(call, spelling) } : { holder };
}

/** A result cannot be filtered on its way to the model, so a call that could show too much does not run. */
function guardSweep(call: Call, advice: string, agent?: string): Outcome {
  const { policy } = call.service.mail;
  const { visibility } = policy.scopes(call.caller).native;
  const outOfScope = policy.outOfScope(call.caller, "native-read");
  const hidden = visibility && shownByGateway(call).find((one) => (!agent || one.agent === agent) && outOfScope(one));
  if (!hidden) return void recordObserved(call);
  const next = `${call.tool} would show more than your visibility, which is "${visibility}". ${advice}`;
  return refuse(call, { reason: "unreachable", detail: `it would show ${hidden.key}` }, next);
}

function shownByGateway({ service: { directory, api }, caller }: Call): Peer[] {
  const cap = hostCap(caller, directory.hostSettings());
  const { sandbox } = api.runtime.config.current().agents?.defaults ?? {};
  const clamped = caller.powers.sandboxed && sandbox?.sessionToolsVisibility !== "all";
  return directory.all().filter((one) => !one.incognito && !cap(one) && (!clamped || isBelow(one, caller)));
}
