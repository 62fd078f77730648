/** Which of the governed tools a session may use. */
import table from "../../policies/tools.json" with { type: "json" };
import type { Layers } from "./layer.ts";
import type { HostSettings, ToolDenial } from "./policy.ts";
import type { Session } from "./session.ts";

const twins = new Map(Object.entries(table.twins));
const roles: Record<NonNullable<Session["role"]>, string[]> = table.roles;

export function toolDenial(session: Session, tool: string, layers: Layers, host: HostSettings): ToolDenial | undefined {
  for (const layer of layers) {
    const reason = layer.forAgent(session.agent).withheld.get(tool);
    if (reason) return { layer: layer.name, why: `the ${layer.name} policy ${reason}` };
  }
  const twin = twins.get(tool);
  if (!twin) return undefined;
  if (session.role) {
    if (layers.some((layer) => layer.subagentTools.includes(tool))) return undefined;
    if (!roles[session.role].includes(tool)) {
      return { why: `a sub-agent in the ${session.role} role has ${tool} only if subagents.alsoAllow gives it` };
    }
  }
  if (host.withholds?.(session, twin) && !host.names?.(session, tool)) {
    return { why: `the gateway's tool policy withholds ${twin}, and does not name ${tool}` };
  }
  return undefined;
}
