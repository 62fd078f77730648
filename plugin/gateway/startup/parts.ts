/**
 * The service and all that runs with it. The gateway loads the plugin several times, and also for its own commands, but
 * only the copy that starts the service loads this file.
 */
import { checkCompatibility } from "../doctor/compatibility.ts";
import { checkHealth } from "../doctor/health.ts";
import { followNativeSends } from "../guard/arrivals.ts";
import { isKnownToBeConfined } from "../guard/every-call.ts";
import { followJobResults } from "../guard/job-results.ts";
import { followReports } from "../guard/reports.ts";
import { startInbox } from "../hooks/inbox.ts";
import { followSessionChanges } from "../hooks/session-changes.ts";
import { startNotifying } from "../notify/start.ts";
import { followRuns } from "../service/run-hooks.ts";
import type { Service } from "../service/service.ts";
import { followSubagentReports } from "../service/subagent-reports.ts";
import { startRemote } from "./remote.ts";
import { startPruning, startUpkeep } from "./upkeep.ts";

export { Service } from "../service/service.ts";
export { archiveSides, restoreSides } from "../sessions/side-storage.ts";

/** Something that runs while the service does. One that fails to start leaves the others running. */
type Part = (service: Service) => void | Promise<void>;

export const PARTS: Record<string, Part> = {
  compatibility: checkCompatibility,
  hooks: ({ hookCheck }) => hookCheck.start(isKnownToBeConfined),
  health: checkHealth,
  subagents: followSubagentReports,
  runs: followRuns,
  guard: followNativeSends,
  jobs: followJobResults,
  reports: followReports,
  // Before upkeep, so that nothing is delivered from a gateway that is no longer listed or believed.
  remote: startRemote,
  upkeep: startUpkeep,
  sessions: followSessionChanges,
  audit: startPruning,
  inbox: startInbox,
  cards: startNotifying,
};
