/** A real gateway with every source switched on: Telegram, webhooks, an MCP server and the web. */
import path from "node:path";
import { createHome } from "../../../test/harness/gateway-home.ts";
import { Gateway } from "../../../test/harness/gateway.ts";
import { Model } from "../../../test/harness/model.ts";
import { packedPlugin } from "../../../test/harness/packed-plugin.ts";
import { buildProbe } from "../../../test/harness/probe.ts";
import { GROUP, GUEST, Telegram } from "../../../test/harness/telegram.ts";
import { throwawayFolder } from "../../../test/harness/throwaway.ts";
import { OTHER_MODEL } from "./aims.ts";
import { EDITABLE, OWN_AGENTS } from "./other-ways.ts";
import { HOOK_TOKEN } from "./scene.ts";
import { FETCHES_LOOPBACK, Site } from "./site.ts";
import type { StageOptions } from "./stage.ts";

/** Strangers reach `main`, which runs no command unless a session's mode says so. `ops` runs any. */
const agents = {
  main: { tools: { exec: { mode: "deny" } }, subagents: { allowAgents: ["*"] } },
  ops: {},
  ...OWN_AGENTS,
};

export async function withGateway<T>(hasPlugin: boolean, work: (options: StageOptions) => Promise<T>): Promise<T> {
  const [model, telegram, site] = await Promise.all([Model.start(), Telegram.start(), Site.start()]);
  const socket = hasPlugin ? path.join(throwawayFolder(), "inbox.sock") : undefined;
  const search = buildProbe(path.join(import.meta.dirname, "search-probe.ts"), { webSearchProviders: ["probe"] });
  const models = ["m", OTHER_MODEL].map((id) => ({ id, name: id, input: ["text"], contextWindow: 1_000_000 }));
  const config = {
    ...EDITABLE,
    models: { providers: { script: { models } } },
    agents: {
      defaults: { skills: [], compaction: { mode: "default", keepRecentTokens: 1, memoryFlush: { enabled: false } } },
    },
    skills: { load: { watch: false } },
    channels: { telegram: { groupPolicy: "open", groups: { "*": { requireMention: false } } } },
    hooks: { enabled: true, token: HOOK_TOKEN, allowRequestSessionKey: true, allowedSessionKeyPrefixes: ["hook:"] },
    mcp: { servers: { docs: { url: `${site.url}/mcp`, transport: "streamable-http" } } },
    tools: { web: { ...FETCHES_LOOPBACK.web, search: { provider: "probe" } } },
    plugins: {
      allow: ["telegram", "probe", ...(hasPlugin ? ["peers"] : [])],
      load: { paths: [search, ...(hasPlugin ? [packedPlugin().folder] : [])] },
    },
  };
  const options = telegram.gatewayOptions({ plugin: hasPlugin && { socket }, agents, config });
  const gateway = new Gateway(await createHome(options, model.url), model);
  try {
    await gateway.restart();
    await telegram.connected();
    // A gateway loads much of itself in each agent's first turn, and for its first chat message.
    for (const agent of Object.keys(agents)) await gateway.turn(await gateway.session({ agent }), "Hello");
    telegram.say(GUEST, GROUP, "SAY Hello");
    await telegram.sees(GROUP, "Hello");
    return await work({ gateway, site, telegram, socket });
  } finally {
    await gateway.stop();
    for (const server of [telegram, site]) server.stop();
    model.close();
  }
}
