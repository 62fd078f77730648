import assert from "node:assert/strict";
import { createPublicKey, generateKeyPairSync } from "node:crypto";
import { test } from "node:test";
import fc from "fast-check";
import { Assembly } from "../../plugin/remote/assembly.ts";
import { subjectOf } from "../../plugin/remote/broker.ts";
import { BadInput, PACKET_BYTES, PART_BYTES, readBody, seal, unseal } from "../../plugin/remote/wire.ts";
import { mailBody, rawPacket } from "../harness/packets.ts";
import { fuzzing } from "../harness/fuzzing.ts";

const seeded = fuzzing(300);
const key = generateKeyPairSync("ed25519").privateKey;
const gateways = new Map([["a", { keys: [createPublicKey(key)] }]]);
const label = { type: "mail", from: "a", to: "b", id: "m", expires: 1 } as const;
const sealed = (text: string) => seal(label, mailBody({ at: 1, text }) as never, key);

function receive(packets: Uint8Array[], assembly = new Assembly()) {
  return packets.flatMap((data) => {
    const packet = unseal(data, "b", gateways);
    const bytes = assembly.add(packet);
    return bytes ? readBody(packet.header.type, packet.header, bytes) : [];
  });
}

test("any text comes out as it went in, wherever it is split", () => {
  const unit = fc.integer({ min: 0, max: 0xffff }).map((code) => String.fromCharCode(code));
  const padding = fc.oneof(fc.constant(0), fc.integer({ min: PART_BYTES - 260, max: PART_BYTES - 200 }));
  const roundTrip = (length: number, tail: string) => {
    const text = "x".repeat(length) + tail;
    assert.ok(receive(sealed(text))[0].text === text);
  };
  fc.assert(fc.property(padding, fc.string({ unit, minLength: 20 }), roundTrip), fuzzing(60));
});

test("a change to any one byte, and any cut, is turned away", () => {
  const [packet] = sealed("hello");
  for (let at = 0; at < packet.length; at++) {
    const changed = Buffer.from(packet);
    changed[at] ^= 1 << (at % 8);
    assert.throws(() => receive([changed]), BadInput, `byte ${at}`);
    assert.throws(() => receive([packet.subarray(0, at)]), BadInput, `cut at ${at}`);
  }
});

test("noise is turned away", () => {
  const signature = sealed("hello")[0].subarray(0, 87);
  const line = fc.json().map((json) => Buffer.concat([signature, Buffer.from(`${json}\n`)]));
  fc.assert(
    fc.property(fc.oneof(fc.uint8Array(), line), (data) => assert.throws(() => receive([data]), BadInput)),
    seeded,
  );
});

test("a signed packet with any value in any field is read, or turned away in words that hold none of it", () => {
  const fields = ["v", "type", "from", "to", "id", "expires", "digest", "part", "parts"];
  const bodyFields = [...Object.keys(mailBody()), "after", "replyTo", "replyAddress", "<b>"];
  const value = fc.oneof(fc.jsonValue(), fc.constantFrom("<b>", ["<b>"], { "<b>": 1 }, "receipt", "roster"));
  const outcomes = new Set();
  const property = (field: string, inHeader: boolean, junk: unknown) => {
    const change = { [field]: junk };
    try {
      outcomes.add(receive([rawPacket(key, inHeader ? change : {}, mailBody(inHeader ? {} : change))]).length);
    } catch (error) {
      assert.ok(error instanceof BadInput);
      assert.doesNotMatch(error.message, /<b>/);
      outcomes.add(error.flaw);
    }
  };
  fc.assert(fc.property(fc.constantFrom(...fields, ...bodyFields), fc.boolean(), value, property), seeded);
  assert.ok(outcomes.has(1) && outcomes.has("malformed"));
});

test("deep nesting is malformed, not a crash", () => {
  assert.throws(() => receive([rawPacket(key, {}, "[".repeat(100_000) + "]".repeat(100_000))]), { flaw: "malformed" });
});

test("parts make a body only when they are all there, in order", () => {
  const [one, two, three] = sealed("x".repeat(2 * PART_BYTES));
  const other = sealed("y".repeat(2 * PART_BYTES));
  assert.deepEqual(receive([one, three]), []);
  assert.deepEqual(receive([two, three]), []);
  assert.deepEqual(receive([one, other[1], three]), []);
  assert.equal(receive([one, two, one, two, two, ...sealed("between"), three, three]).length, 2);
});

test("a body may have 32 parts and no more", () => {
  const room = 32 * PART_BYTES - JSON.stringify(mailBody({ at: 1, text: "" })).length;
  assert.ok(sealed("x".repeat(room)).every(({ length }) => length <= PACKET_BYTES));
  assert.throws(() => sealed("x".repeat(room + 1)), { flaw: "oversized" });
});

test("no name adds a token or a wildcard to a subject, and no two share one", () => {
  assert.equal(subjectOf({ type: "mail", from: "a.b", to: "a_2eb", id: "* >" }), "peers.a_5f2eb.a_2eb.mail._2a_20_3e");
});
