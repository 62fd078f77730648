/** `a` is of this release. `b` is of an earlier one, until it is upgraded. */
import assert from "node:assert/strict";
import { copyFileSync } from "node:fs";
import { describe, test } from "node:test";
import { BUCKET } from "../../plugin/remote/bucket.ts";
import { remoteConfigs, skip, startBroker } from "../harness/broker.ts";
import { FleetGateway } from "../harness/fleet.ts";
import { BOTH_VERSIONS_COMMIT, noHistory, OLD_COMMIT, olderFleetGateway } from "../harness/older-plugin.ts";
import { partsOf } from "../harness/packets.ts";
import { until } from "../harness/until.ts";

const options = { skip: skip || noHistory, concurrency: 4 };
const [PlainGateway, EncryptingGateway] = options.skip
  ? []
  : await Promise.all([OLD_COMMIT, BOTH_VERSIONS_COMMIT].map(olderFleetGateway));

const isCalledTooOld = async (gateway) => /error: b is too old/.test(await gateway.status());

/** Nothing is started. `upgraded` is `b` on this release, and `c` is a gateway that cannot encrypt. */
async function mixed(OlderGateway) {
  const broker = await startBroker("trace: true");
  const configs = remoteConfigs(broker, ["a", "b", "c"]);
  const gateways = {
    a: new FleetGateway(configs.a, {}),
    old: new OlderGateway(configs.b, {}),
    upgraded: new FleetGateway(configs.b, {}),
    c: new PlainGateway(configs.c, {}),
  };
  // Simulated hosts of one name would give the same ids.
  gateways.upgraded.host.newId = () => crypto.randomUUID().slice(0, 13);
  const dispose = async () => {
    for (const gateway of Object.values(gateways)) {
      if (gateway.remote) await gateway.crash();
      gateway.simulation[Symbol.dispose]();
    }
    await broker.kill();
  };
  return { broker, ...gateways, [Symbol.asyncDispose]: dispose };
}

describe("beside a release that cannot encrypt", options, () => {
  for (const requireEncryption of [undefined, false, true]) {
    test(`status names it, and mail for it waits until its upgrade, with requireEncryption ${requireEncryption}`, async () => {
      await using fleet = await mixed(PlainGateway);
      const { broker, a, old, upgraded } = fleet;
      a.config.requireEncryption = requireEncryption;
      for (const gateway of [a, old]) gateway.start();
      await until(() => isCalledTooOld(a));
      assert.match(await a.status(), /b is offline/);
      const sent = await a.send("dev@b", "salaries");
      await old.crash();
      const oldRoster = await broker.entry("b");
      await a.restart();
      await until(() => isCalledTooOld(a));
      assert.deepEqual([a.message(sent).delivery.state, await broker.waitingFor("b")], ["waiting", []]);
      assert.equal(await broker.entry("a"), undefined);

      upgraded.start();
      await a.reaches(sent, "delivered");
      await a.sees("dev@b");
      await until(async () => !(await broker.entry("b")));
      await broker.putEntry("b", oldRoster);
      await until(() => a.rejected().replayed);
      assert.match(await a.status(), /b is online.*; encrypted/);
      assert.equal(await isCalledTooOld(a), false);
      assert.deepEqual([old.given(), upgraded.given()], [[], ["salaries"]]);
      assert.doesNotMatch(broker.log, /salaries/);
    });
  }

  test("a rollback brings no plain text back, and mail waits for the next upgrade", async () => {
    await using fleet = await mixed(PlainGateway);
    const { broker, a, old, upgraded } = fleet;
    for (const gateway of [a, upgraded]) gateway.start();
    await a.sees("dev@b");
    await upgraded.crash();
    old.start();
    await until(() => isCalledTooOld(a));
    const sent = await a.send("dev@b", "salaries");
    await until(async () => /turned away as unknown-version/.test(await old.status()));
    await old.crash();
    assert.equal(a.message(sent).status, "queued");

    upgraded.start();
    await a.reaches(sent, "delivered");
    assert.deepEqual([old.given(), upgraded.given()], [[], ["salaries"]]);
    assert.doesNotMatch(broker.log, /salaries/);
  });
});

describe("beside a release that writes both versions", options, () => {
  test("mail and receipts go both ways, also while it writes plain text to a third gateway", async () => {
    await using fleet = await mixed(EncryptingGateway);
    const { broker, a, old, c } = fleet;
    for (const gateway of [old, c]) gateway.start();
    await c.sees("dev@b");
    a.start();
    await Promise.all([a.sees("dev@b"), old.sees("dev@a")]);
    await a.reaches(await a.send("dev@b", "to the old"), "delivered");
    await old.reaches(await old.send("dev@a", "to the new"), "delivered");
    assert.deepEqual([old.given(), a.given()], [["to the old"], ["to the new"]]);
    assert.equal(partsOf(await broker.entry("b")).header.v, 1);
    assert.match(await a.status(), /ok: b is online.*; encrypted\n[^]*error: c is too old/);
    assert.deepEqual([await isCalledTooOld(a), a.rejected()], [false, {}]);
  });

  test("its stored keys and its outbox serve after its upgrade, with no directory to learn the keys from", async () => {
    await using fleet = await mixed(EncryptingGateway);
    const { broker, a, old, upgraded } = fleet;
    for (const gateway of [a, old]) gateway.start();
    await Promise.all([a.sees("dev@b"), old.sees("dev@a")]);
    await old.reaches(await old.send("dev@a", "first"), "delivered");
    await a.crash();
    const left = await old.send("dev@a", "had left");
    await until(() => old.message(left).delivery.state === "remote");
    await broker.kill({ wipe: true });
    await until(() => !old.remote.link);
    const waiting = await old.send("dev@a", "had not left");
    await old.crash();
    await broker.start();
    a.start();
    const incoming = await a.send("dev@b", "for the stored key");
    await until(async () => (await broker.waitingFor("b")).length === 1 && (await broker.entry("b.a")));
    await a.crash();
    await broker.use(({ streams }) => streams.purge(`KV_${BUCKET}`));

    for (const { mail } of [old, upgraded]) mail.stop();
    copyFileSync(old.simulation.file, upgraded.simulation.file);
    for (const { simulation } of [old, upgraded]) simulation.restart();
    upgraded.start();
    await until(async () => upgraded.given().length === 1 && (await broker.waitingFor("a")).length >= 3);
    a.start();
    await Promise.all([upgraded.reaches(waiting, "delivered"), a.reaches(incoming, "delivered")]);
    assert.deepEqual([a.given(), upgraded.given()], [["first", "had left", "had not left"], ["for the stored key"]]);
  });
});
