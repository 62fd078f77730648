/** What `status` says of the gateway around the plugin: delivery, hooks, and the settings that get in its way. */
import type { OpenClawConfig } from "openclaw/plugin-sdk/config-contracts";
import type { Peer } from "../../mail/sessions/directory.ts";
import { nameOf } from "../../mail/sessions/names.ts";
import type { Finding } from "../../operator/finding.ts";
import { oneLine } from "../../operator/layout.ts";
import { listedSessions } from "../../operator/lookup.ts";
import type { Tools } from "../../policy/config/config.ts";
import { groupByLimit } from "../../policy/config/runtime-limits.ts";
import { allows, listsOf, names, sandboxList } from "../../policy/config/tools.ts";
import { usesPipe } from "../../socket/place.ts";
import { promptKeysTurnedOff } from "../sdk/hook-permissions.ts";
import { sdk } from "../sdk/sdk.ts";
import type { Service } from "../service/service.ts";
import { GatewayPeer } from "../sessions/peer.ts";
import { checkExposure } from "./exposure.ts";

const NAMES_SHOWN = 3;

const AUTH_FIXES: Record<string, string> = {
  token: "Keep the token in gateway.auth.token or OPENCLAW_GATEWAY_TOKEN, where the plugin can read it.",
  password: "Keep the password in gateway.auth.password or OPENCLAW_GATEWAY_PASSWORD, where the plugin can read it.",
  "trusted-proxy": "Set gateway.auth.password, with which local clients get past trusted-proxy auth.",
};

export function checkHealth(service: Service): void {
  const checks = [
    checkDelivery,
    checkHooks,
    checkPatchHook,
    checkCaps,
    checkCodeMode,
    checkSandboxes,
    checkRuntimes,
    checkSides,
    checkBrakes,
  ];
  const config = (): OpenClawConfig => service.directory.config();
  service.checks.push(...checks.map((check) => () => check(service, config())), () => checkStrangers(service));
}

function checkDelivery({ connection }: Service, { gateway }: OpenClawConfig): Finding[] {
  const part = "delivery";
  if (!connection.problem) return [{ part, level: "ok", text: "connected to this gateway" }];
  const { mode } = sdk.resolveGatewayAuth({ authConfig: gateway?.auth, tailscaleMode: gateway?.tailscale?.mode });
  const text = `messages wait, because the plugin cannot connect to its own gateway: ${connection.problem}`;
  return [
    { part, level: "error", text, fix: `${AUTH_FIXES[mode] ?? ""} The gateway must listen on 127.0.0.1.`.trim() },
  ];
}

function checkSides({ mail }: Service): Finding[] {
  return (mail.background.attempt("counting side sessions", () => mail.confine.sides.limitsReached()) ?? []).map(
    (limit) => ({
      part: "side sessions",
      level: "warning",
      text: `mail that needs a new side session is held, because ${oneLine(limit)}`,
      fix: "Delete some of the sessions whose keys contain peers-side. Each also ends a day after its last message.",
    }),
  );
}

function checkBrakes({ mail }: Service): Finding[] {
  const brake = mail.background.attempt("looking for a pause", () => mail.tasks.brakes.on());
  if (!brake) return [];
  const why =
    brake === "pause"
      ? `${oneLine(mail.tasks.brakes.pause()!.by)} has paused it`
      : "today's tokens are used up (maxDailyTokens)";
  return [
    {
      part: "tasks",
      level: "warning",
      text: `mail is stored and waits, because ${why}`,
      fix: "Run openclaw peers resume.",
    },
  ];
}

/** Hooks go by the config that the plugin was loaded with, and a busy gateway puts off loading it again. */
function checkHooks({ api }: Service): Finding[] {
  const hooks = api.config.plugins?.entries?.[api.id]?.hooks;
  const missing = (key: string, loss: string): Finding[] => {
    const fix = `Run openclaw peers setup, or set plugins.entries.peers.hooks.${key} to true. If it is, restart the gateway.`;
    return [{ part: "hooks", level: "error", text: `hooks.${key} is off, so ${loss}`, fix }];
  };
  const promptLoss = "senders hear no news of their messages, and a turn without exec keeps its session's class";
  if (!hooks?.allowConversationAccess) {
    return missing("allowConversationAccess", `turns are not checked at the receiver, ${promptLoss}`);
  }
  const [promptKey] = promptKeysTurnedOff(hooks);
  if (promptKey) return missing(promptKey, promptLoss);
  return [{ part: "hooks", level: "ok", text: "the run hooks are allowed" }];
}

function checkPatchHook(_service: Service, { hooks }: OpenClawConfig): Finding[] {
  if (hooks?.internal?.enabled !== false) return [];
  const text =
    "hooks.internal.enabled is false, so the plugin can miss a change of a session's mode that is brief, or that comes as a call is judged";
  return [{ part: "hooks", level: "warning", text, fix: "Remove hooks.internal.enabled." }];
}

function checkCaps({ directory }: Service): Finding[] {
  const { visibility = "all", agentToAgent } = directory.hostSettings();
  const cap = (text: string, fix: string): Finding => ({ part: "gateway", level: "warning", text, fix });
  const findings: Finding[] = [];
  if (visibility !== "all") {
    const text = `tools.sessions.visibility is ${visibility}, which caps every reach and visibility in the policy`;
    findings.push(cap(text, "If sessions should reach further, remove it and set visibility in the policy instead."));
  }
  if (agentToAgent === false) {
    const text = "tools.agentToAgent is off, so no message crosses between agents, whatever the policy says";
    findings.push(cap(text, "If some should, set tools.agentToAgent.enabled to true."));
  } else if (agentToAgent !== true && !agentToAgent.includes("*")) {
    const text = `tools.agentToAgent lets messages cross only between these agents: ${agentToAgent.join(", ")}`;
    findings.push(cap(text, "If others should take part, add them to tools.agentToAgent.allow."));
  }
  return findings;
}

function checkStrangers({ mail, directory, inbox }: Service): Promise<Finding[]> {
  const openSocket = inbox?.path !== undefined && !usesPipe;
  return checkExposure({ mail, config: directory.config(), host: directory.hostSettings(), openSocket });
}

async function checkCodeMode(service: Service): Promise<Finding[]> {
  const gainsCommands = (session: Peer): boolean =>
    session.powers.scriptsOnHost === true && !service.mail.policy.powersOf(session).sends.includes("commands");
  return warnOf((await localSessions(service)).filter(gainsCommands), {
    part: "code mode",
    text: "Code Mode's node executor is no security boundary, so mail to these sessions is judged as if they ran commands",
    fix: 'Set tools.codeMode to { enabled: "auto", executor: "quickjs" }, or to false.',
  });
}

async function checkSandboxes(service: Service, config: OpenClawConfig): Promise<Finding[]> {
  const gives = (lists: Tools[], tool: string): boolean => allows(lists, tool) || names(lists, "peers_send");
  const hidden = (session: Peer): boolean =>
    session instanceof GatewayPeer &&
    session.powers.sandboxed &&
    !session.role &&
    gives(listsOf(session.configured), "sessions_send") &&
    !gives([sandboxList(config, session.agent)], "peers_send");
  return warnOf((await localSessions(service)).filter(hidden), {
    part: "sandbox",
    text: "a sandbox hides the peers tools from these sessions",
    fix: 'If they should have them, add "peers_*" to tools.sandbox.tools.alsoAllow.',
  });
}

async function checkRuntimes(service: Service): Promise<Finding[]> {
  const sessions = (await localSessions(service)).filter(({ side }) => !side);
  return groupByLimit(sessions, (session) => service.directory.configuredOf(session)).flatMap(
    ({ text, fix, limited }) => warnOf(limited, { part: "runtime", text: `${text}, in these sessions`, fix }),
  );
}

async function localSessions({ mail }: Service): Promise<Peer[]> {
  return (await listedSessions(mail)).filter(({ gateway }) => !gateway);
}

/** One warning for all these sessions, or none if there are none. */
function warnOf(sessions: Peer[], { part, text, fix }: Omit<Finding, "level">): Finding[] {
  if (sessions.length === 0) return [];
  const shown = sessions.slice(0, NAMES_SHOWN).map((session) => oneLine(nameOf(session)));
  const more = sessions.length > NAMES_SHOWN ? ` and ${sessions.length - NAMES_SHOWN} more` : "";
  return [{ part, level: "warning", text: `${text}: ${shown.join(", ")}${more}`, fix }];
}
