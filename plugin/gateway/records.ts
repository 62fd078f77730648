/** What the reading tools need, from the real gateway. */
import type { Records } from "../tools/records.ts";
import { mask } from "./directory/mask.ts";
import { readTranscript } from "./directory/transcript.ts";
import { describeInbox } from "./inbox.ts";
import { running, whenRunning } from "./running.ts";

export const records: Records = {
  transcript: readTranscript,
  mask,
  async tasks({ key: sessionKey, agent: agentId }) {
    const { api } = await whenRunning();
    const tasks = await api.runtime.tasks.async.runs.bindSession({ sessionKey, agentId }).list();
    // The gateway also keeps a task for each turn that the session itself runs.
    return tasks
      .filter(({ runtime, childSessionKey }) => runtime !== "cli" || childSessionKey !== sessionKey)
      .toSorted((a, b) => b.createdAt - a.createdAt)
      .map(({ id, status, label, title }) => ({ id, status, title: label ?? title }));
  },
  inbox: () => describeInbox(running()?.inbox),
};
