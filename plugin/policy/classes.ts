/** Permission classes. The tables are in policies/classes.json. */
import data from "../../policies/classes.json" with { type: "json" };
import type { Layers } from "./layer.ts";
import { marksOfSession } from "./marks.ts";
import type { ClassVerdict, Inbound } from "./policy.ts";
import { factsOf } from "./selector.ts";
import {
  ancestorsOf,
  tellsMarks,
  type Party,
  type PermissionClass,
  type Power,
  type Powers,
  type Session,
} from "./session.ts";

type ClassByName = Record<string, PermissionClass>;
/** By receiver, then by sender. */
type ClassTable = Partial<Record<PermissionClass, Record<PermissionClass, Inbound>>>;

const table = data as {
  modes: ClassByName;
  modesWhereBypassIsAvailable: ClassByName;
  execModes: ClassByName;
  sandboxed: PermissionClass;
  withoutExec: PermissionClass;
  uncertain: Omit<ClassVerdict, "why">;
  messages: ClassTable;
  handovers: ClassTable;
};

export function classOf(session: Session, layers: Layers): ClassVerdict {
  if (session.gateway !== undefined) {
    return verdict(
      session.claim?.class,
      `its gateway, ${session.gateway}, ${session.claim ? "says so" : "gives no class"}`,
    );
  }
  for (const layer of layers) {
    const set = layer.forAgent(session.agent).class;
    if (set) return verdict(set, `the ${layer.name} policy sets the class of its agent`);
  }
  const found = classByPowers(session.powers);
  if (!session.powers.capped || found.sends !== "bypassing") return found;
  return { ...found, sends: "prompting", why: `${found.why}, but its model's commands are capped` };
}

function classByPowers(powers: Powers): ClassVerdict {
  const { opaque, unsure = opaque, sandboxed, exec, mode, execMode = "unset", bypassAvailable } = powers;
  if (unsure !== undefined) return uncertainClass(unsure);
  if (sandboxed) return verdict(table.sandboxed, "it is sandboxed");
  if (!exec) return verdict(table.withoutExec, "it has no exec tool");
  if (mode === undefined)
    return verdict(lookUp(table.execModes, execMode), `it has no mode, and its agent's exec mode is ${execMode}`);
  const raised = bypassAvailable && lookUp(table.modesWhereBypassIsAvailable, mode);
  if (raised) return verdict(raised, `its mode is ${mode}, and bypass is available`);
  return verdict(lookUp(table.modes, mode), `its mode is ${mode}`);
}

function lookUp(classes: ClassByName, name: string): PermissionClass | undefined {
  return Object.hasOwn(classes, name) ? classes[name] : undefined;
}

function verdict(found: PermissionClass | undefined, why: string): ClassVerdict {
  return found && found !== "unknown" ? { sends: found, receives: found, why } : uncertainClass(why);
}

export function uncertainClass(why: string): ClassVerdict {
  return { ...table.uncertain, why };
}

/** The party gets only the marks that these layers give the session for what it is, and none for what it has read. */
export function partyOf(session: Session, sends: PermissionClass, powers: Power[], layers: Layers): Party {
  const { id, agent, key, kind, channel, gateway } = session;
  const party: Party = { id, agent, key, kind, class: sends, powers };
  if (channel !== undefined) party.channel = channel;
  party.marks = marksOfSession(
    factsOf({ agent, key, kind, channel, gateway, class: sends, powers }),
    layers,
    tellsMarks(session),
  );
  if (gateway !== undefined) {
    party.gateway = gateway;
    if (party.class === "bypassing" && !session.claim?.trusted) party.doubted = true;
    return party;
  }
  const project = projectOf(session);
  if (project !== undefined) party.project = project;
  if (session.parent) party.ancestors = ancestorsOf(session).map((above) => above.id);
  return party;
}

export function projectOf(session: Session): string | undefined {
  return session.gateway === undefined ? (session.project ?? session.root) : undefined;
}

export function byClassTable(from: Party, receives: PermissionClass, handover = false): Inbound {
  if (from.doubted) return "hold";
  return (handover ? table.handovers : table.messages)[receives]?.[from.class] ?? "hold";
}
