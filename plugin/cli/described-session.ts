/** A session as it is typed on the command line: `ops`, or `ops,mode=full,powers=read+web`. */
import type { FixtureSession } from "../../schemas/fixture.generated.d.ts";
import fixtures from "../../schemas/fixture.schema.json" with { type: "json" };
import { agentIdsOf, type GatewayConfig } from "../policy/config/config.ts";
import { factsOf } from "../policy/config/configured.ts";
import { show, suggest } from "../policy/document/diagnostic.ts";
import { Schema } from "../policy/document/schema.ts";
import { fold } from "../policy/pattern.ts";
import { groupOf, kindOf } from "../policy/session-keys.ts";
import type { Session } from "../policy/session.ts";
import { peerOf } from "../simulator/fixtures/cast.ts";
import { WrongUse } from "./output.ts";

const { definitions } = fixtures;
const FOR_CASES_ONLY = ["name", "parent", "role", "busy", "archived", "answers", "slow", "policy"];
const fields = Object.entries(definitions.session.properties).filter(([field]) => !FOR_CASES_ONLY.includes(field));
const schema = new Schema({ ...definitions.session, properties: Object.fromEntries(fields), definitions });

export type Described = Session & { marks?: string[]; threadOf?: string; hasKey: boolean };

/** When a config is given, the agent's entry in it supplies the fields that were not typed. */
export function describedSession(typed: string, id: string, config?: GatewayConfig): Described {
  const described = Object.fromEntries(typed.split(",").map(fieldOf)) as FixtureSession;
  const problems = schema.check(described).map(({ message }) => message);
  if (problems.length > 0) throw new WrongUse(`in ${show(typed)}: ${problems.join("; ")}`);
  const gateways = config?.plugins?.entries?.peers?.config?.remote?.gateways;
  const trustClass = gateways?.[described.gateway ?? ""]?.trustClass;
  const session: Described = {
    ...peerOf(id, { trustClass, ...toldByKey(described), ...described }),
    marks: described.marks?.map(fold),
    hasKey: described.key !== undefined,
  };
  session.threadOf ??= /^(agent:[^:]+:telegram:group:.+):topic:\d+$/.exec(session.key)?.[1];
  if (!config || session.gateway) return session;

  const [agent, ids] = [fold(session.agent), agentIdsOf(config)];
  if (!ids.includes(agent)) throw new WrongUse(`the config has no agent ${show(agent)}; ${suggest(agent, ids)}`);
  const opaque = described.ownShell && { opaque: session.powers.opaque };
  const facts = factsOf(config, { ...session, agent, powers: { ...described, ...opaque, given: described.powers } });
  return { ...session, ...facts, project: described.project ?? facts.project };
}

/** As on a gateway, a key tells a session's agent and kind, and a group's channel. */
function toldByKey({ key = "", kind, agent = "main" }: FixtureSession): FixtureSession {
  if (!key && kind === "main") return { key: `agent:${agent}:main` };
  const [, owner, rest] = /^agent:([^:]+):(.+)$/.exec(key) ?? [];
  if (!owner) return {};
  return { agent: owner, kind: rest === "main" ? rest : kindOf(key), channel: groupOf(key)?.channel };
}

function fieldOf(part: string): [string, string | string[] | boolean] {
  const [, field = "agent", value = ""] = /^(?:([^=]*)=)?(.*)$/s.exec(part) ?? [];
  const text = value.trim();
  if (/^(powers|marks)$/.test(field.trim())) return [field.trim(), text.split("+").filter(Boolean)];
  return [field.trim(), /^(true|false)$/i.test(text) ? fold(text) === "true" : text];
}
