/** A plugin that shows what the directory sees from inside a gateway. */
import { createDirectory } from "../../plugin/gateway/directory/directory.ts";
import { mask } from "../../plugin/gateway/directory/mask.ts";
import { fateInTranscript, readTranscript } from "../../plugin/gateway/directory/transcript.ts";

function describe(peer) {
  return (
    peer && { ...peer, powers: peer.powers, root: peer.root, details: peer.details, parent: describe(peer.parent) }
  );
}

export default {
  id: "probe",
  register(api) {
    const directory = createDirectory(api);
    const methods = {
      get: (id) => describe(directory.get(id)),
      find: (key, agent) => describe(directory.find(key, agent)),
      all: () => directory.all().map((peer) => peer.id),
      prospect: (wanted) => describe(directory.prospect({ ...wanted, parent: directory.get(wanted.parent ?? "") })),
      settings: () => directory.hostSettings(),
      withheld: (id, tools) => tools.filter((tool) => directory.hostSettings().withholds(directory.get(id), tool)),
      names: (id, tool) => directory.hostSettings().names(directory.get(id), tool),
      read: (id, page) => readTranscript(directory.get(id), page),
      has: async (id, needle) => (await fateInTranscript(directory.get(id), needle)) === "given",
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
      respond(true, { value: await methods[params.method](...params.args) });
    });
  },
};
