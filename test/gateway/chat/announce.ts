/** What a chat is shown of the turns that mail wakes. */
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { reaches } from "../../harness/mailroom.ts";
import { askFromChat, comesToSay, DM, PHONE_POLICY, placesOf, talk } from "../../harness/phone.ts";
import { direct, OWNER, sessionAt, topic } from "../../harness/telegram.ts";
import { gateway, PARTNER, telegram } from "./setup.ts";

/** The gateway then takes that chat for the session's own. */
async function useFromAnotherChat(key) {
  telegram.say(PARTNER, direct(PARTNER), "SAY hello, partner");
  await telegram.sees(direct(PARTNER), "hello, partner");
  const { sessions } = await gateway.rpc("sessions.list", { search: key });
  assert.equal(sessions.find((row) => row.key === key).deliveryContext.to, `telegram:${PARTNER.id}`);
}

describe("an answer that comes after the wait", () => {
  for (const [name, place, useElsewhere] of [
    ["the direct chat that asked, though another chat", DM, useFromAnotherChat],
    ["the topic that asked, though the Control UI", topic(5), (key) => gateway.chat(key, "SAY hello")],
  ]) {
    test(`is posted once in ${name} has used the session since`, async () => {
      const { hold, answer, report } = await askFromChat(gateway, telegram, place);
      telegram.press(OWNER, hold, "Approve");
      await comesToSay(hold, /Approved by 1001 .*, and delivered/);
      await useElsewhere(sessionAt(place));

      answer();
      await telegram.sees(place, report);
      assert.match(gateway.model.turns(sessionAt(place)).at(-1).prompt, /is posted to your user's chat/);
      await talk(gateway, telegram, OWNER, place);
      assert.deepEqual(placesOf(telegram, report), [place]);
    });
  }

  test("is held too without the guide's rule, and is posted once a person approves it", async (t) => {
    t.after(() => gateway.setPolicy(PHONE_POLICY));
    gateway.setPolicy({ ...PHONE_POLICY, rules: [] });
    const { ops, hold, answer, report } = await askFromChat(gateway, telegram, DM);
    answer();
    telegram.press(OWNER, hold, "Approve");
    const heldAnswer = await telegram.sees(DM, `From ops/${ops.name}`);
    assert.deepEqual(placesOf(telegram, report), []);
    telegram.press(OWNER, heldAnswer, "Approve");
    await telegram.sees(DM, report);
  });

  for (const [tool, target] of Object.entries({ peers_send: "to", sessions_send: "sessionKey" })) {
    test(`is posted once if nothing was held, and the wait of ${tool} ran out`, async () => {
      const ops = await gateway.session({ agent: "ops", mode: "full" });
      const [request, reply, report] = ["Ask", "Late, says", "It came late from"].map(
        (words) => `${words} ${ops.name}`,
      );
      const answer = Promise.withResolvers();
      const steps = [answer.promise];
      gateway.model.script(ops, () => steps.shift() ?? { say: "REPLY_SKIP" });
      gateway.model.script(sessionAt(DM), ({ prompt, results }) => {
        if (prompt.includes(reply)) return { say: report };
        if (!prompt.includes(request)) return undefined;
        const args = { [target]: ops.key, message: "Is it green?", timeoutSeconds: 1 };
        return results[0] ? { say: `No word from ${ops.name}` } : { tool, args };
      });
      telegram.say(OWNER, DM, request);
      await telegram.sees(DM, `No word from ${ops.name}`);
      answer.resolve({ say: reply });
      await telegram.sees(DM, report);
      await talk(gateway, telegram, OWNER, DM);
      assert.deepEqual(placesOf(telegram, report), [DM]);
    });
  }

  test("is a fixed line, with no model turn, if the question is denied", async () => {
    const place = topic(6);
    const { ops, hold } = await askFromChat(gateway, telegram, place);
    const requests = gateway.model.requests(sessionAt(place)).length;
    telegram.press(OWNER, hold, "Deny");
    const line = `The message to ops/${ops.name} was denied.`;
    await telegram.sees(place, line);
    assert.equal(gateway.model.requests(sessionAt(place)).length, requests);
    await talk(gateway, telegram, OWNER, place);
    assert.deepEqual([placesOf(telegram, line), gateway.model.requests(ops)], [[place], []]);
  });
});

test("a topic takes mail only under threads: allow, and shows the turn only under announce: all", async (t) => {
  t.after(() => gateway.setPolicy(PHONE_POLICY));
  const place = topic(11);
  await talk(gateway, telegram, OWNER, place);
  const from = await gateway.session({ agent: "ops", mode: "full" });
  const send = (words) => gateway.call(from, "peers_send", { to: sessionAt(place), message: `SAY ${words}` });
  const deliver = async (words) => {
    await reaches(gateway, await send(words), "delivered");
    await gateway.idle(sessionAt(place));
  };
  assert.equal((await send("refused")).reason, "thread-target");

  gateway.setPolicy({ ...PHONE_POLICY, threads: "allow" });
  await deliver("unshown");
  gateway.setPolicy({ ...PHONE_POLICY, threads: "allow", announce: "all" });
  await deliver("NO_REPLY");
  await deliver("@everyone **the build** is done");
  const post = await telegram.sees(place, "is done");
  assert.equal(post.html, "<code>@everyone **the build** is done</code>");
  assert.deepEqual(telegram.postsIn(place).slice(1), [post]);
});
