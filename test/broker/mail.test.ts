import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { sourcesIn } from "../../plugin/mail/provenance/sources.ts";
import { sendAndWait } from "../../plugin/tools/sending.ts";
import { skip } from "../harness/broker.ts";
import { startFleet } from "../harness/fleet.ts";
import { until } from "../harness/until.ts";

const by = { by: "owner" };

function ask(gateway, args) {
  gateway.host.beginTurn(gateway.dev.id);
  return sendAndWait({ mail: gateway.mail, caller: gateway.dev } as never, args);
}

describe("mail between gateways", { skip, concurrency: 4 }, () => {
  test("a message is delivered, with a way to answer it", async () => {
    await using fleet = await startFleet(["laptop", "build.example_1"]);
    const [laptop, build] = fleet.gateways;
    const sent = await laptop.send("Dev@Build.Example_1", "hello");
    assert.deepEqual([sent.status, sent.reason, sent.to], ["queued", "forwarded", "dev@build.example_1"]);
    await laptop.reaches(sent, "delivered/class");
    assert.deepEqual(build.given(), ["hello"]);
    assert.match(build.prompts(), /from="dev@laptop" key="agent:main:dev" gateway="laptop"/);

    build.policy = { reach: "self" };
    const { to, replyTo } = JSON.parse(`${/peers_send (.*),"message"/.exec(build.prompts())![1]}}`);
    assert.equal((await build.send(to, "out of reach")).reason, "unreachable");
    await build.reaches(await build.send(to, "hello to you", { replyTo }), "delivered");
    assert.match(laptop.prompts(), new RegExp(`inReplyTo="${sent.id}"`));
    assert.deepEqual([laptop.host.warnings, build.host.warnings], [[], []]);
  });

  test("each of the receiver's decisions reaches the sender", async () => {
    await using fleet = await startFleet(["a", "b"]);
    const [a, b] = fleet.gateways;
    b.policy = { rules: [{ id: "ask-first", from: { gateway: "a" }, inbound: "hold", expires: "1h" }] };
    const [approved, denied, lapsed] = await Array.fromAsync(["one", "two", "three"], (text) => a.send("dev@b", text));
    const held = await a.reaches(lapsed, "held/rule");
    assert.deepEqual([held.layer, held.rule], ["gateway", "ask-first"]);
    assert.deepEqual(await a.mail.holds.list(), []);
    assert.equal((await a.mail.holds.approve(lapsed.id, by))?.decided, false);

    b.host.beginTurn(b.dev.id);
    await b.mail.holds.approve(`a.${approved.id}`, by);
    await a.reaches(approved, "queued/approved");
    b.host.endTurn(b.dev.id);
    await a.reaches(approved, "delivered/approved");
    await b.mail.holds.deny(`a.${denied.id}`, by);
    await a.reaches(denied, "denied");
    b.lead = 3_600_000;
    await a.reaches(lapsed, "expired/timeout");
    b.policy = { crossSessionInbound: "refuse" };
    await a.reaches(await a.send("dev@b", "four"), "refused/setting");

    assert.deepEqual(b.given(), ["one"]);
    assert.equal(a.mail.store.table("outbox").all(`model ${a.dev.id}`).length, 3);
  });

  test("a claim to be bypassing is held until its gateway is trusted, and ends with its listing", async () => {
    await using fleet = await startFleet(["a", "b"], { prepare: ({ dev }) => (dev.powers.mode = "full") });
    const [a, b] = fleet.gateways;
    const first = await a.send("dev@b", "first");
    await a.reaches(first, "held/class");
    b.config.gateways.a.trustClass = true;
    await b.restart();
    await a.reaches(first, "delivered/class");

    b.host.connected = false;
    const second = await a.send("dev@b", "second");
    await a.reaches(second, "queued/class");
    b.config.gateways.a.trustClass = false;
    await b.restart();
    await a.reaches(second, "held/class");

    delete b.config.gateways.a;
    await b.restart();
    assert.equal(b.message({ id: `a.${second.id}` }).status, "refused");
    assert.deepEqual(b.given(), ["first"]);
  });

  test("no byte of an isolated message reaches the broker before a person approves", async () => {
    await using fleet = await startFleet(["a", "b"]);
    const [a, b] = fleet.gateways;
    await b.crash();
    await fleet.broker.use(async (_, connection) => {
      let traffic = "";
      connection.subscribe(">", { callback: (_, message) => void (traffic += message.subject + message.string()) });
      await connection.flush();
      // The first was accepted a moment before the policy changed.
      const early = await a.send("dev@b", "secret one");
      a.policy = { isolatePeerMachines: true };
      const late = await a.send("dev@b", "secret two");
      const open = await a.send("dev@b", "approved at once");
      await a.reaches(early, "held/leaves-machine");
      await a.mail.holds.approve(open.id, by);
      await until(async () => (await fleet.broker.waitingFor("b")).join().includes(open.id));
      await connection.flush();

      assert.equal((await fleet.broker.waitingFor("b")).length, 1);
      assert.match(traffic, new RegExp(open.id));
      assert.doesNotMatch(traffic, new RegExp(`${early.id}|${late.id}`));
      await a.mail.holds.approve(late.id, by);
      await until(async () => (await fleet.broker.waitingFor("b")).join().includes(late.id));
    });
  });

  test("a waiting send gets its reply, past the class table", async () => {
    await using fleet = await startFleet(["a", "b"]);
    const [a, b] = fleet.gateways;
    b.dev.powers.mode = "full";
    b.policy = { crossSessionInbound: "accept" };
    b.host.model = ({ id }) => b.host.endTurn(id, "42");
    const result = await ask(a, { to: "dev@b", message: "How many?", timeoutSeconds: 60 });
    assert.deepEqual([result.status, result.reply], ["delivered", "42"]);

    const again = await b.send("dev@a", "and one more thing", { replyTo: `a.${result.id}` });
    await b.reaches(again, "held/class");
  });

  test("a conversation takes no more turns than the stricter gateway allows", async () => {
    await using fleet = await startFleet(["a", "b"], { policy: { limits: { maxChain: 1 } } });
    const [a, b] = fleet.gateways;
    b.policy = { limits: { maxChain: 1, maxPingPongTurns: 3 } };
    for (const { host } of [a, b]) host.model = ({ id }) => host.endTurn(id, "go on");
    await a.send("dev@b", "start", { converse: true });
    await until(() => a.given().length === 2);
    await a.reaches(await a.send("dev@b", "marker"), "delivered");
    assert.deepEqual(b.given(), ["start", "go on", "marker"]);
    assert.deepEqual(a.given(), ["go on", "go on"]);
  });

  test("a ring over three gateways stops at the chain limit", async () => {
    await using fleet = await startFleet(["a", "b", "c"], { policy: { limits: { maxChain: 7 } } });
    const receipts = [];
    for (const [index, gateway] of fleet.gateways.entries()) {
      gateway.host.model = async ({ id }) => {
        receipts.push(await gateway.send(`dev@${"bca"[index]}`, `hop ${receipts.length}`));
        gateway.host.endTurn(id);
      };
    }
    await fleet.gateways[0].send("dev@b", "start");
    await until(() => receipts.at(-1)?.reason === "chain-limit");
    assert.equal(fleet.gateways.flatMap((gateway) => gateway.given()).length, 7);
  });

  test("via rules see hops on other gateways, and a local one that comes back", async () => {
    const rules = [
      { id: "not-from-a", via: { gateway: "a", agent: "support" }, inbound: "refuse" },
      { id: "not-laundered", via: { agent: "support" }, inbound: "hold" },
    ];
    await using fleet = await startFleet(["a", "b", "c"]);
    const [a, b, c] = fleet.gateways;
    a.policy = c.policy = { rules };
    const passedOn = [];
    b.host.model = async ({ id }) => {
      passedOn.push(await b.send("dev@c", "onward"), await b.send("dev@a", "back"));
      b.host.endTurn(id);
    };
    await a.send("dev@b", "from the public", { from: a.session("desk", { agent: "support" }) });
    await until(() => passedOn.length > 0);
    assert.equal((await b.reaches(passedOn[0], "refused")).rule, "not-from-a");
    assert.equal((await b.reaches(passedOn[1], "held")).rule, "not-laundered");
  });

  test("a via rule holds a local hop that comes back in another chain", async () => {
    await using fleet = await startFleet(["a", "b"]);
    const [a, b] = fleet.gateways;
    a.policy = { rules: [{ id: "not-laundered", via: { agent: "support" }, inbound: "hold" }] };
    const sent = await Array.fromAsync([a.dev, a.session("desk", { agent: "support" })], (from) =>
      a.send("dev@b", "hello", { from }),
    );
    for (const receipt of sent) await a.reaches(receipt, "delivered");
    const causes = sent.map(({ id }) => b.message({ id: `a.${id}` }));
    const back = await b.send("dev@a", "both in one turn", { sources: sourcesIn(causes) });
    await until(() => b.message(back).reason !== "forwarded");
    assert.equal(b.message(back).rule, "not-laundered");
  });

  test("a full-size message gets through, and one beyond the wire's limit holds up nothing", async () => {
    await using fleet = await startFleet(["a", "b"]);
    const [a, b] = fleet.gateways;
    const full = "語".repeat(1_048_574);
    await a.reaches(await a.send("dev@b", full), "delivered");
    assert.ok(b.given()[0] === full);

    a.policy = { limits: { maxMessageChars: 10_000_000 } };
    const [huge, tooLong, small] = await Array.fromAsync(["x".repeat(9_000_000), "x".repeat(2_000_000), "y"], (text) =>
      a.send("dev@b", text),
    );
    await a.reaches(small, "delivered");
    assert.deepEqual([a.message(huge).reason, a.message(tooLong).reason], ["too-large", "too-large"]);
  });

  test("a gateway that publishes nothing can send, and both sides are told that no reply can come", async () => {
    await using fleet = await startFleet(["a", "b"], {
      prepare: ({ config }) => config.name === "a" && delete config.publish,
    });
    const [a, b] = fleet.gateways;
    const sent = await ask(a, { to: "dev@b", message: "one way", timeoutSeconds: 600 });
    assert.match(sent.next, /no reply address/);
    await a.reaches(sent, "delivered");
    assert.match(b.prompts(), /It has no reply address/);
    assert.deepEqual(b.remote.rosters.all(), []);
    assert.equal(
      (await b.send("remote:agent:main:dev@a", "answer", { replyTo: `a.${sent.id}` })).reason,
      "unreachable",
    );
  });
});

describe("the directory", { skip, concurrency: 4 }, () => {
  test("it holds the published sessions alone, newest first, without their folders", async () => {
    await using fleet = await startFleet(["a", "b"], {
      prepare(gateway) {
        gateway.config.publish = [{ agent: "ops" }];
        gateway.session("old", { agent: "ops", updatedAt: 1, project: "/srv/folder" });
        gateway.session("new", { agent: "ops", updatedAt: 2 });
        for (const hidden of ["incognito", "archived"]) gateway.session(hidden, { agent: "ops", [hidden]: true });
      },
    });
    const [a, b] = fleet.gateways;
    const names = () => a.remote.rosters.all().map(({ name, offline }) => `${name} ${offline ? "offline" : "remote"}`);
    assert.deepEqual(names(), ["new remote", "old remote"]);
    assert.doesNotMatch(JSON.stringify(a.remote.rosters.of("b")), /folder/);
    assert.equal(a.remote.rosters.cut, false);
    await b.remote.stop();
    await until(() => names().join() === "new offline,old offline");
  });

  test("it says when it is cut, and a session that was cut can still be answered", async () => {
    await using fleet = await startFleet(["a", "b"], {
      prepare: (gateway) => Array.from({ length: 200 }, (_, n) => gateway.session(`s${n}`, { updatedAt: n + 1 })),
    });
    const [a, b] = fleet.gateways;
    assert.deepEqual([b.remote.rosters.cut, b.remote.rosters.all().length], [true, 200]);
    assert.equal((await b.send("dev@a", "not listed")).reason, "unreachable");
    await a.reaches(await a.send("s0@b", "hello"), "delivered");
    await b.reaches(await b.send("remote:agent:main:dev@a", "answer"), "delivered");
  });

  test("a local key that reads like a remote one draws none of its mail", async () => {
    await using fleet = await startFleet(["a", "b"]);
    const [a, b] = fleet.gateways;
    const lookalike = a.session("dev@b");
    assert.equal((await a.send("agent:main:dev@b", "by key")).reason, "ambiguous");
    assert.equal((await a.send("dev@b", "by name")).reason, "ambiguous");
    a.host.model = ({ id }) => a.host.endTurn(id, "answer");
    assert.equal((await ask(b, { to: "dev@a", message: "question", timeoutSeconds: 60 })).reply, "answer");
    assert.deepEqual(a.given(lookalike), []);
  });
});
