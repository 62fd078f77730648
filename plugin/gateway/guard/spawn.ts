import { sdk } from "../sdk/sdk.ts";
import { recordObserved, refuseUnconfinable, type Call, type Commit } from "./call.ts";
import { guardHandover } from "./handover.ts";

/** Judges a spawn by the session that it would create. */
export async function guardSpawn(call: Call): Promise<Commit> {
  const { service, caller, params } = call;
  const harness = params.runtime === "acp" ? "acp" : "subagent";
  const acpAgent = harness === "acp" ? service.directory.config().acp?.defaultAgent : undefined;
  const { id, agent, key, kind, root, project, powers } = await service.directory.predictSession({
    agent: sdk.readStringParam(params, "agentId") ?? acpAgent ?? caller.agent,
    key: params.visible === true ? "dashboard:new" : undefined,
    parent: caller,
    harness,
    model: sdk.readStringParam(params, "model"),
  });
  // Leave out the parent, because a message within a family would skip the decision.
  const session = { id, agent, key, kind, root, project, powers };
  const own = harness === "subagent" && agent === caller.agent;
  return () => {
    recordObserved(call);
    const { confine, host } = service.mail;
    const obstacle = powers.opaque ?? (confine.sides.isConfined(caller) ? undefined : host.whyUnconfinable(session));
    if (obstacle && confine.binds(caller)) return refuseUnconfinable(call, obstacle);
    return guardHandover(call, [{ session, own }], { keepsTerms: "spawn" });
  };
}

/** `sessions_create`, on later releases, makes a session that inherits nothing, and can start its first turn. */
export async function guardCreate(call: Call): Promise<Commit> {
  const { service, caller, params } = call;
  const session = await service.directory.predictSession({
    agent: sdk.readStringParam(params, "agentId") ?? caller.agent,
    mode: sdk.readStringParam(params, "permissionMode"),
    model: sdk.readStringParam(params, "model"),
  });
  const own = session.agent === caller.agent;
  return () =>
    service.mail.confine.binds(caller)
      ? refuseUnconfinable(call, "the new session would inherit nothing")
      : guardHandover(call, [{ session, own }]);
}

/** `codex_session_send` steers a Codex thread. That is no session of the gateway's, and has a shell as an ACP harness does. */
export async function guardSteering(call: Call): Promise<Commit> {
  const session = await call.service.directory.predictSession({ agent: call.caller.agent, harness: "codex" });
  return () => guardHandover(call, [{ session }]);
}
