import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { BURST } from "../../../../plugin/gateway/notify/chat-holds.ts";
import { holdPost } from "../../../../plugin/gateway/notify/hold-post-text.ts";
import { HoldPosts } from "../../../../plugin/gateway/notify/hold-posts.ts";
import { Trouble } from "../../../../plugin/gateway/notify/trouble.ts";
import { Simulation } from "../../../../plugin/simulator/simulation.ts";
import { glyphsOf, HIDING_TEXTS } from "../../../harness/chat-filters.ts";
import { throwawayFolder } from "../../../harness/throwaway.ts";
import { session } from "../../policy/setup.ts";

const MINUTE = 60_000;
const chatOf = (to) => ({ owner: `chat:${to}`, route: { channel: "chat", to } });

/** Chat channels, in memory. */
class Channels {
  posts = [];
  /** What happens next, in place of a post or after one. */
  fault?: "before" | "after";
  edits = true;

  mask = (text) => text.replace("password", "***");
  when = (at) => `at ${at}`;
  ready = () => true;

  async once(key, { to }, content) {
    if (this.fault === "before") throw new Error("the channel is down");
    if (!this.posts.some((post) => post.key === key)) this.posts.push({ key, to, ...content });
    if (this.fault === "after") throw new Error("the gateway died");
    return { messageId: key };
  }

  async edit(_route, { messageId }, { markdown, buttons }) {
    if (!this.edits) throw new Error("this channel cannot edit");
    Object.assign(
      this.posts.find(({ key }) => key === messageId),
      { markdown, buttons },
    );
  }
}

function setUp(t, policy = {}) {
  const channels = new Channels();
  const world = { channels, posts: channels.posts, owners: [chatOf("one")] };
  const simulation = new Simulation({
    policy: { gateway: () => ({ limits: { maxBurst: 1000 }, ...policy }) },
    onStart: (mail) => (world.holdPosts = new HoldPosts(mail, channels)),
  });
  t.after(() => simulation[Symbol.dispose]());
  const { directory } = simulation.host;
  directory.add(session("web", { mode: "read-only" }));
  directory.add(session("ops", { mode: "full" }));
  let sent = 0;
  return Object.assign(world, {
    simulation,
    async hold() {
      const ends = { from: directory.known.get("web"), to: directory.known.get("ops") };
      return (await simulation.mail.sender.send({ ...ends, text: `text ${sent++}` })).id;
    },
    stored: (id) => simulation.mail.messages.get(id),
    async pass(ms = 0) {
      await simulation.advance(ms);
      simulation.mail.refreshPolicy();
      await simulation.settled();
      await world.holdPosts.sync(world.owners);
      const warned = simulation.host.warnings.splice(0).map(({ doing }) => doing);
      assert.deepEqual(warned, channels.fault ? ["posting holds to chat:one"] : []);
    },
  });
}

test("a hold that lasts a day is one post, and says at the end that nobody decided", async (t) => {
  const { hold, pass, posts, stored } = setUp(t, { dialogExpiry: "1d" });
  const id = await hold();
  for (let hour = 0; hour < 24; hour++) await pass(hour && 60 * MINUTE);
  assert.deepEqual([posts.length, posts[0].buttons.length, stored(id).status], [1, 3, "held"]);
  await pass(61 * MINUTE);
  assert.match(posts[0].markdown, /Not delivered\*\*: it expired\. Nobody decided\./);
  assert.deepEqual([posts.length, posts[0].buttons], [1, undefined]);
});

for (const [inbound, words] of [
  ["accept", /Let through\*\* by the policy, and delivered/],
  ["refuse", /Not delivered\*\*: it was refused \(setting\)\. Nobody decided/],
  ["hold", /Held because the receiver is set to hold its mail/],
]) {
  test(`a post tells of a policy that changes to ${inbound}`, async (t) => {
    const policy = {};
    const { hold, pass, posts } = setUp(t, policy);
    await pass((await hold()) && 0);
    policy.crossSessionInbound = inbound;
    await pass();
    assert.match(posts[0].markdown, words);
  });
}

for (const fault of ["before", "after"]) {
  test(`a crash ${fault} the channel takes a post leaves one post, and the hold's time waits for it`, async (t) => {
    const { hold, pass, posts, channels, simulation, stored } = setUp(t);
    const id = await hold();
    channels.fault = fault;
    await pass();
    assert.equal(stored(id).unseen, true);
    channels.fault = undefined;
    simulation.restart({ crash: true });
    await pass(1000);
    assert.deepEqual([posts.length, stored(id).unseen], [1, undefined]);
    await simulation.mail.holds.deny(id, { by: "someone" });
    simulation.restart({ crash: true });
    await pass();
    assert.deepEqual([posts.length, /Denied\*\* by `someone`/.test(posts[0].markdown)], [1, true]);
  });
}

test("each owner gets a post, and one who is no longer an owner gets none", async (t) => {
  const world = setUp(t);
  world.owners = [chatOf("one"), chatOf("two")];
  await world.pass((await world.hold()) && 0);
  world.owners = [chatOf("two")];
  await world.pass((await world.hold()) && 0);
  assert.deepEqual(
    world.posts.map(({ to }) => to),
    ["one", "two", "two"],
  );
});

test("a channel that cannot edit gets one more post, when the hold has ended", async (t) => {
  const { hold, pass, posts, channels, simulation } = setUp(t);
  channels.edits = false;
  const id = await hold();
  await pass();
  await simulation.mail.holds.approve(id, { by: "someone" });
  for (const ms of [0, 1000, 2 * MINUTE, 2 * MINUTE]) await pass(ms);
  assert.deepEqual([posts.length, posts[1].silent], [2, true]);
  assert.match(posts[1].markdown, /Approved\*\* by `someone`, and delivered/);
});

test("a burst makes one sound and few posts, and a later hold is posted while they still wait", async (t) => {
  const { hold, pass, posts } = setUp(t, { dialogExpiry: "1d" });
  for (let n = 0; n < 10; n++) await pass((await hold()) && 5000);
  assert.deepEqual(
    posts.map(({ silent }) => silent),
    [false, true, true, true],
  );
  assert.match(posts.at(-1).markdown, /7 more messages/);
  await pass(10 * MINUTE);
  const later = await hold();
  await pass();
  assert.deepEqual([posts.length, posts[4].silent, posts[4].markdown.includes(later)], [5, false, true]);
});

test("each hold of a job rings, if the one before it has been decided", async (t) => {
  const { hold, pass, posts, simulation } = setUp(t);
  for (let n = 0; n < 6; n++) {
    const id = await hold();
    await pass(2000);
    await simulation.mail.holds.approve(id, { by: "someone" });
    await pass(2000);
  }
  assert.deepEqual(
    posts.map(({ silent }) => silent),
    Array(6).fill(false),
  );
});

test("a flood that pushes out older holds does not make a post for each", async (t) => {
  const { hold, pass, posts } = setUp(t, { limits: { maxHeld: 2, maxBurst: 1000 } });
  for (let n = 0; n < 50; n++) await pass((await hold()) && 1000);
  assert.equal(posts.length, BURST.posts + 1);
});

function postFor(text, name = "web", copies = 1) {
  const sender = { class: "prompting" };
  const copy = (_, index) => ({
    ...{
      id: `id${index}`,
      from: { name },
      to: { name },
      author: { name },
      chars: text.length,
      sender,
      delivery: { state: "waiting" },
    },
    ...(index % 5 === 0
      ? { status: "held", reason: "class" }
      : { status: "refused", reason: "rule", rule: name + index }),
  });
  const facts = {
    copies: Array.from({ length: copies }, copy),
    deciders: {},
    others: 99,
    expires: "soon",
    showsText: true,
  };
  return holdPost(facts, text, new Channels().mask);
}

test("a post shows every character of a text, or says how much it leaves out", () => {
  const piece = fc.constantFrom("word ", "`", "\n", "\u202e", "😀", "x".repeat(300), ...HIDING_TEXTS);
  const texts = fc.array(piece, { minLength: 1, maxLength: 30 }).map((pieces) => `a${pieces.join("")}`);
  const property = fc.property(texts, texts, fc.integer({ min: 1, max: 50 }), (text, name, copies) => {
    const { markdown, buttons } = postFor(text, name, copies);
    assert.ok(markdown.length < 2000, String(markdown.length));
    const omitted = Number(/^Left out: (\d+) more/m.exec(markdown)?.[1] ?? 0);
    const kept = text.trim().slice(0, text.trim().length - omitted);
    assert.ok(glyphsOf(markdown).includes(glyphsOf(kept)));
    assert.equal(buttons.at(-1).label === "Read it whole", omitted > 0);
  });
  fc.assert(property, { seed: 1 });
});

test("a post says that it masks a credential", () => {
  const { markdown, buttons } = postFor("the password is out");
  assert.match(markdown, /`the \*\*\* is out`\nWhat looks like a credential is masked/);
  assert.equal(buttons.at(-1).label, "Read it whole");
});

test("trouble is told once when it has lasted, once when it ends, and again only if the post failed", async () => {
  const folder = throwawayFolder();
  const told = [];
  let isDown = false;
  const post = async ({ markdown }) => (isDown ? assert.fail("down") : told.push(markdown));
  const owners = new Map([["chat:one", post]]);
  const see = async (trouble, ...causes) => {
    for (const cause of causes) await trouble.note("policy", cause, owners);
  };
  await see(new Trouble(folder, new Map()), undefined, undefined, "half saved", undefined, "typo", "typo", "other");
  const restarted = new Trouble(folder, new Map());
  await see(restarted, "other", "other", undefined);
  isDown = true;
  await assert.rejects(see(restarted, undefined), /down/);
  isDown = false;
  await see(restarted, undefined, undefined);
  assert.equal(told.length, 2);
  assert.match(told.join("|"), /has an error.*`typo`\|.*valid again/s);
});
