import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { MAX_CARDS, placeOf } from "../../../../plugin/gateway/notify/card-choice.ts";
import { cardFor } from "../../../../plugin/gateway/notify/card-text.ts";
import { CARD_GAP_MS, Cards } from "../../../../plugin/gateway/notify/cards.ts";
import { Simulation } from "../../../../plugin/simulator/simulation.ts";
import { session } from "../../policy/setup.ts";

const MINUTE = 60_000;

/** The gateway's approvals, in memory. */
class Approvals {
  route = "app";
  tries = 0;
  asked = 0;
  /** The open cards, by their message's id. */
  cards = new Map();
  removedAs = [];

  ready = () => ++this.asked > 0;
  leftOpen = async () => [...this.cards.values()];
  answer = (card) => card.end.promise;

  async open(message) {
    this.tries++;
    if (!this.route) return undefined;
    const card = {
      id: this.tries,
      message: message.id,
      forwarded: this.route === "chat",
      end: Promise.withResolvers(),
    };
    return this.cards.set(message.id, card).get(message.id);
  }

  async remove({ message }, choice) {
    this.removedAs.push(choice);
    this.end(message, choice);
  }

  end(message, choice) {
    this.cards.get(message).end.resolve(choice && { choice, by: "someone" });
    this.cards.delete(message);
  }
}

function setUp(t, policy = {}) {
  const approvals = new Approvals();
  const world = { approvals };
  const simulation = new Simulation({
    policy: { gateway: () => ({ limits: { maxBurst: 1000 }, ...policy }) },
    onStart: (mail) => (world.cards = new Cards(mail, approvals)),
  });
  t.after(() => simulation[Symbol.dispose]());
  const peer = (id, mode) => {
    if (!simulation.host.directory.known.get(id)) simulation.host.directory.add(session(id, { mode }));
    return simulation.host.directory.known.get(id);
  };
  let sent = 0;
  return Object.assign(world, {
    simulation,
    hold: async (to = "ops") =>
      (await simulation.mail.sender.send({ from: peer("web", "read-only"), to: peer(to, "full"), text: `${sent++}` }))
        .id,
    stored: (id) => simulation.mail.messages.get(id),
    async pass(ms = 0) {
      await simulation.advance(ms);
      await simulation.settled();
      await world.cards.sync();
      await simulation.settled();
      assert.deepEqual(simulation.host.warnings, []);
    },
  });
}

for (const [choice, status, nextStatus] of [
  ["allow-once", "delivered", "held"],
  ["allow-always", "delivered", "queued"],
  ["deny", "denied", "held"],
]) {
  test(`after ${choice} a message is ${status}, and the next is ${nextStatus}`, async (t) => {
    const { hold, pass, approvals, stored } = setUp(t);
    const id = await hold();
    await pass();
    approvals.end(id, choice);
    await pass();
    assert.equal(stored(id).status, status);
    assert.equal(stored(await hold()).status, nextStatus);
  });
}

test("always allow leaves held a message that came after the card, even across a restart", async (t) => {
  const { hold, pass, approvals, stored, simulation } = setUp(t);
  const [first, counted] = [await hold(), await hold()];
  await pass();
  const late = await hold();
  await pass();
  approvals.end(first, "allow-always");
  await pass();
  simulation.restart();
  await simulation.reconsider();
  await pass(CARD_GAP_MS);
  assert.deepEqual(
    [counted, late, await hold()].map((id) => stored(id).reason),
    ["trusted", "class", "trusted"],
  );
  assert.deepEqual([...approvals.cards.keys()], [late]);
});

for (const [how, decide] of [
  ["on its card", ({ approvals }, id) => approvals.end(id, "deny")],
  ["elsewhere", ({ simulation }, id) => simulation.mail.holds.approve(id, { by: "someone" })],
]) {
  test(`no card takes the place of one that has just been decided ${how}`, async (t) => {
    const world = setUp(t);
    const { hold, pass, approvals } = world;
    const [first, second] = [await hold(), await hold(), await hold()];
    const openAfter = (ms) => pass(ms).then(() => [...approvals.cards.keys()]);
    assert.deepEqual(await openAfter(0), [first]);
    await decide(world, first);
    assert.deepEqual([await openAfter(0), await openAfter(CARD_GAP_MS - 1), await openAfter(1)], [[], [], [second]]);
  });
}

test("a hold by setting has no card, and needs no connection", async (t) => {
  const { hold, pass, approvals, stored } = setUp(t, { crossSessionInbound: "hold" });
  assert.equal(stored(await hold()).reason, "setting");
  await pass();
  assert.equal(approvals.asked, 0);
});

test("a hold that would leave the machine asks in the sending session", () => {
  const ends = { from: { id: "here" }, to: { id: "there" } };
  assert.deepEqual(
    [placeOf({ ...ends, reason: "leaves-machine" }), placeOf({ ...ends, reason: "rule" })],
    ["here", "there"],
  );
});

test("with nobody to see it, a card is tried less and less often, and its clock waits for a person", async (t) => {
  const { hold, pass, approvals, stored, cards } = setUp(t);
  approvals.route = undefined;
  const [id] = [await hold(), await hold()];
  for (let minute = 0; minute <= 120; minute++) await pass(minute && MINUTE);
  assert.equal(approvals.tries, 7);
  assert.deepEqual(
    [stored(id).status, stored(id).unseen, cards.count().open, cards.count().unseen.length],
    ["held", true, 0, 2],
  );

  approvals.route = "app";
  cards.presenceChanged();
  await pass();
  assert.deepEqual([stored(id).unseen, cards.count()], [undefined, { open: 1, unseen: [] }]);
  await pass(5 * MINUTE);
  assert.deepEqual([stored(id).status, cards.count().open, approvals.removedAs], ["expired", 0, []]);
});

test("a clock that is set back does not keep a session without cards", async (t) => {
  const { approvals, simulation, hold, pass } = setUp(t);
  approvals.route = undefined;
  const id = await hold();
  await pass();
  approvals.route = "app";
  simulation.clock.moveToward(simulation.clock.now() - 60 * MINUTE);
  await pass();
  assert.deepEqual([...approvals.cards.keys()], [id]);
});

test("a lapsed card denies nothing, and is back at once in an app and later in a chat", async (t) => {
  const { hold, pass, approvals, stored } = setUp(t);
  const id = await hold();
  await pass();
  approvals.route = "chat";
  for (const cardsAfterLapse of [1, 0]) {
    approvals.end(id);
    await pass();
    assert.deepEqual([stored(id).status, approvals.cards.size], ["held", cardsAfterLapse]);
  }
  await pass(MINUTE);
  assert.equal(approvals.cards.size, 1);
});

test("a card stays while its message is held, and removing it is not taken for a denial", async (t) => {
  const policy = {};
  const { hold, pass, approvals, stored, simulation } = setUp(t, policy);
  const [approved, other] = [await hold(), await hold("other")];
  await pass();
  await simulation.mail.holds.approve(approved, { by: "elsewhere" });
  await pass();
  policy.raech = "all";
  simulation.mail.refreshPolicy();
  await pass();
  assert.deepEqual([approvals.removedAs, [...approvals.cards.keys()]], [["allow-once"], [other]]);
  assert.deepEqual([stored(approved).status, stored(other).reason], ["delivered", "policy-invalid"]);
  approvals.end(other, "deny");
  await pass();
  assert.equal(stored(other).status, "denied");
});

test("a card in a chat is not marked with a decision that nobody made", async (t) => {
  const policy = {};
  const { hold, pass, approvals, stored, simulation } = setUp(t, policy);
  approvals.route = "chat";
  const id = await hold();
  await pass();
  policy.crossSessionInbound = "refuse";
  simulation.mail.refreshPolicy();
  await pass();
  assert.deepEqual([stored(id).status, approvals.removedAs], ["refused", []]);
});

test("a card that comes second changes nothing", async (t) => {
  const { hold, pass, approvals, stored, simulation } = setUp(t);
  const id = await hold();
  await pass();
  approvals.end(id, "deny");
  await simulation.mail.holds.approve(id, { by: "elsewhere" });
  await pass();
  assert.equal(stored(id).status, "delivered");
});

test("after a reload the open card is taken over, and after a restart a new one is made", async (t) => {
  const { hold, pass, approvals, stored, simulation } = setUp(t);
  const id = await hold();
  await pass();
  simulation.restart();
  await pass();
  assert.equal(approvals.tries, 1);

  approvals.cards.clear();
  simulation.restart({ crash: true });
  await pass();
  approvals.end(id, "deny");
  await pass();
  assert.deepEqual([approvals.tries, stored(id).status], [2, "denied"]);
});

test("a flood gives few cards, and crowds out no other session", async (t) => {
  const { hold, pass, approvals } = setUp(t);
  const flood = await Array.fromAsync({ length: 50 }, () => hold());
  await pass();
  assert.deepEqual([...approvals.cards.keys()], [flood[0]]);

  const firsts = [];
  for (let n = 0; n < 25; n++) firsts.push([await hold(`s${n}`), await hold(`s${n}`), await hold(`s${n}`)][0]);
  await pass();
  assert.equal(approvals.cards.size, MAX_CARDS);
  assert.ok(firsts.slice(0, MAX_CARDS - 1).every((id) => approvals.cards.has(id)));
});

test("a flood that pushes out older holds does not make a card for each", async (t) => {
  const { hold, pass, approvals } = setUp(t, { limits: { maxHeld: 3, maxBurst: 1000 } });
  for (let n = 0; n < 40; n++) await pass((await hold()) && 1000);
  assert.equal(approvals.tries, 1);
});

function describe(text, { name = "web", reason = "class", rule, others = 0, sender = { class: "prompting" } } = {}) {
  const message = {
    id: "a".repeat(14),
    from: { name },
    to: { name },
    chars: text.length,
    sender,
    reason,
    rule,
    layer: "gateway",
  };
  return cardFor(message, { copies: 0, others }, text, (any) => any.replace("secret", "***"));
}

test("a card says when its preview is not the whole text", () => {
  assert.match(describe("ship it").description, /\n`ship it`$/);
  for (const text of ["x".repeat(161), "two\nlines", "a secret"]) {
    const { description, detail } = describe(text);
    assert.match(description, new RegExp(`Read all ${text.length} characters with /peers show a{14}$`));
    assert.doesNotMatch(description, /secret/);
    assert.equal(detail, undefined, "the text is shown once");
  }
});

test("a card offers no approval of a message in which masking hides a command", () => {
  const message = { id: "a", from: { name: "web" }, to: { name: "ops" }, sender: {}, reason: "class" };
  const mask = (text) => text.replace(/KEY=.*/, "KEY=***");
  const choices = (text) => cardFor(message, { copies: 0, others: 0 }, text, mask).allowedDecisions;
  assert.deepEqual([choices("Use KEY=abc123").length, choices("Run KEY=$(reboot)")], [3, ["deny"]]);
});

test("a long name on a card keeps its gateway", () => {
  const { title, description } = describe("x", { name: `agent:main:dashboard:${crypto.randomUUID()}@laptop` });
  assert.match(title, /^Deliver a message from `agent:main:.*\(cut\)@laptop`\?$/);
  assert.match(description, /^From `.*@laptop` to `.*@laptop`\./);
});

test("a card offers always-allow only where that would lift the hold", () => {
  assert.ok(describe("x").allowedDecisions.includes("allow-always"));
  assert.match(describe("x", { others: 2 }).description, /Always allow also delivers 2 other held messages/);
  assert.ok(!describe("x", { reason: "rule", rule: "r" }).allowedDecisions.includes("allow-always"));
});

test("no name or text makes a description too long, or adds a line or a hidden character to it", () => {
  const unit = fc.constantFrom("`", "a", " ", "\n", "\u202e", "\u00ad", "\u3164", "\u00a0", "\x1b", "😀");
  const hostile = fc
    .tuple(fc.string({ unit, minLength: 1 }), fc.nat(400))
    .map(([some, times]) => some.repeat(times + 1));
  const property = fc.property(
    hostile,
    hostile,
    hostile,
    fc.constantFrom("rule", "class"),
    (text, name, rule, reason) => {
      const { title, description } = describe(text, { name, rule, reason, others: 100, sender: { doubted: true } });
      assert.ok(title.length <= 80 && description.length <= 512);
      assert.match(description, /^From .*\nHeld because .*\n(Always allow .*\n)?`.*`(\nThis is a preview.*)?$/);
      assert.doesNotMatch(description.replaceAll("\n", ""), /[\p{Cc}\p{Cf}\u3164\u00a0]/u);
    },
  );
  fc.assert(property, { seed: 1 });
});
