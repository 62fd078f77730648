/** Keeps a session that is not `bypassing` from gaining power through files, or through the tools that change the gateway. */
import { join } from "node:path";
import table from "../../../policies/files.json" with { type: "json" };
import type { Peer } from "../../mail/sessions/directory.ts";
import { addressOf } from "../../mail/sessions/names.ts";
import { messageOf } from "../../policy/document/diagnostic.ts";
import { objectionTo, type Folders } from "../../policy/file-rule.ts";
import { fold } from "../../policy/pattern.ts";
import { realPathOf } from "../../policy/real-path.ts";
import { isUntrusted } from "../../policy/session.ts";
import { sdk } from "../sdk/sdk.ts";
import { block, type Call, type CallResult, type GuardService, type ToolEvent } from "./call.ts";
import { askAndWait, ownRequestOf } from "./held-call.ts";
import type { NamedFile } from "./paths.ts";

/** A job is judged as a handover instead. */
export function changesGateway({ mail }: GuardService, { toolName }: ToolEvent): boolean {
  return toolName !== "automations" && mail.policy.powersOfTool(fold(toolName)).includes("admin");
}

/** Why a person must be asked about this call, if so. */
export async function objectionToCall(
  service: GuardService,
  caller: Peer,
  event: ToolEvent,
  files: NamedFile[],
): Promise<string | undefined> {
  const { mail } = service;
  const isAdmin = changesGateway(service, event);
  if (files.length === 0 && !isAdmin) return undefined;
  if (!mail.confine.binds(caller) && mail.policy.classOf(caller).sends === "bypassing") return undefined;
  const isMarked = isUntrusted(mail.marks.namesOf(caller));
  if (isAdmin) {
    // The guard has asked already about an owner tool in a turn that has read another session's message.
    const run = mail.provenance.current(caller.id);
    const isAsked = run !== undefined && mail.provenance.hasPeerInput(run);
    return isMarked && !isAsked
      ? "the session has read untrusted text, and this tool can change the gateway"
      : undefined;
  }
  const folders = await foldersFor(service, caller, isMarked && files.some(({ access }) => access === "writes"));
  return files.map((file) => objectionTo(file, folders, isMarked)).find(Boolean);
}

/** Puts the call to a person, unless they have approved it. */
export async function askAbout(call: Call, detail: string): Promise<CallResult> {
  const { mail } = call.service;
  const ruling = { status: "held", reason: "rule", detail } as const;
  const request = { ...ownRequestOf(call), to: addressOf(call.caller), ruling };
  try {
    return mail.holds.calls.useApproval(request) ? undefined : await askAndWait(mail, request, call);
  } catch (error) {
    const next = `Nothing was done, because ${detail}, and a person could not be asked: ${messageOf(error)}.`;
    return block({ status: "refused", reason: "store-error", next });
  }
}

/** Only a write needs to know whose prompts a folder feeds, which takes a look at every session. */
async function foldersFor({ mail, directory }: GuardService, caller: Peer, withPrompts: boolean): Promise<Folders> {
  const real = (paths: string[]): string[] => [...new Set(paths)].map(realPathOf);
  const foldersOf = (session: Peer): string[] =>
    directory.foldersOf(session).flatMap(({ workspace, cwd }) => [workspace, cwd, session.root ?? workspace]);
  const promptsOf = (session: Peer): string[] => [...foldersOf(session), ...(session.promptFolders ?? [])];
  const agents = sdk.listAgentIds(directory.config());
  const others = agents.filter((agent) => agent !== caller.agent).flatMap((agent) => directory.workspacesOf(agent));
  const sessions = withPrompts ? (await directory.indexed()).filter(({ archived }) => !archived) : [];
  // A sub-agent takes the folder that its parent gives it, and a side session runs nothing unasked.
  const lasting = sessions.filter((session) => !session.role && !session.side);
  const bypassing = lasting.filter((session) => mail.policy.classOf(session).receives === "bypassing");
  const workshop = directory.foldersOf(caller).map(({ agentDir }) => join(agentDir, table.workshop));
  // The gateway can load plugins from a workspace.
  const plugins = agents
    .flatMap((agent) => directory.workspacesOf(agent))
    .map((one) => join(one, table.workspacePlugins));
  return {
    own: real([...foldersOf(caller), ...workshop]),
    others: real(others),
    gateway: real([...directory.gatewayFiles(), ...plugins, ...mail.policy.trustedPaths()]),
    promptsOfOthers: real(lasting.filter(({ agent }) => agent !== caller.agent).flatMap(promptsOf)),
    promptsOfBypassing: real(bypassing.filter(({ id }) => id !== caller.id).flatMap(promptsOf)),
  };
}
