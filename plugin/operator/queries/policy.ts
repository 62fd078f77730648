/** The policy as it is written, and a check of a draft. Neither writes anything. */
import { basename } from "node:path";
import { stringify } from "yaml";
import { checkSource } from "../../policy/check.ts";
import { TRUSTED_LIMITS } from "../../policy/document/read.ts";
import { readText } from "../../policy/document/text-file.ts";
import { defineOperation } from "../operation.ts";

const MAX_RULES = 200;

export const policy = defineOperation({
  name: "policy",
  scope: "operator.admin",
  summary: "Give the rules in force, and the text of the gateway layer",

  run({ mail }) {
    const [origin] = mail.policy.originsOf("gateway");
    const file = origin && "file" in origin ? origin.file : undefined;
    const inline = origin && "value" in origin ? stringify(origin.value) : "";
    // `status` says why a file cannot be read, and a draft can then start from nothing.
    const text = file
      ? mail.background.attempt("reading the policy's text", () => readText(file, TRUSTED_LIMITS))
      : inline;
    const rules = mail.policy.rules();
    return {
      name: basename(file ?? "policy.yaml"),
      text: text ?? "",
      rules: rules.slice(0, MAX_RULES),
      total: rules.length,
    };
  },
});

export const check = defineOperation({
  name: "check",
  scope: "operator.admin",
  summary: "Find the errors in a draft of the gateway layer, and run its tests",

  run({ mail }, { text, name = "policy.yaml" }) {
    const origin = { name, text, folder: mail.policy.folderOf("gateway") };
    const { errors, warnings, document } = checkSource(() => ({ origins: [origin] }), "gateway");
    return { errors, warnings, document };
  },
});
