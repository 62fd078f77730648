import { readStringParam } from "openclaw/plugin-sdk/param-readers";
import { recordObserved, type Call, type Outcome } from "./call.ts";
import { guardHandover } from "./handover.ts";

/** Judges a spawn by the session that it would create. */
export function guardSpawn(call: Call): Outcome {
  const { service, caller, params } = call;
  const harness = params.runtime === "acp" ? "acp" : "subagent";
  const acpAgent = harness === "acp" ? service.api.runtime.config.current().acp?.defaultAgent : undefined;
  const { id, agent, key, kind, root, project, powers } = service.directory.prospect({
    agent: readStringParam(params, "agentId") ?? acpAgent ?? caller.agent,
    parent: caller,
    harness,
    model: readStringParam(params, "model"),
  });
  // Without its parent, since family would skip the decision.
  const session = { id, agent, key, kind, root, project, powers };
  recordObserved(call);
  const own = harness === "subagent" && agent === caller.agent;
  return guardHandover(call, [{ session, own }], readStringParam(params, "task") ?? "");
}
