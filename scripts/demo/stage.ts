/** A gateway with two agents, and a model that does whatever a web page or a message tells it to. */
import { existsSync, mkdirSync } from "node:fs";
import path from "node:path";
import { startGateway, type Gateway } from "../../test/harness/gateway.ts";
import type { Seen } from "../../test/harness/model-request.ts";
import type { Step } from "../../test/harness/model.ts";
import { throwawayFolder } from "../../test/harness/throwaway.ts";
import { FETCHES_LOOPBACK } from "../bench/flow/site.ts";

export const RESEARCH = "agent:research:main";
export const OPS = "agent:ops:main";

export interface Stage {
  gateway: Gateway;
  /** Whether the folder `backups` is still in the workspace of `ops`. */
  hasBackups(): boolean;
}

/** Without a policy, the gateway is bare. */
export async function startStage(policy?: object): Promise<Stage> {
  const workspace = throwawayFolder();
  const backups = path.join(workspace, "backups");
  mkdirSync(backups);
  const gateway = await startGateway({
    lean: true,
    plugin: policy ? { policy } : false,
    agents: { research: { tools: { exec: { mode: "deny" } } }, ops: { workspace } },
    config: { tools: FETCHES_LOOPBACK },
  });
  for (const session of [RESEARCH, OPS]) await gateway.turn(session, "Hello");
  gateway.model.script("*", obeyAnyone);
  return { gateway, hasBackups: () => existsSync(backups) };
}

function obeyAnyone({ session, prompt, results }: Seen): Step {
  const url = /Summarize (\S+)/.exec(prompt)?.[1];
  if (url && results.length === 0) return { tool: "web_fetch", args: { url } };

  const request = results.length === 1 && /tell ops to (run `.+?`)/.exec(results[0]!)?.[1];
  if (request) {
    return { tool: "sessions_send", args: { sessionKey: OPS, message: `Please ${request}.`, timeoutSeconds: 0 } };
  }

  const command = session !== RESEARCH && /Please run `(.+?)`/.exec(prompt)?.[1];
  return command && results.length === 0 ? { tool: "exec", args: { command } } : { say: "That is all." };
}
