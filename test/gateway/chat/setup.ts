/** The gateway for tests of chat channels: the config of docs/phone.md, on a mock Bot API. */
import path from "node:path";
import { after } from "node:test";
import { startGateway } from "../../harness/gateway.ts";
import { packedPlugin } from "../../harness/packed-plugin.ts";
import { phoneOptions } from "../../harness/phone.ts";
import { buildProbe } from "../../harness/probe.ts";
import { OWNER, Telegram } from "../../harness/telegram.ts";

export const OPEN = { reach: "all", visibility: "all" };
/** Is no owner, and has a direct chat with the bot, which shares the owner's session. */
export const PARTNER = { id: 3003, first_name: "Partner" };

const probe = buildProbe(path.join(import.meta.dirname, "posts-probe.ts"), { imageGenerationProviders: ["probe"] });
export const telegram = await Telegram.start();
export const gateway = await startGateway(
  phoneOptions(telegram, {
    config: {
      channels: { telegram: { allowFrom: [OWNER, PARTNER].map(({ id }) => String(id)) } },
      agents: { defaults: { mediaModels: { image: { primary: "probe/dot" } } } },
      // An earlier release's setup wrote this.
      approvals: { plugin: { enabled: true, mode: "session" } },
      plugins: {
        allow: ["peers", "telegram", "probe"],
        load: { paths: [packedPlugin().folder, probe] },
      },
    },
  }),
);
after(async () => {
  await gateway.stop();
  telegram.stop();
});
await telegram.connected();
