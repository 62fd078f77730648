/** Wiring only. If registering threw, the gateway would start without the plugin, and so without its guard. */
import { registerChat } from "./gateway/commands/chat.ts";
import { registerCli } from "./gateway/commands/cli.ts";
import { registerRpc } from "./gateway/commands/rpc.ts";
import { registerSpawns } from "./gateway/guard/arrivals.ts";
import { registerCallResults } from "./gateway/guard/call-results.ts";
import { registerEveryCall } from "./gateway/guard/every-call.ts";
import { registerGuard, registerGuardCheck } from "./gateway/guard/register.ts";
import { registerNoteFilter } from "./gateway/guard/side-notes.ts";
import { registerInboxVariables } from "./gateway/hooks/inbox.ts";
import { registerSessionPatches } from "./gateway/hooks/session-changes.ts";
import { registerStopCommand } from "./gateway/hooks/stop-command.ts";
import { registerTools } from "./gateway/hooks/tools.ts";
import { registerTurnStart } from "./gateway/hooks/turn-start.ts";
import { reportGaps, type Gap } from "./gateway/sdk/gaps.ts";
import { registerMailInToolResults, registerRunHooks } from "./gateway/service/run-hooks.ts";
import { registerSubagentReports } from "./gateway/service/subagent-reports.ts";
import { registerFinalStop, registerService } from "./gateway/startup/register-service.ts";

type Api = Parameters<typeof registerService>[0];

/** Each part, by the member of the plugin API that it rests on. With `closes`, the guard cannot do without it. */
const REGISTRATIONS: { uses: string; register: (api: Api) => void; closes?: true }[] = [
  { uses: "registerService", register: registerService, closes: true },
  { uses: "registerTrustedToolPolicy", register: registerGuard, closes: true },
  { uses: "registerTrustedToolPolicy", register: registerEveryCall, closes: true },
  { uses: "on", register: registerGuardCheck, closes: true },
  { uses: "on", register: registerTurnStart, closes: true },
  { uses: "on", register: registerRunHooks, closes: true },
  { uses: "on", register: registerSpawns, closes: true },
  { uses: "on", register: registerFinalStop },
  { uses: "on", register: registerSubagentReports },
  { uses: "on", register: registerCallResults },
  { uses: "on", register: registerStopCommand },
  { uses: "on", register: registerInboxVariables },
  { uses: "registerHook", register: registerSessionPatches },
  { uses: "registerHook", register: registerNoteFilter },
  { uses: "registerAgentToolResultMiddleware", register: registerMailInToolResults },
  { uses: "registerTool", register: registerTools },
  { uses: "registerGatewayMethod", register: registerRpc },
  { uses: "registerCommand", register: registerChat },
  { uses: "registerCli", register: registerCli },
];

export default {
  id: "peers",
  name: "Peers",
  register(api: Api): void {
    const gaps: Gap[] = [];
    for (const { uses, register, closes = false } of REGISTRATIONS) {
      try {
        register(api);
      } catch (error) {
        gaps.push({ text: `a part of the plugin did not load, because api.${uses} failed: ${String(error)}`, closes });
      }
    }
    reportGaps(`registration ${api.registrationMode}`, gaps);
    for (const { text } of gaps) api.logger.error(`peers: ${text}`);
  },
};
