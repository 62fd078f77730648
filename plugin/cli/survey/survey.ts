/** Surveys a gateway from its config: each agent's class, whom it can reach, and the routes that need no approval. */
import type { PolicyDocument } from "../../../schemas/policy.generated.d.ts";
import { checkSource } from "../../policy/check.ts";
import type { Diagnostic } from "../../policy/document/diagnostic.ts";
import type { Edit } from "../../policy/remedy/edit.ts";
import { policyOf } from "../given-policy.ts";
import { readConfig } from "./config.ts";
import { Graph, type AgentPath, type Sender } from "./graph.ts";
import { assumptionsOf, turnedOff } from "./plugin-state.ts";

const NOTES = [
  "Classes come from the config. A session's own mode, exec approvals, /peers inbound and always-allow are not seen.",
  "Project files are left out, since agents can write them, and so is reading another session's transcript.",
];

const LATER_TASKS =
  "Text that is confined in place does not count as a route. But its receiver keeps it, and may act on it in a later task.";

const UNREAD_ANSWERS =
  "A held question does not count as a route. But once a person approves the question, a rule can let its answer through unread.";

export interface SurveyOptions {
  config: string;
  managed?: string;
  policy?: string;
}

export interface Survey {
  /** There is no error, and no route that counts. */
  ok: boolean;
  senders: Sender[];
  /** One shortest route for each sender that can borrow another agent's commands. */
  routes: AgentPath[];
  /**
   * The routes for a stranger's text, from each remaining sender. They fail the survey only if a rule selects a mark.
   */
  untrustedRoutes: AgentPath[];
  /** For each of `routes` and then of `untrustedRoutes`, the edits that close it. */
  remedies: Edit[][];
  errors: Diagnostic[];
  notes: string[];
}

export function survey(options: SurveyOptions): Survey {
  const { graph, errors, notes } = readGraph(options);
  if (!graph) return { ok: false, senders: [], routes: [], untrustedRoutes: [], remedies: [], errors, notes };
  const routes = graph.names.flatMap((name) => [...graph.routesFrom(name).take(1)]);
  const listed = new Set(routes.map(([first]) => first!.from));
  const untrustedRoutes = graph.names.flatMap((name) =>
    listed.has(name) ? [] : [...graph.untrustedRoutesFrom(name).take(1)],
  );
  const ok = errors.length + routes.length + (graph.marks.stopsBypassing ? untrustedRoutes.length : 0) === 0;
  const senders = graph.names.map((name) => graph.sender(name));
  const remedies = [...routes, ...untrustedRoutes].map((route) => graph.closing(route));
  return { ok, senders, routes, untrustedRoutes, remedies, errors, notes };
}

/** There is no graph if a layer is invalid. */
export function readGraph(options: SurveyOptions): { graph?: Graph; errors: Diagnostic[]; notes: string[] } {
  const { config, hidden } = readConfig(options.config);
  const policy = policyOf(options, config);
  const layers = (["managed", "gateway"] as const).map((name) =>
    checkSource(() => ({ origins: policy.originsOf(name) }), name),
  );
  const invalid = layers.flatMap((layer) => layer.errors);
  const errors = [...hidden, ...invalid, ...turnedOff(options.config, config)];
  if (invalid.length > 0) return { errors, notes: [] };

  const documents = layers.flatMap(({ document }) => (document ? withEnforcedRules(document) : []));
  const rules = documents.flatMap((document) => document.rules ?? []);
  const confines = rules.some(({ inbound }) => inbound === "confine");
  const acceptsAnswers = rules.some(({ answer, inbound }) => answer && inbound === "accept");
  const notes = [
    ...assumptionsOf(config, confines),
    ...NOTES,
    ...(confines ? [LATER_TASKS] : []),
    ...(acceptsAnswers ? [UNREAD_ANSWERS] : []),
  ];
  return { graph: new Graph(config, policy, documents), errors, notes };
}

function withEnforcedRules(document: PolicyDocument): PolicyDocument {
  const rules = document.rules?.filter((rule) => ![document, rule].some((one) => one.enforcement === "observe"));
  return { ...document, rules };
}
