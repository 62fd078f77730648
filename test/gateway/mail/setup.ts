/** The gateway for tests of delivery, and their shorthands. It has the README's config, and password auth. */
import { readFileSync } from "node:fs";
import path from "node:path";
import { after } from "node:test";
import JSON5 from "json5";
import { startGateway } from "../../harness/gateway.ts";
import { reaches } from "../../harness/mailroom.ts";
import { packedPlugin } from "../../harness/packed-plugin.ts";
import { buildProbe } from "../../harness/probe.ts";

/** How many turns that people started the gateway runs at once. */
export const LANES = 4;

const readme = JSON5.parse(/```json5\n(.*?)```/s.exec(readFileSync("README.md", "utf8"))[1]);
const model = { id: "m", name: "m", input: ["text", "image"], contextWindow: 1_000_000, maxTokens: 8192 };
export const gateway = await startGateway({
  lean: true,
  auth: "password",
  agents: { support: {}, ops: {}, guest: {}, spare: { model: { primary: "script/m", fallbacks: ["script/small"] } } },
  plugin: { policy: { dialogExpiry: "never" } },
  config: {
    ...readme,
    agents: { defaults: { maxConcurrent: LANES } },
    models: {
      providers: { script: { models: [model, { ...model, id: "small", name: "small", contextWindow: 128_000 }] } },
    },
    plugins: {
      allow: ["peers", "probe"],
      load: { paths: [packedPlugin().folder, buildProbe(path.join(import.meta.dirname, "crash-probe.ts"))] },
      entries: { ...readme.plugins.entries, probe: { enabled: true, hooks: { allowConversationAccess: true } } },
    },
  },
});
after(() => gateway.stop());

export const storeFile = path.join(gateway.home.stateDir, "peers", "peers.sqlite");
export const session = (mode = "guarded") => gateway.session({ mode });
export const send = (from, to, message = "hello", more = {}) =>
  gateway.call(from, "peers_send", { to: to.name, message, ...more });
export const pair = (mode = "guarded") => Promise.all([session(mode), session(mode)]);
export const turns = (session) => gateway.model.turns(session);
export const setPolicy = async (policy) => {
  const revision = async () => (await gateway.rpc("peers.status")).revision;
  const before = await revision();
  await gateway.patchConfig({ plugins: { entries: { peers: { config: { policy } } } } });
  await gateway.until(async () => (await revision()) !== before);
};

export async function delivered(receipt, session) {
  await reaches(gateway, receipt, "delivered");
  await gateway.idle(session);
}
