/** Two real gateways, of which one is upgraded from wire version 1 and then taken back. */
import assert from "node:assert/strict";
import { cpSync, globSync, renameSync, rmSync } from "node:fs";
import path from "node:path";
import { after, before, describe, test } from "node:test";
import { keptCopyOf } from "../../plugin/mail/store/files.ts";
import { remoteConfigs, skip, startBroker } from "../harness/broker.ts";
import { startGateway } from "../harness/gateway.ts";
import { reaches } from "../harness/mailroom.ts";
import { noHistory, OLD_COMMIT, olderPlugin } from "../harness/older-plugin.ts";
import { packedPlugin } from "../harness/packed-plugin.ts";
import { partsOf } from "../harness/packets.ts";
import { idsStored } from "../harness/transcripts.ts";

describe(`a real gateway of this release, and one of ${OLD_COMMIT}`, { skip: skip || noHistory }, () => {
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

  function install(folder) {
    rmSync(installed, { recursive: true });
    cpSync(folder, installed, { recursive: true });
  }

  before(async () => {
    broker = await startBroker("trace: true");
    installed = olderPlugin();
    const configs = remoteConfigs(broker, ["laptop", "desktop"]);
    const start = (remote, config?) =>
      startGateway({ lean: true, policy: { reach: "all" }, plugin: { remote }, config });
    [laptop, desktop] = await Promise.all([
      start(configs.laptop),
      start(configs.desktop, { plugins: { load: { paths: [installed] } } }),
    ]);
    planner = await laptop.session({ name: "planner", mode: "read-only" });
    reviewer = await desktop.session({ name: "reviewer", mode: "read-only" });
    await laptop.until(async () => JSON.stringify(await laptop.rpc("peers.list")).includes("reviewer@desktop"));
    await desktop.until(async () => JSON.stringify(await desktop.rpc("peers.list")).includes("planner@laptop"));
  });
  after(() => Promise.all([laptop?.stop(), desktop?.stop(), broker?.kill()]));

  test("mail and receipts go both ways, and status names the gateway that is on plain text", async () => {
    await fromLaptop("to the old one");
    await answerOnceIdle("to the new one");
    assert.match(await status(), /desktop is still on plain text/);
    assert.match(broker.log, /to the old one/);
  });

  test("mail that waits at the upgrade arrives once, and later mail is encrypted with no change of config", async () => {
    await broker.kill();
    await fromDesktop("secret in the old store");
    await desktop.stop();
    await broker.start();
    await fromLaptop("waiting at the broker");
    await laptop.until(async () => (await versionsFor("desktop")).includes(1));
    install(packedPlugin().folder);
    await desktop.restart();
    await allArriveOnce();

    await laptop.until(async () => !(await broker.entry("laptop")) && !(await broker.entry("desktop")));
    const upgradedAt = broker.log.length;
    await fromLaptop("secret one");
    await answerOnceIdle("secret two");
    assert.match(await status(), /desktop is online.*encrypted/);
    assert.doesNotMatch(broker.log + broker.stored(), /secret (one|two|in the)/);
    assert.match(broker.log.slice(upgradedAt), new RegExp(`hpke[^]*${toPlanner.at(-1).id}`));
    assert.doesNotMatch(broker.log.slice(upgradedAt), /planner|reviewer|agent:main|delivered/);
  });

  test("after a rollback, mail flows in plain text again", async () => {
    await desktop.stop();
    await fromLaptop("waiting at the rollback");
    await laptop.until(async () => (await versionsFor("desktop")).includes(2));
    install(olderPlugin());
    const store = path.join(desktop.home.stateDir, "peers", "peers.sqlite");
    for (const file of globSync(`${store}*`)) rmSync(file);
    renameSync(keptCopyOf(store, 1), store);
    await desktop.restart();
    await answerOnceIdle("from the old one again");
    assert.match(await status(), /desktop is still on plain text/);
  });
});
