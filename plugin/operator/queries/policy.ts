/** The policy as it is written, and a check of a draft. Neither writes anything. */
import { checkDraft, howToApply, writtenPolicy } from "../gateway-draft.ts";
import { defineOperation } from "../operation.ts";

const MAX_RULES = 200;

export const policy = defineOperation({
  name: "policy",
  scope: "operator.admin",
  summary: "Give the rules in force, and the text of the gateway layer",

  run({ mail }) {
    const rules = mail.policy.rules();
    return { ...writtenPolicy(mail), steps: howToApply(mail), rules: rules.slice(0, MAX_RULES), total: rules.length };
  },
});

export const check = defineOperation({
  name: "check",
  scope: "operator.admin",
  summary: "Find the errors in a draft of the gateway layer, and run its tests",

  run({ mail }, { text, name = "policy.yaml" }) {
    const { errors, warnings, document } = checkDraft(mail, name, text);
    return { errors, warnings, document };
  },
});
