/** What the reading tools need, from the real gateway. */
import { newestFirst, type Peer } from "../../mail/sessions/directory.ts";
import type { Records, Task } from "../../tools/records.ts";
import { running, whenRunning } from "../service/current-service.ts";
import type { Service } from "../service/service.ts";
import { mask } from "../sessions/mask.ts";
import { tasksOf } from "../sessions/runtime.ts";
import { describeInbox } from "./inbox.ts";

export const records: Records = {
  transcript: async (session, page) => (await whenRunning()).directory.transcripts.page(session, page),
  mask,
  async tasks(session) {
    const service = await whenRunning();
    return (await tasksOf(service.api.runtime, session)) ?? childrenOf(service, session);
  },
  inbox: () => describeInbox(running()?.inbox),
};

/** Where the gateway keeps no list of tasks, a session's background work is its sub-agents. */
async function childrenOf({ directory, mail }: Service, { id }: Peer): Promise<Task[]> {
  return (await directory.all())
    .filter(({ parent, archived, incognito }) => parent?.id === id && !archived && !incognito)
    .toSorted(newestFirst)
    .map((child) => ({
      id: child.key,
      status: mail.host.busy(child) ? "running" : "ended",
      title: child.name ?? child.key,
    }));
}
