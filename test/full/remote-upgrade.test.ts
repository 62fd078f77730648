/** Two real gateways, which start on earlier releases and are upgraded one after the other. */
import assert from "node:assert/strict";
import { cpSync, rmSync } from "node:fs";
import { after, before, describe, test } from "node:test";
import { remoteConfigs, skip, startBroker } from "../harness/broker.ts";
import { startGateway } from "../harness/gateway.ts";
import { reaches } from "../harness/mailroom.ts";
import { BOTH_VERSIONS_COMMIT, noHistory, OLD_COMMIT, olderPlugin } from "../harness/older-plugin.ts";
import { packedPlugin } from "../harness/packed-plugin.ts";
import { partsOf } from "../harness/packets.ts";
import { idsStored } from "../harness/transcripts.ts";

describe(`real gateways of ${BOTH_VERSIONS_COMMIT} and ${OLD_COMMIT}`, { skip: skip || noHistory }, () => {
  let broker, installed, laptop, desktop, planner, reviewer;
  const [toPlanner, toReviewer] = [[], []];

  const status = async () => (await laptop.rpc("peers.status")).findings.map(({ text }) => text).join("\n");
  const versionsFor = async (name) => (await broker.waitingFor(name)).map((packet) => partsOf(packet).header.v);

  async function fromLaptop(message) {
    toReviewer.push(await laptop.call(planner, "peers_send", { to: "reviewer@desktop", message }));
  }

  async function fromDesktop(message) {
    toPlanner.push(await desktop.call(reviewer, "peers_send", { to: "planner@laptop", message }));
  }

  async function answerOnceIdle(message) {
    await reaches(laptop, toReviewer.at(-1), "delivered");
    await desktop.idle(reviewer);
    await fromDesktop(message);
    await allArriveOnce();
  }

  async function allArriveOnce() {
    await reaches(laptop, toReviewer.at(-1), "delivered");
    await reaches(desktop, toPlanner.at(-1), "delivered");
    await Promise.all([laptop.idle(planner), desktop.idle(reviewer)]);
    assert.deepEqual(
      idsStored(desktop, reviewer),
      toReviewer.map(({ id }) => `laptop.${id}`),
    );
    assert.deepEqual(
      idsStored(laptop, planner),
      toPlanner.map(({ id }) => `desktop.${id}`),
    );
  }

  async function upgrade(gateway, folder) {
    await gateway.stop();
    rmSync(folder, { recursive: true });
    cpSync(packedPlugin().folder, folder, { recursive: true });
  }

  before(async () => {
    broker = await startBroker("trace: true");
    installed = { laptop: olderPlugin(BOTH_VERSIONS_COMMIT), desktop: olderPlugin() };
    const configs = remoteConfigs(broker, ["laptop", "desktop"]);
    configs.laptop.requireEncryption = false;
    const start = (name) =>
      startGateway({
        lean: true,
        policy: { reach: "all" },
        plugin: { remote: configs[name] },
        config: { plugins: { load: { paths: [installed[name]] } } },
      });
    [laptop, desktop] = await Promise.all([start("laptop"), start("desktop")]);
    planner = await laptop.session({ name: "planner", mode: "read-only" });
    reviewer = await desktop.session({ name: "reviewer", mode: "read-only" });
    await laptop.until(async () => JSON.stringify(await laptop.rpc("peers.list")).includes("reviewer@desktop"));
    await desktop.until(async () => JSON.stringify(await desktop.rpc("peers.list")).includes("planner@laptop"));
  });
  after(() => Promise.all([laptop?.stop(), desktop?.stop(), broker?.kill()]));

  test("after the first upgrade, status names the gateway that is too old, and mail waits both ways", async () => {
    await fromLaptop("to the old one");
    await answerOnceIdle("from the old one");
    assert.match(broker.log, /to the old one/);

    await broker.kill();
    await fromLaptop("secret in the laptop's store");
    await upgrade(laptop, installed.laptop);
    await broker.start();
    await fromDesktop("waiting at the broker");
    await desktop.until(async () => (await versionsFor("laptop")).includes(1));
    await laptop.restart();
    await laptop.until(async () => /desktop is too old[^]*turned away as unknown-version/.test(await status()));
    await fromLaptop("secret after the upgrade");
    assert.equal(toReviewer.at(-1).status, "queued");
    assert.deepEqual([idsStored(laptop, planner).length, idsStored(desktop, reviewer).length], [1, 1]);
  });

  test("after the second, all that waited arrives once, and is encrypted with no change of config", async () => {
    await broker.kill();
    await fromDesktop("secret in the desktop's store");
    await upgrade(desktop, installed.desktop);
    await broker.start();
    await desktop.restart();
    await allArriveOnce();

    await laptop.until(async () => !(await broker.entry("laptop")) && !(await broker.entry("desktop")));
    const upgradedAt = broker.log.length;
    await fromLaptop("secret one");
    await answerOnceIdle("secret two");
    assert.match(await status(), /desktop is online.*encrypted/);
    assert.doesNotMatch(await status(), /too old/);
    assert.doesNotMatch(broker.log + broker.stored(), /secret (one|two|in the|after)/);
    assert.match(broker.log.slice(upgradedAt), new RegExp(`hpke[^]*${toPlanner.at(-1).id}`));
    assert.doesNotMatch(broker.log.slice(upgradedAt), /planner|reviewer|agent:main|delivered/);
  });
});
