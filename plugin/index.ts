/** Wiring only. If registering threw, the gateway would start without the plugin, and so without its guard. */
import { registerChat } from "./gateway/fronts/chat.ts";
import { registerCli } from "./gateway/fronts/cli.ts";
import { registerRpc } from "./gateway/fronts/rpc.ts";
import { checkHealth } from "./gateway/health.ts";
import { registerInboxVariables, startInbox } from "./gateway/inbox.ts";
import { followNativeSends, registerSpawns } from "./gateway/guard/arrivals.ts";
import { registerGuard } from "./gateway/guard/guard.ts";
import { registerReplyCap } from "./gateway/guard/receiver.ts";
import { startRemote } from "./gateway/remote.ts";
import { startPageEvents } from "./gateway/people/page.ts";
import { startPeople } from "./gateway/people/people.ts";
import { registerRunHooks, followRuns } from "./gateway/runs.ts";
import { registerService, type Part } from "./gateway/service.ts";
import { followSessionChanges } from "./gateway/session-changes.ts";
import { registerTools } from "./gateway/tools.ts";
import { registerTurnStart } from "./gateway/turn-start.ts";
import { startPruning, startUpkeep } from "./gateway/upkeep.ts";

type Api = Parameters<typeof registerService>[0];

const PARTS: Record<string, Part> = {
  health: checkHealth,
  runs: followRuns,
  guard: followNativeSends,
  // Before upkeep, so that nothing is delivered from a gateway that is no longer listed or believed.
  remote: startRemote,
  upkeep: startUpkeep,
  sessions: followSessionChanges,
  audit: startPruning,
  inbox: startInbox,
  cards: startPeople,
  page: startPageEvents,
};

const REGISTRATIONS: ((api: Api) => void)[] = [
  (api) => registerService(api, PARTS),
  registerTools,
  registerTurnStart,
  registerInboxVariables,
  registerRunHooks,
  registerSpawns,
  registerReplyCap,
  registerGuard,
  registerRpc,
  registerChat,
  registerCli,
];

export default {
  id: "peers",
  name: "Peers",
  register(api: Api): void {
    for (const register of REGISTRATIONS) {
      try {
        register(api);
      } catch (error) {
        api.logger.error(`peers: a part of the plugin did not load: ${String(error)}`);
      }
    }
  },
};
