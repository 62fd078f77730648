/** Surveys a gateway from its config: each agent's class, whom it can reach, and the routes that no person stands in. */
import { checkSource } from "../../policy/check.ts";
import type { Diagnostic } from "../../policy/document/diagnostic.ts";
import { fold } from "../../policy/pattern.ts";
import type { Decision } from "../../policy/policy.ts";
import type { PermissionClass } from "../../policy/session.ts";
import { policyOf, sourcesOf } from "../given-policy.ts";
import { readConfig, type GatewayConfig } from "./config.ts";
import { Hops, isOpen, type Hop } from "./hops.ts";
import { Pairs } from "./pairs.ts";
import { RouteFinder } from "./routes.ts";
import { standInsOf, type StandIn } from "./stand-ins.ts";

const NOTES = [
  "Classes come from the config. A session's own mode, exec approvals, /peers inbound and always-allow are not seen.",
  "Project files are left out, since agents can write them, and so is reading another session's transcript.",
];

const UNREAD_ANSWERS =
  "A held question is no route. But once a person approves it, a rule can let its answer through unread.";

const LATER_MARKS =
  "Each session has only the marks of its kind. Those that it gets from tools, files and other sessions are not followed.";

export interface SurveyOptions {
  config: string;
  managed?: string;
  policy?: string;
}

export interface Sender {
  name: string;
  class: PermissionClass;
  why: string;
  /** Whom its text reaches with no person between, and whom only if a person approves. */
  delivered: string[];
  held: string[];
  /** Those of `delivered` that its text reaches only as the answer to their question. */
  answersOnly: string[];
}

export interface Survey {
  senders: Sender[];
  /** One shortest route for each sender that is not bypassing and has one. */
  routes: { from: string; to: string; how: Hop["how"]; answer?: true; grounds: string }[][];
  errors: Diagnostic[];
  notes: string[];
}

export function survey(options: SurveyOptions): Survey {
  const { config, hidden } = readConfig(options.config);
  const sources = sourcesOf(options, config);
  const layers = [checkSource(sources.managed, "managed"), checkSource(sources.gateway, "gateway")];
  const errors = [...layers.flatMap((layer) => layer.errors), ...turnedOff(options.config, config)];
  if (errors.length > 0) return { senders: [], routes: [], errors: [...hidden, ...errors], notes: [] };

  const policy = policyOf(options, config);
  const rules = layers.flatMap(({ document }) => document?.rules ?? []);
  const standIns = standInsOf(config, policy, rules);
  const hops = new Hops(config, policy);
  const pairs = new Pairs(standIns, rules);
  const finder = new RouteFinder(hops, pairs, rules);
  const byName = Map.groupBy(standIns, ({ name }) => name);
  const groups = [...byName.values()];
  const routes = groups
    .filter((group) => group.some(({ party }) => party.class !== "bypassing" || party.doubted))
    .map((group) => finder.shortestFrom(group))
    .filter((steps) => steps !== undefined)
    .map((steps) =>
      steps.map(({ from, to, how, answer, decision }) => ({
        from: from.name,
        to: to.name,
        how,
        answer,
        grounds: groundsOf(decision),
      })),
    );
  const senders = groups.map((group) => senderOf(group, [...byName.keys()], pairs, hops));
  const acceptsAnswers = rules.some(({ answer, inbound }) => answer && inbound === "accept");
  const notes = [
    ...NOTES,
    ...(acceptsAnswers ? [UNREAD_ANSWERS] : []),
    ...(policy.selectsMarks() ? [LATER_MARKS] : []),
  ];
  return { senders, routes, errors: hidden, notes };
}

function senderOf(group: StandIn[], names: string[], pairs: Pairs, hops: Hops): Sender {
  const { name, party, why } = group[0]!;
  const [open, answers, held] = [new Set<string>(), new Set<string>(), new Set<string>()];
  for (const from of group) {
    for (const targets of [from.general ? [] : pairs.families.keys(), ...pairs.partnersOf(from)]) {
      for (const to of targets) {
        const hop = to.name === name || open.has(to.name) ? undefined : hops.between(from, to);
        if (hop) (!isOpen(hop) ? held : hop.answer ? answers : open).add(to.name);
      }
    }
  }
  const delivered = open.union(answers);
  const inOrder = (some: Set<string>): string[] => names.filter((other) => some.has(other));
  return {
    name,
    class: party.class,
    why,
    delivered: inOrder(delivered),
    held: inOrder(held.difference(delivered)),
    answersOnly: inOrder(answers.difference(open)),
  };
}

function groundsOf({ reason, layer, rule }: Decision): string {
  if (reason === "rule") return `the rule ${rule} in the ${layer} layer`;
  if (reason === "setting") return `crossSessionInbound in the ${layer} layer`;
  if (reason === "awaited") return "an awaited reply passes the class table";
  return reason === "family" ? "a sub-agent's report always passes" : "the class table";
}

function turnedOff(file: string, { plugins }: GatewayConfig): Diagnostic[] {
  const { enabled, entries, allow = [], deny = [] } = plugins ?? {};
  const barred = deny.map(fold).includes("peers") || (allow.length > 0 && !allow.map(fold).includes("peers"));
  const off = barred || enabled === false || entries?.peers?.enabled === false;
  return off ? [{ file, path: "plugins", message: "the peers plugin is turned off, so no policy applies" }] : [];
}
