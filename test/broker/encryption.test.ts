import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { streamOf } from "../../plugin/remote/broker.ts";
import { announcementKey, BUCKET } from "../../plugin/remote/bucket.ts";
import { DAY } from "../../plugin/remote/wire.ts";
import { newKey, remoteConfigs, skip, startBroker } from "../harness/broker.ts";
import { FleetGateway, startFleet } from "../harness/fleet.ts";
import { noHistory, olderFleetGateway } from "../harness/older-plugin.ts";
import { mailBody, partsOf, rawPacket } from "../harness/packets.ts";
import { until } from "../harness/until.ts";

const signer = (gateway) => gateway.remote.station.settings.key;
const modeOf = (gateway, other) => gateway.remote.station.peerKeys.modeOf(other);
const keyOf = (gateway, other) => gateway.remote.station.peerKeys.keyOf(other);
const ownKeys = (gateway) =>
  gateway.mail
    .table("remote-own-keys")
    .get("")
    .keys.map(({ publicKey }) => publicKey);
const waiting = (broker, gateway, count = 1) =>
  until(async () => {
    const packets = await broker.waitingFor(gateway);
    return packets.length === count && packets;
  });
const purge = (broker, stream) => broker.use(({ streams }) => streams.purge(stream));

/** Restarts it that many days ahead, and waits until its announcement is out. */
async function startOnDay(gateway, day) {
  gateway.lead = day * DAY;
  await gateway.restart();
  await until(() => gateway.mail.table("remote-own-keys").get("").keys[1]?.retiredAt > gateway.host.now() - DAY / 2);
}

describe("encryption", { skip, concurrency: 4 }, () => {
  test("the broker sees no text, session, chain, mark or reason", async () => {
    const broker = await startBroker("trace: true");
    const policy = {
      marks: { payroll: { sessions: [{ agent: "treasury" }] } },
      rules: [{ id: "ask-first", from: { gateway: "a" }, inbound: "hold" }],
    };
    await using fleet = await startFleet(["a", "b"], { broker, policy });
    const [a, b] = fleet.gateways;
    const sent = await a.send("dev@b", "salaries", { from: a.session("bookkeeper", { agent: "treasury" }) });
    await a.reaches(sent, "held/rule");
    await b.sees("bookkeeper@a");
    const seen = broker.log + broker.stored();
    for (const evidence of [broker.log, broker.stored()]) assert.match(evidence, /"type\\?":\\?"roster/);
    assert.match(broker.log, new RegExp(`type\\\\":\\\\"mail.*${sent.id}`));
    assert.doesNotMatch(seen, /salaries|bookkeeper|treasury|payroll|ask-first|agent:main|"chain|"held/);
    assert.match(await a.status(), /ok: b is online.*; encrypted/);
  });

  test("a packet that is altered, replayed, redirected or downgraded is not delivered", async () => {
    await using fleet = await startFleet(["a", "b", "c"]);
    const { broker } = fleet;
    const [a, b, c] = fleet.gateways;
    await b.crash();
    const sent = await a.send("dev@b", "once");
    const [packet] = await waiting(broker, "b");
    b.start();
    await a.reaches(sent, "delivered");
    const { header, body } = partsOf(packet);
    const edited = (from, to) => Buffer.from(packet.toString("latin1").replace(from, to), "latin1");

    await broker.inject("c", [packet, edited('"to":"b"', '"to":"c"')]);
    assert.deepEqual(c.rejected(), { misaddressed: 1, "bad-signature": 1 });
    await broker.inject("b", [
      Buffer.from(packet.with(-1, packet.at(-1) ^ 1)),
      packet,
      edited('"v":2', '"v":1'),
      rawPacket(signer(c), { ...header, from: "c" }, body),
      rawPacket(signer(a), { id: "plain" }, mailBody()),
      rawPacket(
        signer(a),
        { type: "inquiry", id: "asked", expires: Date.now() + 7 * DAY },
        { taken: false, expires: 1 },
      ),
    ]);
    assert.deepEqual(b.rejected(), { "bad-signature": 1, replayed: 1, malformed: 1, unreadable: 1, downgraded: 2 });
    assert.deepEqual([b.given(), c.given()], [["once"], []]);
  });

  test("an announcement that is hidden, replayed after a newer one, or of no usable key changes nothing", async () => {
    await using fleet = await startFleet(["a", "b"]);
    const { broker } = fleet;
    const [a, b] = fleet.gateways;
    const first = await broker.entry(announcementKey("b"));
    await startOnDay(b, 1);
    const [current] = ownKeys(b);
    await until(() => keyOf(a, "b") === current);
    await b.crash();

    for (const [n, tamper] of [
      () => purge(broker, `KV_${BUCKET}`),
      () => broker.putEntry(announcementKey("b"), first),
    ].entries()) {
      await a.crash();
      await tamper();
      a.start();
      await a.send("dev@b", `message ${n}`);
      assert.equal(partsOf((await waiting(broker, "b", n + 1))[n]).header.hpke.key, current);
    }
    assert.equal(await broker.entry("a"), undefined);

    const header = { v: 2, type: "announcement", from: "b", to: "*", at: Date.now() + 2 * DAY };
    await broker.putEntry(announcementKey("b"), rawPacket(signer(b), header, { key: "A".repeat(43) }));
    await until(() => a.rejected().malformed);
    assert.equal(keyOf(a, "b"), current);
  });

  test("a gateway whose clock was once a year ahead is still heard afterwards", async () => {
    await using fleet = await startFleet(["a", "b"]);
    const [a, b] = fleet.gateways;
    await startOnDay(b, 365);
    await until(async () => partsOf(await fleet.broker.entry(announcementKey("b"))).header.at > Date.now() + 300 * DAY);
    const [ahead] = ownKeys(b);
    await startOnDay(b, 0);
    await until(() => ownKeys(b)[0] !== ahead && keyOf(a, "b") === ownKeys(b)[0]);
    assert.ok(a.mail.table("remote-peer-keys").get("b").encryptsAt < Date.now() + DAY);
  });

  test("keys change daily and are deleted, and a gateway that was offline for a week loses no mail", async () => {
    await using fleet = await startFleet(["a", "b"], { policy: { limits: { queueExpiry: "30d" } } });
    const { broker } = fleet;
    const [a, b] = fleet.gateways;
    const [firstOfA] = ownKeys(a);
    await b.crash();
    const sent = [];
    for (let day = 1; day <= 7; day++) {
      await startOnDay(a, day);
      sent.push(await a.send("dev@b", `day ${day}`));
      await waiting(broker, "b", day);
    }
    await a.crash();
    await startOnDay(b, 7);
    await until(() => b.given().length === 7);
    a.start();
    for (const receipt of sent) await a.reaches(receipt, "delivered");
    assert.deepEqual(
      b.given(),
      [1, 2, 3, 4, 5, 6, 7].map((day) => `day ${day}`),
    );
    assert.deepEqual([ownKeys(a).length, b.rejected().unreadable], [8, undefined]);

    a.lead = b.lead = 9.5 * DAY;
    await until(() => !ownKeys(a).includes(firstOfA) && keyOf(b, "a") === ownKeys(a)[0]);
    assert.equal(ownKeys(a).length, 8);
  });

  test("mail for a key that its receiver has lost is encrypted again, and keeps its order", async () => {
    await using fleet = await startFleet(["a", "b"]);
    const [a, b] = fleet.gateways;
    await b.crash();
    const sent = await Array.fromAsync(["one", "two"], (text) => a.send("dev@b", text));
    await waiting(fleet.broker, "b", 2);
    b.mail.table("remote-own-keys").delete("");
    b.start();
    await a.reaches(sent[1], "delivered");
    assert.deepEqual([b.given(), b.rejected().unreadable >= 2], [["one", "two"], true]);
  });

  test("an encryption key is not used once the key that signed it is off the list", async () => {
    await using fleet = await startFleet(["a", "b"]);
    const [a, b] = fleet.gateways;
    await b.crash();
    const { keyFile, publicKey } = newKey();
    a.config.gateways.b.publicKey = publicKey;
    await a.restart();
    const sent = await a.send("dev@b", "waits");
    await until(() => a.rejected()["bad-signature"] >= 2);
    assert.match(await a.status(), /warning: b encrypts its mail, but its key has not arrived/);
    assert.equal(a.message(sent).delivery.state, "waiting");
    b.config.keyFile = keyFile;
    b.start();
    await a.reaches(sent, "delivered");
  });
});

describe("beside the last release", { skip: skip || noHistory, concurrency: 4 }, async () => {
  const OlderGateway = skip || noHistory ? undefined : await olderFleetGateway();

  /** `a` is of this release, and `b` of the last. An upgrade or a rollback gives `b` the store of that release. */
  async function mixed(remote = {}) {
    const broker = await startBroker();
    const configs = remoteConfigs(broker, ["a", "b"]);
    const a = new FleetGateway({ ...configs.a, ...remote }, {});
    const [old, upgraded] = [new OlderGateway(configs.b, {}), new FleetGateway(configs.b, {})];
    // Simulated hosts of one name would give the same ids.
    upgraded.host.newId = () => crypto.randomUUID().slice(0, 13);
    for (const gateway of [a, old]) gateway.start();
    await until(() => modeOf(a, "b") !== "unknown");
    const dispose = async () => {
      for (const gateway of [a, old, upgraded]) {
        if (gateway.remote) await gateway.crash();
        gateway.simulation[Symbol.dispose]();
      }
      await broker.kill();
    };
    return { broker, a, old, upgraded, [Symbol.asyncDispose]: dispose };
  }

  test("mail and receipts go both ways, status names the gateway, and its mail is untrusted even with trustClass", async () => {
    await using pair = await mixed();
    const { a, old } = pair;
    a.config.gateways.b.trustClass = true;
    await a.restart();
    await Promise.all([a.sees("dev@b"), old.sees("dev@a")]);
    await a.reaches(await a.send("dev@b", "to the old"), "delivered");
    const sent = await old.send("dev@a", "to the new");
    await old.reaches(sent, "delivered");
    assert.deepEqual([old.given(), a.given()], [["to the old"], ["to the new"]]);
    assert.deepEqual(a.message({ id: `b.${sent.id}` }).sender.marks, ["untrusted"]);
    assert.match(await a.status(), /warning: b is still on plain text/);

    a.policy = { rules: [{ id: "side", from: { gateway: "b" }, inbound: "confine" }] };
    a.dev.powers.opaque = "it has a shell of its own";
    const held = await old.send("dev@a", "cannot be confined");
    await old.reaches(held, "held/rule");
    assert.equal(a.message({ id: `b.${held.id}` }).reason, "cannot-confine");
    assert.doesNotMatch(await old.status(), /warning/);
  });

  test("an upgrade ends plain text, an old roster does not bring it back, and a rollback does", async () => {
    await using pair = await mixed();
    const { broker, a, old, upgraded } = pair;
    await a.sees("dev@b");
    await old.crash();
    const oldRoster = await broker.entry("b");
    const before = await a.send("dev@b", "waited at the upgrade");
    await waiting(broker, "b");
    upgraded.start();
    await a.reaches(before, "delivered");
    await until(async () => !(await broker.entry("a")) && !(await broker.entry("b")));

    await upgraded.crash();
    const announcement = await broker.entry(announcementKey("b"));
    await a.crash();
    await purge(broker, `KV_${BUCKET}`);
    await broker.putEntry("b", oldRoster);
    a.start();
    await until(() => a.rejected().replayed);
    await purge(broker, streamOf("b"));
    const after = await a.send("dev@b", "waited at the rollback");
    assert.equal(partsOf((await waiting(broker, "b"))[0]).header.v, 2);

    old.start();
    await a.reaches(after, "delivered");
    assert.deepEqual([upgraded.given(), old.given()], [["waited at the upgrade"], ["waited at the rollback"]]);
    assert.match(
      JSON.stringify(a.mail.ledger.entries({ limit: 100 })),
      /b went back to a release that sends plain text/,
    );
    await broker.putEntry(announcementKey("b"), announcement);
    await a.restart();
    await a.reaches(await a.send("dev@b", "still plain"), "delivered");
  });

  test("a roster in plain text from a gateway that can encrypt ends plain text, though its announcement is hidden", async () => {
    await using pair = await mixed();
    const { broker, a, old } = pair;
    await a.sees("dev@b");
    await old.crash();
    const header = { type: "roster", from: "b", to: "*", id: partsOf(await until(() => broker.entry("a"))).header.id };
    await broker.putEntry("b", rawPacket(signer(old), header, { at: Date.now(), cut: false, sessions: [] }));
    await until(() => modeOf(a, "b") === "keyless");
    await until(async () => !(await broker.entry("a")));
  });

  test("a roster from long ago does not start plain text with a stranger, and mail waits until its gateway is seen running", async () => {
    await using pair = await mixed();
    const { broker, a, old } = pair;
    await Promise.all([a.sees("dev@b"), old.sees("dev@a")]);
    await Promise.all([a.crash(), old.crash()]);
    for (const table of ["remote-peer-keys", "remote-rosters"]) a.mail.table(table).delete("b");
    a.lead = old.lead = 600_000;
    a.start();
    await until(() => a.remote.rosters.of("b"));
    const sent = await a.send("dev@b", "waits");
    await until(async () => a.remote.rosters.clockLeadOf("b") !== 0 && !(await broker.entry("a")));
    assert.match(await a.status(), /warning: b was last on plain text/);
    assert.deepEqual([a.message(sent).delivery.state, await broker.waitingFor("b")], ["waiting", []]);
    old.start();
    await a.reaches(sent, "delivered");
  });

  test("after an upgrade, mail still leaves for a known gateway of the last release that is off", async () => {
    await using pair = await mixed();
    const { broker, a, old } = pair;
    await Promise.all([a.sees("dev@b"), old.sees("dev@a")]);
    await Promise.all([a.crash(), old.crash()]);
    a.mail.table("remote-peer-keys").delete("b");
    a.lead = 600_000;
    a.start();
    await a.send("dev@b", "leaves");
    assert.equal(partsOf((await waiting(broker, "b", 1))[0]).header.v, 1);
  });

  test("with requireEncryption, no plain text is sent or taken", async () => {
    await using pair = await mixed();
    const { broker, a, old } = pair;
    await Promise.all([a.sees("dev@b"), old.sees("dev@a")]);
    a.config.requireEncryption = true;
    await a.restart();
    assert.match((await a.reaches(await a.send("dev@b", "out"), "refused/unreachable")).detail, /requireEncryption/);
    await old.send("dev@a", "in");
    await until(async () => a.rejected().downgraded && !(await broker.entry("a")));
    assert.deepEqual([a.given(), old.given(), await broker.waitingFor("b")], [[], [], []]);
    assert.match(await a.status(), /error: b is still on plain text/);
  });
});
