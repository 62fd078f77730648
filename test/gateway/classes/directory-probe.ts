/** A plugin that shows what the directory sees from inside a gateway. */
import { GatewayDirectory } from "../../../plugin/gateway/sessions/directory.ts";
import { mask } from "../../../plugin/gateway/sessions/mask.ts";
import { sessionSource } from "../../../plugin/gateway/sessions/runtime.ts";
import { bindSdk } from "../../../plugin/gateway/sdk/sdk.ts";

function describe(peer) {
  return (
    peer && { ...peer, powers: peer.powers, root: peer.root, details: peer.details, parent: describe(peer.parent) }
  );
}

export default {
  id: "probe",
  register(api) {
    const directory = new GatewayDirectory(sessionSource(api.runtime), api.id);
    const methods = {
      get: async (id) => describe(await directory.get(id)),
      find: async (key, agent) => describe(await directory.find(key, agent)),
      all: async () => (await directory.all()).map((peer) => peer.id),
      prospect: async (wanted) =>
        describe(await directory.predictSession({ ...wanted, parent: await directory.get(wanted.parent ?? "") })),
      settings: () => ({ ...directory.hostSettings(), config: undefined }),
      async withheld(id, tools) {
        const session = await directory.get(id);
        return tools.filter((tool) => directory.hostSettings().withholds(session, tool));
      },
      names: async (id, tool) => directory.hostSettings().names(await directory.get(id), tool),
      read: async (id, page) => directory.transcripts.page(await directory.get(id), page),
      has: async (id, marker) => (await directory.transcripts.fate(await directory.get(id), marker)) === "given",
      mask,
      main() {
        const { tools, sandbox } = api.runtime.config.current().agents.entries.main;
        return { tools, sandbox };
      },
      store: (sessionKey, entry) =>
        api.runtime.agent.session.upsertSessionEntry({
          agentId: "main",
          sessionKey,
          entry: { sessionId: crypto.randomUUID(), updatedAt: Date.now(), ...entry },
        }),
    };
    api.registerGatewayMethod("probe", async ({ params, respond }) => {
      await bindSdk();
      respond(true, { value: await methods[params.method](...params.args) });
    });
  },
};
