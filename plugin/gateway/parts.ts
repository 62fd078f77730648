/**
 * The service and all that runs with it. The gateway loads the plugin several times, and also for its own commands, but
 * only the copy that starts the service loads this file.
 */
import { startAnnouncing } from "./announce.ts";
import { checkCompatibility } from "./compatibility.ts";
import { followNativeSends } from "./guard/arrivals.ts";
import { followJobResults } from "./guard/job-results.ts";
import { isKnownToBeConfined } from "./guard/every-call.ts";
import { checkHealth } from "./health.ts";
import { startInbox } from "./inbox.ts";
import { startPageEvents } from "./people/page.ts";
import { startPeople } from "./people/people.ts";
import { startRemote } from "./remote.ts";
import { followRuns } from "./runs.ts";
import type { Service } from "./service.ts";
import { followSessionChanges } from "./session-changes.ts";
import { followSubagentReports } from "./subagent-reports.ts";
import { startPruning, startUpkeep } from "./upkeep.ts";

export { Service } from "./service.ts";
export { archiveSides, restoreSides } from "./side-storage.ts";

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
  // Before upkeep, so that nothing is delivered from a gateway that is no longer listed or believed.
  remote: startRemote,
  upkeep: startUpkeep,
  sessions: followSessionChanges,
  audit: startPruning,
  inbox: startInbox,
  cards: startPeople,
  announce: startAnnouncing,
  page: startPageEvents,
};
