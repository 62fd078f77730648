import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { announcementKey, BUCKET } from "../../plugin/remote/bucket.ts";
import { DAY } from "../../plugin/remote/wire.ts";
import { newKey, skip, startBroker } from "../harness/broker.ts";
import { startFleet } from "../harness/fleet.ts";
import { mailBody, partsOf, rawPacket } from "../harness/packets.ts";
import { until } from "../harness/until.ts";

const signer = (gateway) => gateway.remote.state.settings.key;
const keyOf = (gateway, other) => gateway.remote.state.peerKeys.keyOf(other);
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
      rawPacket(signer(a), { v: 1, id: "old" }, mailBody()),
      rawPacket(
        signer(a),
        { v: 1, type: "inquiry", id: "asked", expires: Date.now() + 7 * DAY },
        { taken: false, expires: 1 },
      ),
    ]);
    assert.deepEqual(b.rejected(), {
      "bad-signature": 1,
      replayed: 1,
      malformed: 1,
      unreadable: 1,
      "unknown-version": 3,
    });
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
    assert.ok(a.mail.table("remote-peer-keys").get("b").key.at < Date.now() + DAY);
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
    assert.match(await a.status(), /warning: the encryption key of b has not arrived/);
    assert.equal(a.message(sent).delivery.state, "waiting");
    b.config.keyFile = keyFile;
    b.start();
    await a.reaches(sent, "delivered");
  });
});
