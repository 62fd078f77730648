/** Recognises files that people mistake for a policy. */
import { basename } from "node:path";
import type { Diagnostic } from "../policy/document/diagnostic.ts";
import { readDocument } from "../policy/document/read.ts";
import { Schema } from "../policy/document/schema.ts";
import { toolsNamed } from "../policy/tool-names.ts";

type Mapping = Record<string, unknown>;

const MAPPING = new Schema<Mapping>({ type: "object" });
const SHARED_WITH_CLAUDE_CODE = ["crossSessionInbound", "dialogExpiry", "isolatePeerMachines"];

export function isGatewayConfig(file: string): boolean {
  const { value = {} } = readDocument(file, MAPPING);
  return (
    hasAny(value, ["plugins", "gateway", "channels", "models"]) || hasAny(value.agents, ["entries", "list", "defaults"])
  );
}

/** For a file that is not a valid policy: one error that says what it is instead, if that can be told. */
export function whatElse(file: string): Diagnostic | undefined {
  if (isGatewayConfig(file))
    return { file, message: "this is a gateway's config, not a policy; openclaw-peers paths checks the policy in it" };
  const { value = {} } = readDocument(file, MAPPING);
  const isClaudeCodes =
    /^(managed-)?settings(\.local)?\.json$/i.test(basename(file)) ||
    /claude-code/.test(String(value.$schema)) ||
    hasAny(value, ["hooks", "statusLine", "enabledPlugins", "apiKeyHelper"]) ||
    hasAny(value.permissions, ["defaultMode", "additionalDirectories"]);
  if (!isClaudeCodes || hasAny(value, ["rules", "reach", "extends"])) return undefined;

  const denied = [(value.permissions as Mapping | undefined)?.deny].flat().filter((name) => typeof name === "string");
  const tools = denied.filter((name) => toolsNamed([name]).length > 0);
  const present = [
    ...SHARED_WITH_CLAUDE_CODE.filter((key) => key in value),
    ...(tools.length > 0 ? [`${tools.join(" and ")} in permissions.deny`] : []),
  ];
  const shared = `Only ${SHARED_WITH_CLAUDE_CODE.join(", ")}, and SendMessage and ListAgents in permissions.deny carry over`;
  const advice =
    present.length > 0 ? `Copy these to a policy file: ${present.join(", ")}` : "This file sets none of them";
  return { file, message: `this looks like Claude Code's settings, not a policy. ${shared}. ${advice}` };
}

function hasAny(value: unknown, keys: string[]): boolean {
  return typeof value === "object" && value !== null && keys.some((key) => key in value);
}
