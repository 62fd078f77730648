import assert from "node:assert/strict";
import { createPublicKey, generateKeyPairSync } from "node:crypto";
import { test } from "node:test";
import fc from "fast-check";
import { Assembler } from "../../../plugin/remote/assembler.ts";
import { subjectOf } from "../../../plugin/remote/broker.ts";
import { Codec } from "../../../plugin/remote/codec.ts";
import {
  BadInput,
  BLOCK_BYTES,
  BODY_BYTES,
  PACKET_BYTES,
  PART_BYTES,
  verifyPacket,
} from "../../../plugin/remote/wire.ts";
import { encryptedPacket, mailBody, partsOf, rawPacket } from "../../harness/packets.ts";
import { fuzzing } from "../../harness/fuzzing.ts";

const seeded = fuzzing(300);
const key = generateKeyPairSync("ed25519").privateKey;
const gateways = new Map([["a", { keys: [createPublicKey(key)] }]]);
const label = { type: "mail", from: "a", to: "b", id: "m", expires: 1 } as const;
const { x, d } = generateKeyPairSync("x25519").privateKey.export({ format: "jwk" });
const state = {
  mail: { host: { now: () => 1 } },
  settings: { key },
  peerKeys: { keyOf: () => x },
  ownKeys: { privateKeyOf: (publicKey) => (publicKey === x ? d : undefined) },
};
const codecOf = (partBytes = PART_BYTES) => new Codec(state as never, partBytes);
const codec = codecOf();
const encrypted = (text: string, by = codec) => by.pack(label, mailBody({ at: 1, text }) as never)();

async function open(packets: Uint8Array[]) {
  const assembler = new Assembler();
  const bodies = [];
  for (const data of packets) {
    const packet = verifyPacket(data, "b", gateways);
    const bytes = assembler.add(packet);
    if (bytes) bodies.push(await codec.read(packet.header.type, packet.header, bytes));
  }
  return bodies;
}

test("any text comes out as it went in, whatever the size of a part", async () => {
  const unit = fc.integer({ min: 0, max: 0xffff }).map((code) => String.fromCharCode(code));
  const roundTrip = async (partBytes: number, text: string) =>
    assert.equal((await open(await encrypted(text, codecOf(partBytes))))[0].text, text);
  const text = fc.string({ unit, maxLength: 600, size: "max" });
  await fc.assert(fc.asyncProperty(fc.integer({ min: 200, max: 2000 }), text, roundTrip), fuzzing(40));
});

test("packets of one connection are read in any order and twice, and no two are alike", async () => {
  const [[one], [two], [same]] = await Promise.all(["one", "two", "two"].map((text) => encrypted(text)));
  assert.deepEqual(
    (await open([two, one, two])).map(({ text }) => text),
    ["two", "one", "two"],
  );
  assert.notEqual(partsOf(two).header.digest, partsOf(same).header.digest);
});

test("a change to any one byte, and any cut, is turned away", async () => {
  const [packet] = await encrypted("hello");
  for (let at = 0; at < packet.length; at++) {
    await assert.rejects(open([packet.with(at, packet[at] ^ (1 << (at % 8)))]), BadInput, `byte ${at}`);
    await assert.rejects(open([packet.subarray(0, at)]), BadInput, `cut at ${at}`);
  }
});

test("a body cannot be read under another header, even one that is signed", async () => {
  const { header, body } = partsOf((await encrypted("hello"))[0]);
  const other = partsOf((await encrypted("other", codecOf()))[0]).header.hpke;
  const senders = new Map([...gateways, ["c", gateways.get("a")]]);
  const changes = [{ type: "receipt" }, { from: "c" }, { to: "c" }, { id: "n" }, { expires: 2 }, { at: 2 }];
  const ofHpke = ["enc", "salt"].map((field) => ({ hpke: { ...header.hpke, [field]: other[field] } }));
  const read = (change) => {
    const packet = verifyPacket(rawPacket(key, { ...header, ...change }, body), change.to ?? "b", senders);
    return codec.read(packet.header.type, packet.header, packet.part);
  };
  for (const change of [...changes, ...ofHpke]) await assert.rejects(read(change), { reason: "unreadable" });
  assert.equal((await read({})).text, "hello");
});

test("a signed packet with any value in any field is read, or turned away in words that hold none of it", async () => {
  const { header, body } = partsOf((await encrypted("hello"))[0]);
  const bodyFields = [...Object.keys(mailBody()), "marks", "powers", "after", "replyTo", "replyAddress", "<b>"];
  const value = fc.oneof(
    fc.jsonValue(),
    fc.constantFrom("<b>", ["<b>"], { "<b>": 1 }, "announcement", "receipt", "roster", 1, "A".repeat(43)),
  );
  const packets = fc.oneof(
    fc.tuple(fc.constantFrom(...Object.keys(header)), value).map(
      ([field, junk]) =>
        () =>
          rawPacket(key, { ...header, [field]: junk }, body),
    ),
    fc.tuple(fc.constantFrom("key", "enc", "salt"), value).map(
      ([field, junk]) =>
        () =>
          rawPacket(key, { ...header, hpke: { ...header.hpke, [field]: junk } }, body),
    ),
    fc.tuple(fc.constantFrom(...bodyFields), value).map(
      ([field, junk]) =>
        () =>
          encryptedPacket(key, x, {}, mailBody({ [field]: junk })),
    ),
    fc.uint8Array().map((noise) => () => rawPacket(key, header, Buffer.from(noise))),
  );
  const outcomes = new Set();
  const property = async (make) => {
    const packet = await make();
    try {
      outcomes.add((await open([packet])).length);
    } catch (error) {
      assert.ok(error instanceof BadInput);
      assert.doesNotMatch(error.message, /<b>/);
      outcomes.add(error.reason);
    }
  };
  await fc.assert(fc.asyncProperty(packets, property), seeded);
  assert.ok(outcomes.has(1) && outcomes.has("malformed") && outcomes.has("unreadable"));
});

test("mail, receipts and inquiries are read only if they are encrypted and of version 2", async () => {
  const { header, body } = partsOf((await encrypted("hello"))[0]);
  for (const type of ["mail", "receipt", "inquiry"]) {
    await assert.rejects(open([rawPacket(key, { type }, mailBody())]), { reason: "malformed" });
    await assert.rejects(open([rawPacket(key, { type, v: 1 }, mailBody())]), { reason: "unknown-version" });
  }
  await assert.rejects(open([rawPacket(key, { ...header, v: 1 }, body)]), { reason: "unknown-version" });
  await assert.rejects(open([rawPacket(key, { ...header, v: 1, type: "roster" }, body)]), { reason: "malformed" });
  await assert.rejects(open([rawPacket(key, { v: 1, type: "announcement" }, { key: x })]), {
    reason: "unknown-version",
  });
});

test("all receipts have one size", async () => {
  const short = { at: 1, status: "held", reason: "rule" };
  const noAnswer = { why: "silent", status: "refused", reason: "too-many-recipients" };
  const long = {
    at: 8e15,
    status: "delivered",
    reason: "own-child",
    layer: "managed",
    rule: "r".repeat(64),
    confined: true,
    noAnswer,
  };
  const [[one], [other]] = await Promise.all(
    [short, long].map((body) => codec.pack({ ...label, type: "receipt" }, body)()),
  );
  assert.equal(one.length, other.length);
});

test("noise is turned away", async () => {
  const signature = (await encrypted("hello"))[0].subarray(0, 87);
  const line = fc.json().map((json) => Buffer.concat([signature, Buffer.from(`${json}\n`)]));
  await fc.assert(
    fc.asyncProperty(fc.oneof(fc.uint8Array(), line), (data) => assert.rejects(open([data]), BadInput)),
    seeded,
  );
});

test("deep nesting is malformed, not a crash", async () => {
  const packet = await encryptedPacket(key, x, {}, "[".repeat(100_000) + "]".repeat(100_000));
  await assert.rejects(open([packet]), { reason: "malformed" });
});

test("a body that is not UTF-8 is malformed", async () => {
  const packet = await encryptedPacket(key, x, {}, Buffer.from(JSON.stringify(mailBody({ text: "café" })), "latin1"));
  await assert.rejects(open([packet]), { reason: "malformed" });
});

test("parts make a body only when they are all there, in order", async () => {
  const [one, two, three] = await encrypted("x".repeat(2 * PART_BYTES));
  const other = await encrypted("y".repeat(2 * PART_BYTES));
  assert.deepEqual(await open([one, three]), []);
  assert.deepEqual(await open([two, three]), []);
  assert.deepEqual(await open([one, other[1], three]), []);
  assert.equal((await open([one, two, one, two, two, ...(await encrypted("between")), three, three])).length, 2);
});

test("a body may have 8 MiB with its padding and its tag, and no more", async () => {
  const room = BODY_BYTES - BLOCK_BYTES - JSON.stringify(mailBody({ at: 1, text: "" })).length;
  const packets = await encrypted("x".repeat(room));
  assert.ok(packets.length === 32 && packets.every(({ length }) => length <= PACKET_BYTES));
  assert.equal((await open(packets))[0].text.length, room);
  assert.throws(() => encrypted("x".repeat(room + 1)), { reason: "oversized" });
});

test("no name adds a token or a wildcard to a subject, and no two share one", () => {
  assert.equal(subjectOf({ type: "mail", from: "a.b", to: "a_2eb", id: "* >" }), "peers.a_5f2eb.a_2eb.mail._2a_20_3e");
});
