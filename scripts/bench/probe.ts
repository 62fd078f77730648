/** A second plugin, which the gateways on both sides of a benchmark load. It has no hooks, so it adds nothing to a turn. */
import { randomUUID } from "node:crypto";
import type { OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";

export default {
  id: "probe",
  register(api: OpenClawPluginApi): void {
    api.registerGatewayMethod("bench.cpu", ({ respond }) => {
      const { user, system } = process.cpuUsage();
      respond(true, (user + system) / 1000);
    });

    api.registerGatewayMethod("bench.addSessions", async ({ params, respond }) => {
      for (const label of params.labels as string[]) {
        const entry = { sessionId: randomUUID(), updatedAt: Date.now(), label };
        const sessionKey = `agent:main:${randomUUID()}`;
        await api.runtime.agent.session.upsertSessionEntry({ agentId: "main", sessionKey, entry });
      }
      respond(true, {});
    });
  },
};
