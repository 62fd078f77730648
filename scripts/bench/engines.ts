/** The same rules in three engines. Each says whether a message is accepted: some rule accepts it, and none refuses. */
import assert from "node:assert/strict";
import { preparsePolicySet, statefulIsAuthorized } from "@cedar-policy/cedar-wasm/nodejs";
import { newEnforcer, newModelFromString } from "casbin";
import { senderOf } from "../../plugin/mail/send/drafts.ts";
import { addressOf } from "../../plugin/mail/sessions/names.ts";
import { Simulation } from "../../plugin/simulator/simulation.ts";
import { throwawayFolder } from "../../test/harness/throwaway.ts";
import type { Session } from "../../plugin/policy/session.ts";

/** Between two agents. A name that ends in `*` stands for all that start so. */
export interface Rule {
  from: string;
  to: string;
  inbound: "accept" | "refuse";
}

export type Engine = (from: Session, to: Session) => boolean;

/** All that a send decides: marks and grants from the store, classes, layers, and the inputs that the log keeps. */
export function plugin(rules: Rule[]): Engine {
  const document = {
    crossSessionInbound: "refuse",
    rules: rules.map(({ from, to, inbound }, n) => ({
      id: `r${n}`,
      from: { agent: from },
      to: { agent: to },
      inbound,
    })),
  };
  const { mail } = new Simulation({ policy: { gateway: () => document }, scratch: throwawayFolder() });
  const taskFacts = { by: "owner" as const, marks: [] };
  return (from, to) => {
    const message = { from: addressOf(from), sender: senderOf(mail, from, from), via: [], chars: 1, taskFacts };
    return mail.judge.message(message, to, from).status === "queued";
  };
}

const CASBIN_MODEL = `
[request_definition]
r = sub, obj
[policy_definition]
p = sub, obj, eft
[policy_effect]
e = some(where (p.eft == allow)) && !some(where (p.eft == deny))
[matchers]
m = keyMatch(r.sub, p.sub) && keyMatch(r.obj, p.obj)`;

export async function casbin(rules: Rule[]): Promise<Engine> {
  const enforcer = await newEnforcer(newModelFromString(CASBIN_MODEL));
  enforcer.enableLog(false);
  await enforcer.addPolicies(rules.map(({ from, to, inbound }) => [from, to, inbound === "accept" ? "allow" : "deny"]));
  return (from, to) => enforcer.enforceSync(from.agent, to.agent);
}

/** Exact names go in a policy's scope, and no entities are passed, which is the least work for Cedar. */
export function cedar(rules: Rule[]): Engine {
  const preparsedPolicySetId = `${rules.length} rules`;
  const parsed = preparsePolicySet(preparsedPolicySetId, { staticPolicies: rules.map(cedarPolicy).join("\n") });
  assert.equal(parsed.type, "success");
  return (from, to) => {
    const answer = statefulIsAuthorized({
      principal: { type: "Agent", id: from.agent },
      action: { type: "Action", id: "send" },
      resource: { type: "Agent", id: to.agent },
      context: { principal: from.agent, resource: to.agent },
      entities: [],
      preparsedPolicySetId,
    });
    return answer.type === "success" && answer.response.decision === "allow";
  };
}

function cedarPolicy({ from, to, inbound }: Rule): string {
  const scope = (role: string, name: string) => (name.endsWith("*") ? role : `${role} == Agent::"${name}"`);
  const condition = (role: string, name: string) =>
    name.endsWith("*") ? ` when { context.${role} like "${name}" }` : "";
  const head = `${inbound === "accept" ? "permit" : "forbid"}(${scope("principal", from)}, action, ${scope("resource", to)})`;
  return `${head}${condition("principal", from)}${condition("resource", to)};`;
}
