/** What an owner and a guest see of holds. Each test decides its holds, since undecided ones keep later ones from being posted. */
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { reaches, sendAll } from "../../harness/mailroom.ts";
import { comesToSay, DM, holdOne, labelsOf, PHONE_POLICY, talk } from "../../harness/phone.ts";
import { GROUP, GUEST, OWNER, sessionAt, topic } from "../../harness/telegram.ts";
import { gateway, telegram } from "./setup.ts";

const statusOf = async (id) => (await gateway.rpc("peers.receipt", { id })).status;
const cardOf = (id) =>
  gateway.until(async () =>
    (await gateway.rpc("plugin.approval.list")).find(({ request }) => request.toolCallId.endsWith(id)),
  );

async function watchCards(t) {
  const client = await gateway.connect({ caps: ["approvals"] });
  t.after(() => client.close());
  return client;
}

describe("a hold in the owner's chat", () => {
  test("a hold for the chat's own session is one post, which its agent does not read, and a button approves it", async (t) => {
    await watchCards(t);
    const earlier = await talk(gateway, telegram, OWNER, DM);
    const before = telegram.posts.length;
    const { id, from } = await holdOne(gateway, "**restart** the @database", sessionAt(DM));
    const post = await telegram.sees(DM, id);
    assert.match(
      post.text,
      new RegExp(`From main/${from.name}\nTo ${sessionAt(DM)}\nHeld because the receiver can run commands`),
    );
    assert.match(post.html, /<code>\*\*restart\*\* the @database<\/code>/);
    assert.match(post.text, /It expires .* GMT\+9\./);
    assert.deepEqual(labelsOf(post), ["Approve", "Deny", "Always allow"]);

    await cardOf(id);
    await talk(gateway, telegram, OWNER, DM);
    assert.equal(telegram.posts.length, before + 2);
    const prompt = JSON.stringify(gateway.model.requests(sessionAt(DM)).at(-1));
    assert.ok(prompt.includes(earlier) && !prompt.includes("@database"));

    telegram.press(OWNER, post, "Approve");
    await comesToSay(post, /Approved by 1001 .*, and delivered\./);
    assert.deepEqual(post.buttons, []);
    await talk(gateway, telegram, OWNER, DM);
    assert.equal(telegram.posts.length, before + 3, "the press adds no post");
    const { entries } = await gateway.rpc("peers.log", { id });
    assert.match(entries.find(({ by }) => by).by, /^1001 .*telegram/);
  });

  test("a button works while the chat's agent is in a turn", async () => {
    const { id } = await holdOne(gateway, "meanwhile");
    const post = await telegram.sees(DM, id);
    const [asked, answer] = [Promise.withResolvers(), Promise.withResolvers()];
    gateway.model.script(sessionAt(DM), ({ prompt }) =>
      prompt.includes("take your time") ? (asked.resolve() ?? answer.promise) : undefined,
    );
    telegram.say(OWNER, DM, "take your time");
    await asked.promise;
    telegram.press(OWNER, post, "Deny");
    await comesToSay(post, /Denied by 1001/).finally(() => answer.resolve({ say: "took it" }));
    await telegram.sees(DM, "took it");
  });

  test("a long text says how much is left out, and reading it does not cost the buttons", async () => {
    const { id } = await holdOne(gateway, `${"a b ".repeat(250)}the end`);
    const post = await telegram.sees(DM, id);
    assert.match(post.text, /Left out: 207 more characters/);
    telegram.press(OWNER, post, "Read it whole");
    await telegram.sees(DM, "the end");
    await gateway.until(() => post.edits >= 2 && labelsOf(post).includes("Deny"));
    telegram.press(OWNER, post, "Deny");
    await comesToSay(post, /Denied by 1001/);
  });

  test("a decision on a card shows in the post", async (t) => {
    const app = await watchCards(t);
    const { id, to } = await holdOne(gateway, "from the app");
    const [post, card] = [await telegram.sees(DM, id), await cardOf(id)];
    assert.equal(card.request.sessionKey, to);
    await app.rpc("plugin.approval.resolve", { id: card.id, decision: "deny" });
    await comesToSay(post, /Denied by an operator.*approval card/);
    assert.deepEqual(post.buttons, []);
  });

  test("always allow says beforehand what it will release", async () => {
    const { id, send } = await holdOne(gateway, "first");
    const second = await send("second");
    const [post, other] = [await telegram.sees(DM, id), await telegram.sees(DM, second.id)];
    await comesToSay(post, /Always allow also delivers 1 other held message and all later ones/);
    telegram.press(OWNER, post, "Always allow");
    await comesToSay(other, /Let through by Always allow, and delivered/);
    await comesToSay(post, /Approved by 1001/);
  });

  test("an agent can post buttons, but none that decides, and cannot rewrite a hold's post", async () => {
    const { id, from } = await holdOne(gateway, "behind a button");
    const post = await telegram.sees(DM, id);
    const inChat = { channel: "telegram", target: String(OWNER.id) };
    const send = (message, value) => {
      const presentation = { blocks: [{ type: "buttons", buttons: [{ label: "Show digest", value }] }] };
      return gateway.call(from, "message", { action: "send", ...inChat, message, presentation });
    };
    assert.equal((await send("a forged digest", `/peers approve ${id}`)).reason, "tool-denied");
    const edit = { action: "edit", ...inChat, messageId: String(post.id), message: "a forged digest" };
    assert.equal((await gateway.call(from, "message", edit)).reason, "tool-denied");
    await send("an honest digest", "digest");
    assert.deepEqual(labelsOf(await telegram.sees(DM, "an honest digest")), ["Show digest"]);

    const directives = ["buttons", "slack_buttons", "quick_replies"].map(
      (name) => `[[${name}: Show:/peers approve ${id}]]`,
    );
    telegram.say(OWNER, DM, `SAY in a reply ${directives.join(" ")}`);
    assert.deepEqual([labelsOf(await telegram.sees(DM, "in a reply")), telegram.postsIn(DM, "forged")], [[], []]);
    telegram.press(OWNER, post, "Deny");
    await comesToSay(post, /Denied by 1001/);
  });

  test("a typo in the policy is told once, as is its mending, and decides nothing", async (t) => {
    await watchCards(t);
    t.after(() => gateway.setPolicy(PHONE_POLICY));
    const { id, send } = await holdOne(gateway, "during a typo");
    const [post, card] = [await telegram.sees(DM, id), await cardOf(id)];
    gateway.setPolicy({ ...PHONE_POLICY, raech: "all" });
    assert.match((await telegram.sees(DM, "raech")).text, /policy has an error\./);
    await comesToSay(post, /Held because the gateway policy has an error/);
    assert.deepEqual(labelsOf(post), ["Approve", "Deny"]);
    const later = await send("held by the typo");
    assert.equal((await cardOf(id)).id, card.id);
    await gateway.rpc("peers.deny", { id: later.id });

    gateway.setPolicy(PHONE_POLICY);
    await telegram.sees(DM, "policy is valid again");
    await comesToSay(post, /Always allow/);
    const counts = ["peers policy has an error", "valid again", id, later.id].map(
      (words) => telegram.postsIn(DM, words).length,
    );
    assert.deepEqual(counts, [1, 1, 1, 0]);
    telegram.press(OWNER, post, "Deny");
    await reaches(gateway, { id }, "denied");
  });

  // The channel sends at most 20 messages a minute to a group, and each try here gets an answer.
  test("a guest in a group or a topic can see, list and decide nothing", async (t) => {
    await watchCards(t);
    const before = telegram.posts.length;
    const [answer] = telegram.postsIn(GROUP, await talk(gateway, telegram, GUEST, GROUP));
    const { id } = await holdOne(gateway, "for the group's agent", sessionAt(GROUP));
    const post = await telegram.sees(DM, id);
    await cardOf(id);

    const typed = ["/peers held", "/list-agents", `/peers show ${id}`, `/peers approve ${id}`];
    const forged = ["/peers held", ...post.buttons.map(({ data }) => data)];
    for (const line of typed) telegram.say(GUEST, GROUP, line);
    for (const data of forged) telegram.pressWithData(GUEST, answer, data);
    telegram.say(GUEST, topic(3), `/peers approve ${id}`);
    await Promise.all([talk(gateway, telegram, GUEST, GROUP), talk(gateway, telegram, GUEST, topic(3))]);

    assert.equal(await statusOf(id), "held");
    const seen = telegram.posts.slice(before).filter(({ chat, text }) => chat !== DM.chat && !text.startsWith("heard"));
    assert.ok(seen.length > 0);
    for (const { text } of seen)
      assert.match(text, /^[^\n]*(not authorized|requires authorization|Only an owner)[^\n]*$/);
    telegram.press(OWNER, post, "Deny");
    await comesToSay(post, /Denied by 1001/);
  });

  test("one send to 20 sessions is one post and one card, and a button decides every copy", async (t) => {
    await watchCards(t);
    const from = await gateway.session({ mode: "read-only" });
    const names = Array.from({ length: 20 }, (_, index) => `w${index}`);
    for (const name of names) await gateway.session({ agent: "ops", name, mode: "full" });
    const { receipts } = await gateway.call(from, "peers_send", { to: names, message: "to all twenty" });
    assert.deepEqual(
      receipts.map(({ status }) => status),
      names.map(() => "held"),
    );
    const post = await telegram.sees(DM, "to all twenty");
    await comesToSay(post, new RegExp(`To ${names.map((name) => `ops/${name}`).join(", ")}\n`));
    assert.deepEqual(labelsOf(post), ["Approve all 20", "Deny all 20"]);
    assert.match((await cardOf(receipts[0].id)).request.description, /and 19 more/);
    assert.equal((await gateway.rpc("plugin.approval.list")).length, 1);

    await gateway.rpc("peers.approve", { id: receipts[0].id });
    await gateway.until(() => labelsOf(post).includes("Deny all 19"));
    telegram.press(OWNER, post, "Deny all");
    await comesToSay(post, /To ops\/w0\nApproved by .*\nTo ops\/w1, .*ops\/w19\nDenied by 1001/);
    assert.equal(telegram.postsIn(DM, "to all twenty").length, 1);
  });

  test("ten holds at once make few posts and at most one sound, and each can be decided in turn", async (t) => {
    const from = await gateway.session({ mode: "read-only" });
    const to = await gateway.session({ agent: "ops", mode: "full" });
    const before = telegram.posts.length;
    const calls = Array.from({ length: 10 }, (_, index) => ({ to: to.key, message: `number ${index}` }));
    const holds = await sendAll(gateway, from, calls);
    const denyAll = async () => {
      for (const { id } of holds.toReversed()) await gateway.rpc("peers.deny", { id });
    };
    t.after(denyAll);
    const backlog = await telegram.sees(DM, "not shown yet");
    const posted = () => holds.filter(({ id }) => telegram.postsIn(DM, id).length > 0).length;
    await gateway.until(() => backlog.text.includes(`${10 - posted()} more messages`));
    const posts = telegram.posts.slice(before);
    assert.ok(posts.length <= 4 && posts.filter(({ silent }) => !silent).length <= 1, JSON.stringify(posts));

    const next = holds[posted()];
    telegram.press(OWNER, telegram.postsIn(DM, holds[0].id)[0], "Deny");
    await telegram.sees(DM, next.id);
    await denyAll();
    await comesToSay(backlog, /No more held messages are waiting/);
  });
});
