// The gateway starts its channels before the services of plugins, so a chat's turn can come first.
import assert from "node:assert/strict";
import { existsSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { createHome } from "../harness/gateway-home.ts";
import { callLine, Gateway } from "../harness/gateway.ts";
import { Model } from "../harness/model.ts";
import { packedPlugin } from "../harness/packed-plugin.ts";
import { buildProbe } from "../harness/probe.ts";
import { direct, OWNER, Telegram } from "../harness/telegram.ts";

test("a turn that begins before the plugin's service waits for it, and is marked", async (t) => {
  const [telegram, model] = [await Telegram.start(), await Model.start()];
  const paths = [buildProbe(path.join(import.meta.dirname, "lifecycle-probe.ts")), packedPlugin().folder];
  const options = telegram.gatewayOptions({
    policy: { extends: "preset:recommended", marks: { finance: { paths: ["**/ledger.csv"] } } },
    config: {
      plugins: { allow: ["probe", "peers", "telegram"], load: { paths }, entries: { probe: { enabled: true } } },
    },
  });
  const gateway = new Gateway(await createHome(options, model.url), model);
  t.after(() => Promise.all([gateway.stop(), telegram.stop()]));
  const [hold, ledger] = ["hold-services", "ledger.csv"].map((name) => path.join(gateway.home.dir, name));
  for (const file of [hold, ledger]) writeFileSync(file, "1,2");

  const starting = gateway.restart();
  await telegram.connected();
  telegram.say(OWNER, direct(OWNER), `${callLine("read", { path: ledger })}\nSAY done`);
  await gateway.until(() => existsSync(path.join(gateway.home.dir, "turn-began")));
  await sleep(10_000);
  assert.deepEqual([existsSync(path.join(gateway.home.stateDir, "peers")), model.log.length], [false, 0]);
  rmSync(hold);
  await starting;

  await telegram.sees(direct(OWNER), "done");
  assert.match(JSON.stringify(await gateway.rpc("peers.marks", { session: "agent:main:main" })), /"name":"finance"/);
});
