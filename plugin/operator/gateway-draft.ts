/** The gateway layer as a person would edit it, and how an edited one is put in force. */
import { basename, join } from "node:path";
import { stringify } from "yaml";
import { checkSource } from "../policy/check.ts";
import { TRUSTED_LIMITS } from "../policy/document/read.ts";
import { readText } from "../policy/document/text-file.ts";
import { DEFAULT_POLICY, POLICY_IN_CONFIG } from "../policy/sources.ts";
import type { OperationContext } from "./operation.ts";

type Mail = OperationContext["mail"];

const NEW_FILE = "peers-policy.yaml";

export interface Step {
  text: string;
  /** To run on the gateway's machine. */
  command?: string;
}

/** `place` says where it is written. */
export function writtenPolicy(mail: Mail): { name: string; text: string; place: string } {
  const [origin] = mail.policy.originsOf("gateway");
  if (origin && "file" in origin) {
    // `status` says why a file cannot be read, and a draft can then start from nothing.
    const text = mail.background.attempt("reading the policy's text", () => readText(origin.file, TRUSTED_LIMITS));
    return { name: basename(origin.file), text: text ?? "", place: `The policy is the file ${origin.file}.` };
  }
  const place =
    !origin || origin.name === DEFAULT_POLICY.name
      ? `The gateway's config has no policy${origin ? ", so preset:recommended is in force" : ""}.`
      : `The policy is written in the gateway's config, under ${POLICY_IN_CONFIG}.`;
  return { name: NEW_FILE, text: origin && "value" in origin ? stringify(origin.value) : "", place };
}

export function howToApply(mail: Mail): Step[] {
  const [origin] = mail.policy.originsOf("gateway");
  if (origin && "file" in origin)
    return [
      { text: `To put a draft in force, save it as ${origin.file} on the gateway's machine. It applies at once.` },
    ];
  const isInConfig = origin?.name === POLICY_IN_CONFIG;
  return [
    {
      text: `To put a draft in force, save it as ${isInConfig ? join(origin.folder, NEW_FILE) : `${NEW_FILE} beside the gateway's config file`}.`,
    },
    { text: "Then point the config to that file:", command: `openclaw config set ${POLICY_IN_CONFIG} ${NEW_FILE}` },
  ];
}

export function checkDraft(mail: Mail, name: string, text: string): ReturnType<typeof checkSource> {
  return checkSource(() => ({ origins: [{ name, text, folder: mail.policy.folderOf("gateway") }] }), "gateway");
}
