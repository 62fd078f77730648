import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { streamOf } from "../../plugin/remote/broker.ts";
import { newKey, skip } from "../harness/broker.ts";
import { startFleet } from "../harness/fleet.ts";
import { until } from "../harness/until.ts";

const DAY = 86_400_000;
const policy = { limits: { maxBurst: 1000, maxQueued: 1000 } };
const numbers = (count: number) => Array.from({ length: count }, (_, n) => `message ${n}`);
const holds = (broker, gateway: string, count: number) =>
  until(async () => (await broker.waitingFor(gateway)).length === count);
const purge = (broker, gateway: string) => broker.use(({ streams }) => streams.purge(streamOf(gateway)));

describe("outages", { skip, concurrency: 4 }, () => {
  const failures = {
    "the broker is killed": ({ broker }) => broker.kill().then(() => broker.start()),
    "the broker loses its store": ({ broker }) => broker.kill({ wipe: true }).then(() => broker.start()),
    "the receiver's stream is deleted": ({ broker }) => broker.use(({ streams }) => streams.delete(streamOf("b"))),
    "the sender crashes": ({ gateways }) => gateways[0].restart(),
    "the receiver crashes": ({ gateways }) => gateways[1].restart(),
  };
  for (const [name, fail] of Object.entries(failures)) {
    test(`mail arrives once and in order when ${name} in mid-flight`, async () => {
      await using fleet = await startFleet(["a", "b"], { policy });
      const [a, b] = fleet.gateways;
      const failed = Promise.withResolvers<number>();
      let arrived = 0;
      b.mail.events.on("message", (_, before) => {
        if (!before && ++arrived === 10) queueMicrotask(() => failed.resolve(fail(fleet).then(() => arrived)));
      });
      const sent = await Array.fromAsync(numbers(300), (text) => a.send("dev@b", text));
      assert.ok((await failed.promise) < 300);
      for (const receipt of sent) await a.reaches(receipt, "delivered");
      assert.deepEqual(b.given(), numbers(300));
    });
  }

  test("with the broker down from the start, local mail flows and remote mail waits", async () => {
    await using fleet = await startFleet(["a", "b"]);
    const [a, b] = fleet.gateways;
    await fleet.broker.kill();
    await a.restart();
    const sent = await a.send("dev@b", "waits");
    assert.equal(sent.status, "queued");
    assert.equal(a.remote.rosters.all()[0].offline, true);
    await a.reaches(await a.send(a.session("local").key, "flows"), "delivered");
    await until(async () => /error: not connected .* connection refused/.test(await a.status()));
    await fleet.broker.start();
    await a.reaches(sent, "delivered");
    assert.deepEqual(b.given(), ["waits"]);
  });

  test("waiting mail outlives its sender, as a job's must, and so does a hold on its leaving", async () => {
    await using fleet = await startFleet(["a", "b"]);
    const [a, b] = fleet.gateways;
    await fleet.broker.kill();
    const [job, isolated] = [a.session("job"), a.session("isolated")];
    a.policy = { isolatePeerMachines: true };
    const held = await a.send("dev@b", "held", { from: isolated });
    a.host.directory.delete(isolated.id);
    a.policy = {};
    const free = await a.send("dev@b", "free", { from: job });
    a.host.directory.delete(job.id);
    await fleet.broker.start();
    await a.reaches(free, "delivered");
    assert.deepEqual([a.message(held).reason, b.given()], ["leaves-machine", ["free"]]);
    await a.mail.holds.approve(held.id, { by: "owner" });
    await a.reaches(held, "delivered");
  });

  test("the two need never be up together, and a backlog is no burst", async () => {
    await using fleet = await startFleet(["a", "b"]);
    const [a, b] = fleet.gateways;
    await b.crash();
    const sent = await Array.fromAsync(numbers(40), (text) => {
      b.lead = a.lead += 600_000;
      return a.send("dev@b", text);
    });
    await holds(fleet.broker, "b", 40);
    await a.crash();
    b.start();
    await until(() => b.given().length === 40 && b.remote.state.pendingReceipts.all().length === 0);
    await b.crash();
    a.start();
    for (const receipt of sent) await a.reaches(receipt, "delivered");
    assert.deepEqual(b.given(), numbers(40));
  });

  test("a message does not overtake one that the broker lost", async () => {
    await using fleet = await startFleet(["a", "b"]);
    const [a, b] = fleet.gateways;
    await b.crash();
    await a.send("dev@b", "first");
    await holds(fleet.broker, "b", 1);
    await purge(fleet.broker, "b");
    const second = await a.send("dev@b", "second");
    b.start();
    await a.reaches(second, "delivered");
    assert.deepEqual(b.given(), ["first", "second"]);
  });

  test("a message that the broker lost is sent again although the clock was set back", async () => {
    await using fleet = await startFleet(["a", "b"]);
    const [a, b] = fleet.gateways;
    await b.crash();
    const { id } = await a.send("dev@b", "hello");
    await holds(fleet.broker, "b", 1);
    await purge(fleet.broker, "b");
    a.lead = -3_600_000;
    await holds(fleet.broker, "b", 1);
    assert.match((await fleet.broker.waitingFor("b")).join(), new RegExp(id));
  });

  test("a receipt that is owed survives a crash, and one that the broker lost is asked for", async () => {
    await using fleet = await startFleet(["a", "b"], { policy: { crossSessionInbound: "hold" } });
    const [a, b] = fleet.gateways;
    const sent = await a.send("dev@b", "hello");
    await a.reaches(sent, "held");
    await Promise.all([a.crash(), b.crash()]);
    await b.mail.holds.approve(`a.${sent.id}`, { by: "owner" });
    await until(() => b.given().length === 1);
    b.start();
    await until(() => b.remote.state.pendingReceipts.all().length === 0);
    await purge(fleet.broker, "a");
    a.start();
    await a.reaches(sent, "delivered/approved");
  });

  test("mail that its receiver never fetched expires, and is not delivered later", async () => {
    await using fleet = await startFleet(["a", "b"]);
    const [a, b] = fleet.gateways;
    await b.crash();
    const sent = await a.send("dev@b", "stale");
    await holds(fleet.broker, "b", 1);
    a.lead = DAY;
    await a.reaches(sent, "expired/timeout");
    b.start();
    await a.reaches(await a.send("dev@b", "fresh"), "delivered");
    assert.deepEqual(b.given(), ["fresh"]);
  });

  test("past its expiry, a message whose fate is unknown waits for its receiver's word", async () => {
    await using fleet = await startFleet(["a", "b"]);
    const [a, b] = fleet.gateways;
    await b.crash();
    const delivered = await a.send("dev@b", "delivered");
    await holds(fleet.broker, "b", 1);
    await a.crash();
    b.start();
    await until(() => b.given().length === 1 && b.remote.state.pendingReceipts.all().length === 0);
    await b.crash();
    await purge(fleet.broker, "a");
    a.start();
    const lost = await a.send("dev@b", "lost");
    await until(() => a.message(lost).delivery.state === "remote");
    await fleet.broker.kill({ wipe: true });
    a.lead = DAY;
    await fleet.broker.start();
    await holds(fleet.broker, "b", 2);
    assert.deepEqual([a.message(delivered).status, a.message(lost).status], ["queued", "queued"]);

    b.start();
    await a.reaches(delivered, "delivered");
    await a.reaches(lost, "expired");
    assert.deepEqual(b.given(), ["delivered"]);
  });

  test("a receiver that never speaks again leaves a message failed, not expired", async () => {
    await using fleet = await startFleet(["a", "b"]);
    const [a, b] = fleet.gateways;
    await b.crash();
    const sent = await a.send("dev@b", "hello");
    await holds(fleet.broker, "b", 1);
    await purge(fleet.broker, "b");
    a.lead = 9 * DAY;
    assert.match((await a.reaches(sent, "failed")).detail, /never said whether it arrived/);
  });

  test("a large message of which a part is lost still comes whole", async () => {
    await using fleet = await startFleet(["a", "b"]);
    const [a, b] = fleet.gateways;
    await b.crash();
    const text = "x".repeat(600_000);
    const sent = await a.send("dev@b", text);
    await holds(fleet.broker, "b", 3);
    await fleet.broker.use(({ streams }) => streams.deleteMessage(streamOf("b"), 1));
    b.start();
    await a.reaches(sent, "delivered");
    assert.ok(b.given().join() === text);
  });

  test("a consumer that is out of step with its stream holds up nothing", async () => {
    await using fleet = await startFleet(["a", "b"]);
    const [a, b] = fleet.gateways;
    await b.crash();
    await fleet.broker.use(async (manager) => {
      await manager.consumers.update(streamOf("b"), "gateway", { ack_wait: DAY * 1e6 });
      const consumer = await manager.jetstream().consumers.get(streamOf("b"), "gateway");
      await a.send("dev@b", "never acknowledged");
      assert.ok(await consumer.next());
    });
    b.start();
    await a.reaches(await a.send("dev@b", "behind it"), "delivered");
    assert.deepEqual(b.given(), ["never acknowledged", "behind it"]);
  });

  test("a full stream holds up only its own gateway's mail, and loses none", async () => {
    await using fleet = await startFleet(["a", "b", "c"]);
    const [a, b] = fleet.gateways;
    await b.crash();
    await fleet.broker.use(({ streams }) => streams.update(streamOf("b"), { max_msgs: 2 }));
    const sent = await Array.fromAsync(numbers(4), (text) => a.send("dev@b", text));
    await until(async () => /error: b is .* maximum messages/.test(await a.status()));
    await a.reaches(await a.send("dev@c", "elsewhere"), "delivered");
    b.start();
    await a.reaches(sent[3], "delivered");
    assert.deepEqual(b.given(), numbers(4));
  });

  test("a key is rotated with no mail lost, even if the old one is dropped too soon", async () => {
    await using fleet = await startFleet(["a", "b"]);
    const [a, b] = fleet.gateways;
    const rotate = async (text: string, keepOld: boolean) => {
      await b.crash();
      const sent = await a.send("dev@b", text);
      await holds(fleet.broker, "b", 1);
      await a.crash();
      const { keyFile, publicKey } = newKey();
      a.config.keyFile = keyFile;
      b.config.gateways.a.publicKey = keepOld ? [publicKey, b.config.gateways.a.publicKey] : publicKey;
      b.start();
      await holds(fleet.broker, "b", 0);
      assert.equal(b.message({ id: `a.${sent.id}` }) !== undefined, keepOld);
      a.start();
      await a.reaches(sent, "delivered");
      await holds(fleet.broker, "b", 0);
    };
    await rotate("both keys listed", true);
    await rotate("old key dropped", false);
    assert.deepEqual(b.given(), ["both keys listed", "old key dropped"]);
  });
});
