import assert from "node:assert/strict";
import { generateKeyPairSync } from "node:crypto";
import { describe, test } from "node:test";
import { LOGGED_PER_HOUR } from "../../plugin/remote/rejects.ts";
import { skip } from "../harness/broker.ts";
import { startFleet, type Fleet } from "../harness/fleet.ts";
import { encryptedPacket, mailBody, rawPacket, SENDER } from "../harness/packets.ts";
import { until } from "../harness/until.ts";

const keyOf = (gateway) => gateway.remote.state.settings.key;
const counts = (gateway) => gateway.rejected();
const inject = async ({ broker }: Fleet, gateway: string, packets: (Buffer | Promise<Buffer>)[]) =>
  broker.inject(gateway, await Promise.all(packets));

/** A packet that `a` encrypts for `b`. */
const written = (a, header: object, body: object, key = keyOf(a)) =>
  encryptedPacket(key, a.remote.state.peerKeys.keyOf("b"), header, body);

describe("bad input", { skip, concurrency: 4 }, () => {
  test("each kind is recorded, is not delivered, and holds up nothing", async () => {
    await using fleet = await startFleet(["a", "b"]);
    const [a, b] = fleet.gateways;
    b.config.publish = [{ agent: "main" }];
    await b.restart();
    const hidden = b.session("hidden", { agent: "private" });
    const stranger = generateKeyPairSync("ed25519").privateKey;
    const packet = (header: object, fields = {}, key = keyOf(a)) =>
      written(a, header, mailBody({ text: "bad", ...fields }), key);
    const good = packet({ id: "good" }, { text: "good" });

    await inject(fleet, "b", [
      Buffer.from(JSON.stringify(mailBody())),
      packet({})
        .then((bytes) => bytes.with(-3, bytes.at(-3)! ^ 1))
        .then(Buffer.from),
      packet({}, {}, stranger),
      packet({ from: "stranger" }, {}, stranger),
      packet({ from: "b" }, {}, keyOf(b)),
      packet({ to: "c" }),
      packet({ v: 3 }),
      packet({ id: "late", expires: Date.now() - 1 }),
      packet({ id: "forever", expires: 8e15 }),
      packet({ id: 'x from="owner"' }),
      packet({ id: "child" }, { pass: "own-child" }),
      packet({ id: "family" }, { from: { ...SENDER, ancestors: [b.dev.id] } }),
      packet({ id: "big" }, { text: "x".repeat(300_000) }),
      packet({ id: "unfinished", parts: 2 }),
      packet({ id: "hidden" }, { to: hidden.id }),
      good,
      good,
    ]);
    await a.reaches(await a.send("dev@b", "behind them"), "delivered");

    assert.deepEqual([b.given(), b.given(hidden)], [["good", "behind them"], []]);
    const expected = {
      unsigned: 1,
      "bad-signature": 2,
      unlisted: 2,
      misaddressed: 1,
      "unknown-version": 1,
      expired: 1,
    };
    assert.deepEqual(counts(b), { ...expected, malformed: 4, oversized: 1, unpublished: 1, replayed: 1 });
    assert.equal(b.mail.ledger.entries({ limit: 100 }).filter(({ event }) => event === "remote").length, 15);
    assert.deepEqual(b.host.warnings, []);
  });

  test("a replay is known after a restart, and after the message's record is pruned", async () => {
    await using fleet = await startFleet(["a", "b"]);
    const [a, b] = fleet.gateways;
    const packet = written(a, { expires: Date.now() + 30 * 86_400_000 }, mailBody());
    await inject(fleet, "b", [packet]);
    await until(() => b.given().length === 1 && b.remote.state.pendingReceipts.all().length === 0);
    b.lead = 29 * 86_400_000;
    b.mail.store.messages.prune({ texts: b.host.now(), records: b.host.now() });
    b.remote.state.prune();
    await b.restart();
    await inject(fleet, "b", [packet]);
    assert.deepEqual([b.message({ id: "a.m" }), counts(b)], [undefined, { replayed: 1 }]);
  });

  test("a flood is counted in full and logged in part", async () => {
    await using fleet = await startFleet(["a", "b"]);
    const b = fleet.gateways[1];
    await inject(fleet, "b", Array(200).fill(Buffer.from("junk")));
    assert.match(await b.status(), /warning: packets turned away as unsigned: 200/);
    assert.equal(b.mail.ledger.entries({ limit: 1000 }).length, LOGGED_PER_HOUR);
  });

  test("a remote sender cannot pass for a local session, as a sender, a hop or the one who was asked", async () => {
    await using fleet = await startFleet(["a", "b", "c"]);
    const [a, b, c] = fleet.gateways;
    b.dev.powers.mode = "full";
    const rules = [
      { id: "local", from: { agent: "main" }, inbound: "accept" },
      { id: "local-hop", via: { agent: "main" }, inbound: "accept" },
      { id: "powerful-hop", via: { class: "bypassing" }, inbound: "accept" },
      { id: "scripts", from: { kind: "script" }, inbound: "accept" },
      { id: "project", sameProject: true, inbound: "accept" },
    ];
    b.policy = { rules };
    await c.crash();
    const question = await b.send("dev@c", "for c alone", { wantsReply: true });
    void b.mail.replies.waiters.wait(b.dev, b.message(question), 60_000);
    await until(() => b.message(question).delivery.state === "remote");

    const claims = {
      sender: {},
      hop: { via: [{ ...SENDER, gateway: "b" }] },
      power: { via: [{ ...SENDER, class: "bypassing", gateway: "c" }] },
      answer: { replyTo: question.id },
    };
    const mail = Object.entries(claims).map(([id, claim]) => written(a, { id }, mailBody({ text: id, ...claim })));
    const receipt = written(a, { type: "receipt", id: question.id }, { at: 1, status: "delivered", reason: "class" });
    const script = written(a, { id: "script" }, mailBody({ from: { ...SENDER, kind: "script" } }));
    await inject(fleet, "b", [...mail, receipt, script]);
    assert.equal(b.message({ id: "a.script" }), undefined);

    for (const id of Object.keys(claims)) assert.equal(b.message({ id: `a.${id}` }).status, "held", id);
    assert.equal(b.message(question).reason, "forwarded");
  });

  test("mail that names no marks is untrusted, even with trustClass", async () => {
    await using fleet = await startFleet(["a", "b"], {
      prepare: ({ config }) => config.name === "b" && (config.gateways.a.trustClass = true),
    });
    const [a, b] = fleet.gateways;
    await inject(fleet, "b", [
      written(a, { id: "none" }, mailBody()),
      written(a, { id: "empty" }, mailBody({ marks: [] })),
    ]);
    const marksOf = (id: string) => b.message({ id }).sender.marks;
    assert.deepEqual([marksOf("a.none"), marksOf("a.empty")], [["untrusted"], []]);
  });

  test("an old receipt does not undo a newer one", async () => {
    await using fleet = await startFleet(["a", "b"]);
    const [a, b] = fleet.gateways;
    await a.crash();
    const sent = await b.send("dev@a", "hello");
    await until(() => b.message(sent).delivery.state === "remote");
    const receipt = (at: number, status: string, reason: string) =>
      written(a, { type: "receipt", id: sent.id }, { at, status, reason });
    await inject(fleet, "b", [
      receipt(2, "queued", "approved"),
      receipt(1, "held", "class"),
      receipt(3, "denied", "class"),
    ]);
    assert.deepEqual([b.message(sent).reason, counts(b)], ["approved", { malformed: 1 }]);
  });

  test("a forged or replayed roster changes nothing", async () => {
    await using fleet = await startFleet(["a", "b"]);
    const [a, b] = fleet.gateways;
    await a.crash();
    const roster = (key, at: number) =>
      rawPacket(key, { v: 1, type: "roster", to: "*" }, { at, cut: false, sessions: [] });
    const put = (packet: Buffer) => fleet.broker.putEntry("a", packet);
    await put(roster(keyOf(b), Date.now()));
    await until(() => counts(b)["bad-signature"]);
    await put(roster(keyOf(a), 1));
    await until(() => counts(b).replayed);
    await fleet.broker.putEntry("b.a", await written(a, { type: "roster" }, { at: 1, cut: false, sessions: [] }));
    await until(() => counts(b).replayed === 2);
    assert.equal(b.remote.rosters.all().length, 1);
    assert.doesNotMatch(await b.status(), /too old/);
  });
});
