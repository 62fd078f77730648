/** What a session can do beside what its class says. The tables are in policies/powers.json. */
import table from "../../policies/powers.json" with { type: "json" };
import type { PolicyDocument } from "../../schemas/policy.generated.d.ts";
import { fold, matcher } from "./pattern.ts";
import type { Power, Session, ToolAccess } from "./session.ts";

type Layers = readonly { trusted: boolean; document: PolicyDocument }[];

export const POWERS = Object.keys(table.tools) as Power[];

/** In doubt, a receiver counts as having a power, and a sender as lacking it. */
export interface PowerVerdict {
  sends: Power[];
  receives: Power[];
}

const WITH_POWER = [...new Set(Object.values(table.tools).flat())];
const LISTED = new Map<string, Power[]>([
  ...table.withoutPower.map((tool): [string, Power[]] => [tool, []]),
  ...WITH_POWER.map((tool): [string, Power[]] => [tool, POWERS.filter((power) => table.tools[power].includes(tool))]),
]);
export const LISTED_TOOLS = [...LISTED.keys()];

/** The tools of plugins, other runtimes and later releases. A session counts as having one only if an allow list names it. */
const OTHERS = POWERS.map((power) => ({ power, has: matcher(table.others[power]) }));

/** `exec` is left out, because its power depends on who is asked. The powers of each list of tools are remembered. */
const USUAL = { leftOut: ["exec"], bitsByList: new WeakMap<readonly string[], number>() };
const READ_ONLY: typeof USUAL = { leftOut: ["exec", ...table.omittedWhenReadOnly], bitsByList: new WeakMap() };
const POWERS_BY_BITS = Array.from({ length: 2 ** POWERS.length }, (_, bits) =>
  POWERS.filter((power) => bits & bitsOf([power])),
);
const COMMANDS = bitsOf(["commands"]);
/** Mail can never use an owner's tool unasked, so those give a session no power. */
const USABLE = WITH_POWER.filter((tool) => !table.ownerOnly.includes(tool));
const EVERY_TOOL: ToolAccess = { has: table.alwaysBuiltIn, mayHave: USABLE };

/** Whether the tool is in the table, so that its powers and the source of its results are known. */
export function isListed(tool: string): boolean {
  return LISTED.has(tool) || otherPowersOf(tool).length > 0;
}

export function powersOfTool(tool: string, layers: Layers): Power[] {
  for (const { document } of layers) {
    if (!document.powers) continue;
    const set = Object.entries(document.powers).filter(([pattern]) => matcher([pattern])(tool));
    if (set.length > 0) return set.flatMap(([, powers]) => powers);
  }
  return isListed(tool) ? (LISTED.get(tool) ?? otherPowersOf(tool)) : (table.unlisted as Power[]);
}

function otherPowersOf(tool: string): Power[] {
  return OTHERS.flatMap(({ power, has }) => (has(tool) ? power : []));
}

export function powersOf(session: Session, layers: Layers): PowerVerdict {
  return { sends: sendingPowers(session, layers), receives: receivingPowers(session, layers) };
}

export function sendingPowers(session: Session, layers: Layers): Power[] {
  if (session.gateway !== undefined) return [];
  const { given, mode } = session.powers;
  return given ?? powersAmong((session.tools ?? EVERY_TOOL).has, mode, runsUnasked(session) === "yes", layers);
}

export function receivingPowers(session: Session, layers: Layers): Power[] {
  if (session.gateway !== undefined) return POWERS;
  const { given, mode, opaque, unsure, scriptsOnHost = false } = session.powers;
  if (given) return given;
  if (opaque ?? unsure) return POWERS.filter((power) => power !== "admin");
  return powersAmong(
    (session.tools ?? EVERY_TOOL).mayHave,
    mode,
    scriptsOnHost || runsUnasked(session) !== "no",
    layers,
  );
}

/** Every decision calls this, so for speed a set of powers is a number with one bit for each power. */
function powersAmong(
  tools: readonly string[],
  mode: string | undefined,
  runsCommands: boolean,
  layers: Layers,
): Power[] {
  const { leftOut, bitsByList } = mode === "read-only" ? READ_ONLY : USUAL;
  const isRedefined = layers.some(({ document }) => document.powers);
  let bits = isRedefined ? undefined : bitsByList.get(tools);
  if (bits === undefined) {
    bits = bitsOf(tools.flatMap((tool) => (leftOut.includes(tool) ? [] : powersOfTool(tool, layers))));
    if (!isRedefined) bitsByList.set(tools, bits);
  }
  return POWERS_BY_BITS[runsCommands ? bits | COMMANDS : bits]!.slice();
}

function bitsOf(powers: Power[]): number {
  return powers.reduce((bits, power) => bits | (1 << POWERS.indexOf(power)), 0);
}

/** A model reviewer or an allowlist lets a command through with no person asked, as `full` does. */
function runsUnasked({ powers }: Session): "yes" | "perhaps" | "no" {
  const { mode, execMode = "", exec, sandboxed, opaque, allowlisted, bypassAvailable, capped } = powers;
  if (opaque ?? powers.unsure) return "perhaps";
  if (!exec || sandboxed || mode === "read-only" || (!mode && execMode === "deny")) return "no";
  const { modes, execModes } = table.commandsUnasked;
  if (mode ? modes.includes(mode) : execModes.includes(execMode)) return capped ? "perhaps" : "yes";
  return allowlisted || bypassAvailable || (!mode && execMode !== "ask") ? "perhaps" : "no";
}

/**
 * The tools that bear on a session's powers. `passes` says whether the host's tool policy leaves it a tool, once for
 * each way in which that policy can be read. `named` are the names and patterns in its allow lists.
 */
export function toolAccessOf(passes: (tool: string) => boolean[], named: string[], mcpServers: string[]): ToolAccess {
  const unlisted = named.map(fold).filter((name) => !name.startsWith("group:") && !USABLE.some(matcher([name])));
  const others = [...unlisted.filter(isOthers), ...mcpServers.map((server) => `${fold(server)}__*`)];
  return {
    has: table.alwaysBuiltIn.filter((tool) => !passes(tool).includes(false)),
    mayHave: [...new Set([...USABLE, ...others])].filter((tool) => passes(tool).includes(true)),
  };
}

/** Whether a name in an allow list is another plugin's or a server's tool. */
function isOthers(name: string): boolean {
  return name !== "*__*" && !name.startsWith("peers") && !LISTED_TOOLS.some(matcher([name]));
}
