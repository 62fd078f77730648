import assert from "node:assert/strict";
import { hash } from "node:crypto";
import { describe, test } from "node:test";
import {
  answerInvitation,
  awaitGuest,
  fingerprintOf,
  lineOf,
  newInvitation,
  readLine,
} from "../../plugin/remote/pairing.ts";
import { newKey, skip, startBroker } from "../harness/broker.ts";
import { FleetGateway, startFleet } from "../harness/fleet.ts";
import { until } from "../harness/until.ts";

const numbers = (count: number) => Array.from({ length: count }, (_, n) => `message ${n}`);

describe("running several gateways", { skip, concurrency: 4 }, () => {
  for (const [keys, change] of Object.entries({
    "one key": () => ({}),
    "different keys": () => ({ keyFile: newKey().keyFile }),
  })) {
    test(`of two gateways with one name and ${keys}, the second is kept out and both say why`, async () => {
      await using fleet = await startFleet(["a", "b"]);
      const [a, b] = fleet.gateways;
      await using clone = new FleetGateway({ ...b.config, ...change() }, {});
      clone.start();
      await until(() => clone.remote.fault);
      const sent = await Array.fromAsync(numbers(20), (text) => a.send("dev@b", text));
      await a.reaches(sent.at(-1), "delivered");
      assert.deepEqual([b.given(), clone.given()], [numbers(20), []]);
      assert.match(await clone.status(), /error: .*another gateway with this name is already connected/);
      assert.match(await b.status(), /warning: another gateway with the name b is trying to connect/);

      await fleet.broker.kill();
      await fleet.broker.start();
      await until(() => b.remote.link && !clone.remote.link && clone.remote.isKeptOut);
    });
  }

  test("a broker with a small max_payload carries a long message and the one behind it", async () => {
    const broker = await startBroker("max_payload: 65536");
    const prepare = (gateway) => {
      for (let n = 0; n < 150; n++) gateway.session(`${n}`.padEnd(200, "s"), { updatedAt: n });
      gateway.dev.updatedAt = 1000;
    };
    await using fleet = await startFleet(["a", "b"], { broker, prepare });
    const [a, b] = fleet.gateways;
    const texts = ["x".repeat(100_000), "語".repeat(1_000_000), "short"];
    const sent = await Array.fromAsync(texts, (text) => a.send("dev@b", text));
    await a.reaches(sent[2], "delivered");
    assert.equal(a.message(sent[1]).reason, "class");
    assert.ok(b.given().join() === texts.join());
    assert.equal(a.remote.rosters.cut, true);
  });

  test("a message that needs more packets than a body may have is refused, and the one behind it goes", async () => {
    await using fleet = await startFleet(["a", "b"], { broker: await startBroker("max_payload: 3072") });
    const [a, b] = fleet.gateways;
    const sent = await Array.fromAsync(["語".repeat(1_000_000), "short"], (text) => a.send("dev@b", text));
    await a.reaches(sent[1], "delivered");
    assert.deepEqual([a.message(sent[0]).reason, b.given()], ["too-large", ["short"]]);
  });

  test("a gateway whose clock is 120 s behind is online, with a warning about the clock", async () => {
    await using fleet = await startFleet(["a", "b"], {
      prepare: (one) => (one.lead = one.config.name === "b" ? -120_000 : 0),
    });
    const [a, b] = fleet.gateways;
    await a.restart();
    await a.sees("dev@b");
    assert.match(await a.status(), /b is online[^]*warning: the clock of b is 1[12]\d s behind/);
    assert.match(await b.status(), /a is online[^]*warning: the clock of a is 1[12]\d s ahead/);
    await b.crash();
    a.lead = 91_000;
    assert.match(await a.status(), /b is offline/);
  });

  test("a broker that forbids the question for a name still carries mail", async () => {
    const allowed = '["peers.>", "$JS.>", "$KV.>", "_INBOX.>"]';
    const broker = await startBroker(
      `authorization { users: [{ user: u, password: p, permissions: { publish: ${allowed}, subscribe: ${allowed} } }] }`,
    );
    const prepare = ({ config }) => (config.credentials = { user: "u", password: "p" });
    await using fleet = await startFleet(["a", "b"], { broker, prepare });
    const [a] = fleet.gateways;
    await a.reaches(await a.send("dev@b", "hello"), "delivered");
  });

  test("more copies than the broker has nodes is an error in status", async () => {
    const broker = await startBroker();
    await using gateway = new FleetGateway(
      { name: "a", servers: broker.url, keyFile: newKey().keyFile, replicas: 3 },
      {},
    );
    gateway.start();
    await until(() => gateway.remote.fault);
    assert.match(await gateway.status(), /error: not connected .*replicas > 1 not supported/);
    await broker.kill();
  });

  test("pairing takes only a gateway that has the line, and only once", async (t) => {
    const broker = await startBroker();
    t.after(() => broker.kill());
    const [laptop, desktop, other] = ["laptop", "desktop", "other"].map((name) => ({
      name,
      publicKey: newKey().publicKey,
    }));
    const invitation = newInvitation(laptop, [broker.url]);
    const line = lineOf(invitation);
    assert.deepEqual(readLine(` ${line}\n`), invitation);
    for (const broken of ["", line.slice(0, 60), line.slice(1)])
      assert.throws(() => readLine(broken), /not a whole pairing line/);

    await broker.use(async (_, connection) => {
      const ready = Promise.withResolvers<void>();
      const guest = awaitGuest(connection, invitation, 60_000, ready.resolve);
      await ready.promise;
      // The broker sees the subject, but not the secret.
      connection.publish(
        `peers-pair.${hash("sha256", invitation.secret).slice(0, 32)}`,
        `other ${other.publicKey} guess`,
      );
      await assert.rejects(
        answerInvitation(connection, invitation, { ...other, name: "laptop" }),
        /both gateways are called laptop/,
      );
      await answerInvitation(connection, readLine(line), desktop);
      assert.deepEqual(await guest, desktop);
      await assert.rejects(
        answerInvitation(connection, invitation, other),
        /is not waiting for an answer to this line/,
      );
      await assert.rejects(
        awaitGuest(connection, invitation, 1, () => {}),
        /no gateway answered/,
      );
    });
    assert.equal(fingerprintOf(laptop, desktop), fingerprintOf(desktop, laptop));
    assert.notEqual(fingerprintOf(laptop, desktop), fingerprintOf(laptop, { ...desktop, publicKey: other.publicKey }));
  });
});
