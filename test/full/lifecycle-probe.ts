/** A plugin that slows its gateway down: it holds up the services that start after it, or a session's next turn. */
import { existsSync, writeFileSync } from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

async function whileThereIs(name) {
  while (existsSync(path.join(process.env.HOME, name))) await sleep(50);
}

export default {
  id: "probe",
  register(api) {
    api.registerService({ id: "probe", start: () => whileThereIs("hold-services") });
    api.on("reply_dispatch", () => writeFileSync(path.join(process.env.HOME, "turn-began"), ""));
    // The gateway accepts a turn only after it has written to the session, and its writes wait for each other.
    api.registerGatewayMethod("probe.holdWrites", ({ params: { agent: agentId, key: sessionKey }, respond }) => {
      const update = async () => {
        respond(true, {});
        await whileThereIs("hold-writes");
        return null;
      };
      void api.runtime.agent.session.patchSessionEntry({ agentId, sessionKey, update });
    });
  },
};
