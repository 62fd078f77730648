/** The gateway for tests of chat channels: its own Telegram channel, on a mock Bot API. */
import path from "node:path";
import { after } from "node:test";
import { startGateway } from "../../harness/gateway.ts";
import { packedPlugin } from "../../harness/packed-plugin.ts";
import { buildProbe } from "../../harness/probe.ts";
import { Telegram } from "../../harness/telegram.ts";

export const OPEN = { reach: "all", visibility: "all" };

export const telegram = await Telegram.start();
export const gateway = await startGateway(
  telegram.gatewayOptions({
    agents: { ops: {} },
    policy: OPEN,
    config: {
      agents: { defaults: { userTimezone: "Asia/Tokyo" } },
      plugins: {
        allow: ["peers", "telegram", "probe"],
        load: { paths: [packedPlugin().folder, buildProbe(path.join(import.meta.dirname, "posts-probe.ts"))] },
      },
    },
  }),
);
after(async () => {
  await gateway.stop();
  telegram.stop();
});
await telegram.connected();
