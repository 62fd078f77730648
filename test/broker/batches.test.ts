import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { describe, test } from "node:test";
import { BATCH } from "../../plugin/remote/broker.ts";
import { skip } from "../harness/broker.ts";
import { startFleet } from "../harness/fleet.ts";
import { until } from "../harness/until.ts";

const policy = { limits: { maxBurst: 1000, maxQueued: 1000 } };
const numbers = (count: number) => Array.from({ length: count }, (_, n) => `message ${n}`);
const sendAll = (from, texts, to = "dev@b") => Array.fromAsync(texts, (text) => from.send(to, text));
const allReach = (from, sent) => Array.fromAsync(sent, (one) => from.reaches(one, "delivered"));

/** For each call of the method, the number of the commit that it was part of. */
function commitsOf(t, { mail }, object, method) {
  const commits: number[] = [];
  let commit = 0;
  const original = object[method].bind(object);
  t.mock.method(object, method, (...given) => {
    commits.push(commit);
    mail.afterCommit(() => commit++);
    return original(...given);
  });
  return commits;
}

describe("mail that comes in a row", { skip, concurrency: 4 }, () => {
  test("it leaves and arrives in batches", async (t) => {
    await using fleet = await startFleet(["a", "b"], { policy });
    const [a, b] = fleet.gateways;
    const left = commitsOf(t, a, a.mail.courier.deliveries, "sendAway");
    await b.crash();
    await fleet.broker.kill();
    await until(() => !a.remote.link);
    const sent = await sendAll(a, numbers(3 * BATCH));
    await fleet.broker.start();
    await until(async () => (await fleet.broker.waitingFor("b")).length === sent.length);
    assert.deepEqual([left.length, new Set(left).size], [sent.length, 3]);

    const came = commitsOf(t, b, b.mail.sender, "admit");
    b.start();
    await allReach(a, sent);
    assert.deepEqual(b.given(), numbers(sent.length));
    assert.ok(came.length === sent.length && new Set(came).size < sent.length, came.join());
  });

  test("while the receiver's store is locked, nothing is acknowledged, and then all arrives once and in order", async (t) => {
    await using fleet = await startFleet(["a", "b"], { policy });
    const [a, b] = fleet.gateways;
    const warn = t.mock.method(b.host, "warn", () => {});
    using other = new DatabaseSync(b.simulation.file);
    other.exec("BEGIN IMMEDIATE");
    const sent = await sendAll(a, numbers(2 * BATCH + 1));
    await until(() => warn.mock.calls.filter(({ arguments: [doing] }) => /packet/.test(doing)).length >= 3);
    await until(async () => (await fleet.broker.waitingFor("b")).length === sent.length);
    assert.deepEqual(b.given(), []);
    other.exec("ROLLBACK");
    await allReach(a, sent);
    assert.deepEqual(b.given(), numbers(sent.length));
  });

  test("of several replies to a waiting send, only the first passes the class table", async () => {
    await using fleet = await startFleet(["a", "b"]);
    const [a, b] = fleet.gateways;
    b.dev.powers.mode = "full";
    a.policy = { crossSessionInbound: "accept" };
    a.host.model = () => {};
    const question = await b.send("dev@a", "question", { wantsReply: true });
    void b.mail.replies.waiters.wait(b.dev, b.message(question), 60_000);
    await b.reaches(question, "delivered");
    const sent = await Promise.all(numbers(4).map((text) => a.send("dev@b", text, { replyTo: `b.${question.id}` })));
    await a.reaches(sent[0], "delivered");
    for (const later of sent.slice(1)) await a.reaches(later, "held/class");
    assert.deepEqual(b.given(), numbers(1));
  });

  test("a message that is turned away does not touch those around it", async () => {
    await using fleet = await startFleet(["a", "b"], { policy, prepare: (gateway) => gateway.session("gone") });
    const [a, b] = fleet.gateways;
    await a.sees("gone@b");
    await b.crash();
    const sent = [await a.send("dev@b", "first"), await a.send("gone@b", "lost"), await a.send("dev@b", "last")];
    await until(async () => (await fleet.broker.waitingFor("b")).length === 3);
    b.host.directory.delete("agent:main:gone");
    b.start();
    await a.reaches(sent[1], "refused/unreachable");
    await a.reaches(sent[2], "delivered");
    assert.deepEqual([b.given(), b.rejected()], [["first", "last"], { unpublished: 1 }]);
  });

  test("a fault in one message undoes no other, and that message is sent again", async (t) => {
    await using fleet = await startFleet(["a", "b"], { policy });
    const [a, b] = fleet.gateways;
    await b.crash();
    const sent = await sendAll(a, numbers(3));
    await until(async () => (await fleet.broker.waitingFor("b")).length === 3);
    t.mock.method(b.host, "warn", () => {});
    const admit = b.mail.sender.admit.bind(b.mail.sender);
    const broken = t.mock.method(b.mail.sender, "admit", (application) => {
      const message = admit(application);
      if (application.text === "message 1") throw new Error("broken");
      return message;
    });
    b.start();
    await a.reaches(sent[0], "delivered");
    await until(async () => (await fleet.broker.waitingFor("b")).length === 0);
    assert.deepEqual(b.given(), numbers(1));
    broken.mock.restore();
    await allReach(a, sent);
    assert.deepEqual(b.given(), numbers(3));
  });

  test("when the first of a batch is stopped at the last moment, the others leave in order", async (t) => {
    await using fleet = await startFleet(["a", "b"], { policy });
    const [a, b] = fleet.gateways;
    await fleet.broker.kill();
    await until(() => !a.remote.link);
    const first = await a.send("dev@b", "stopped");
    const sent = await sendAll(a, numbers(BATCH + 2));
    const { review } = a.mail.holds;
    const withCurrent = review.withCurrent.bind(review);
    t.mock.method(review, "withCurrent").mock.mockImplementationOnce(async (...given) => {
      await a.mail.control.stop(first.task, "owner");
      return withCurrent(...given);
    });
    await fleet.broker.start();
    await allReach(a, sent);
    assert.deepEqual([a.message(first).reason, b.given()], ["stopped", numbers(sent.length)]);
  });
});
