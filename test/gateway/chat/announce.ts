/** What a chat is shown of the turns that mail wakes. */
import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import path from "node:path";
import { after, before, describe, test } from "node:test";
import { reaches } from "../../harness/mailroom.ts";
import { askFromChat, comesToSay, DM, PHONE_POLICY, placesOf, talk } from "../../harness/phone.ts";
import { direct, GROUP, OWNER, PICTURE, sessionAt, topic } from "../../harness/telegram.ts";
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

  test("has the chat that asked as its current chat, though another chat has used the session since", async () => {
    const { ops, hold, answer } = await askFromChat(gateway, telegram, DM);
    telegram.press(OWNER, hold, "Approve");
    await talk(gateway, telegram, PARTNER, direct(PARTNER));
    const note = { tool: "message", args: { action: "send", message: `A note on ${ops.name}` } };
    gateway.model.script(sessionAt(DM), ({ results }) => (results[0] ? { say: "NO_REPLY" } : note));
    answer();
    await telegram.sees(DM, note.args.message);
    await gateway.idle(sessionAt(DM));
    assert.deepEqual(placesOf(telegram, note.args.message), [DM]);
  });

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
  assert.equal(post.html, "@everyone <b>the build</b> is done");
  assert.deepEqual(telegram.postsIn(place).slice(1), [post]);
});

describe("a woken turn's final text", () => {
  before(() => gateway.setPolicy({ ...PHONE_POLICY, threads: "allow", announce: "all" }));
  after(() => gateway.setPolicy(PHONE_POLICY));

  function fileWith(bytes, ...names) {
    const file = path.join(gateway.home.dir, ...names);
    mkdirSync(path.dirname(file), { recursive: true });
    writeFileSync(file, bytes);
    return file;
  }

  /** Has the chat's session say each text in a turn that mail starts. Gives the posts, once one has the words `last`. */
  async function postsFor(place, texts, last) {
    await talk(gateway, telegram, OWNER, place);
    const earlier = telegram.postsIn(place).length;
    for (const [index, say] of texts.entries()) {
      gateway.model.script(sessionAt(place), () => ({ say }));
      const from = await gateway.session({ agent: "ops", mode: "full" });
      await reaches(
        gateway,
        await gateway.call(from, "peers_send", { to: sessionAt(place), message: `${index}` }),
        "delivered",
      );
      await gateway.idle(sessionAt(place));
    }
    await telegram.sees(place, last);
    return telegram.postsIn(place).slice(earlier);
  }

  test("has its links and pictures, and loses its directives and silent tokens", async () => {
    const picture = fileWith(PICTURE, ".openclaw", "media", "chart.png");
    const chart = `[[reply_to:77]] See [the build](https://example.com/52).\nMEDIA:${picture}`;
    const posts = await postsFor(topic(12), ["HEARTBEAT_OK", chart, "That is all.\n\nNO_REPLY"], "That is all.");
    assert.deepEqual(
      posts.map(({ html, file, replyTo, buttons }) => [html, file?.kind, replyTo, buttons]),
      [
        ['See <a href="https://example.com/52">the build</a>.', undefined, 77, []],
        ["", "photo", undefined, []],
        ["That is all.", undefined, undefined, []],
      ],
    );
    assert.deepEqual(posts[1].file.bytes, PICTURE);
  });

  test("comes whole if it is long, with a picture from the workspace that is named at its end", async () => {
    const words = Array.from({ length: 1200 }, (_, index) => `word${index}`).join(" ");
    fileWith(PICTURE, ".openclaw", "workspace-main", "long.png");
    const posts = await postsFor(topic(13), [`${words}\nMEDIA:./long.png`, "The end."], "The end.");
    assert.equal(posts.map(({ text }) => text.trim()).join(" "), `${words}  The end.`);
    assert.equal(posts.at(-2).file.kind, "photo");
  });

  test("is posted although a file is missing, or is one that an ordinary reply may not attach", async () => {
    const others = fileWith(PICTURE, ".openclaw", "sandboxes", "ops", "other-agents.png");
    const key = fileWith("a private key", "keys", "id_ed25519");
    const say = `Here they are.\nMEDIA:/no/such/chart.png\nMEDIA:${others}\nMEDIA:${key}`;
    const place = topic(14);
    gateway.model.script(sessionAt(place), () => ({ say }));
    telegram.say(OWNER, place, "Show me.");
    await telegram.sees(place, "Here they are.");
    const posts = await postsFor(place, [say], "could not be attached");
    assert.deepEqual(
      posts.flatMap(({ text }) => text.split("\n")),
      [
        "Here they are.",
        ...["chart.png", "other-agents.png", "id_ed25519"].map((name) => `⚠️ ${name} could not be attached.`),
      ],
    );
    assert.deepEqual(
      telegram.postsIn(place).filter(({ file }) => file),
      [],
    );
  });

  test("is posted once although the chat refuses its picture", async (t) => {
    telegram.textOnly.add(GROUP.chat);
    t.after(() => telegram.textOnly.clear());
    const picture = fileWith(PICTURE, ".openclaw", "media", "refused.png");
    const posts = await postsFor(GROUP, [`A chart.\nMEDIA:${picture}`, "The end."], "The end.");
    assert.deepEqual(
      posts.map(({ text }) => text),
      ["A chart.", "⚠️ refused.png could not be attached.", "The end."],
    );
  });
});

test("a sessions_send that the plugin carries brings its answer to the chat, and keeps its watch", async (t) => {
  t.after(() => gateway.setPolicy(PHONE_POLICY));
  gateway.setPolicy({ ...PHONE_POLICY, nativeSends: "carry" });
  const [place, ops] = [topic(15), await gateway.session({ agent: "ops", mode: "full" })];
  const args = { sessionKey: ops.key, message: "SAY BUILD-52", timeoutSeconds: 0, watch: true };
  gateway.model.script(sessionAt(place), ({ prompt, results: [receipt] }) => {
    if (prompt.includes("BUILD-52")) return { say: "Build 52 is live." };
    if (!prompt.includes("Which build?")) return { say: "Noted." };
    return receipt ? { say: `Watched: ${JSON.parse(receipt).watched}` } : { tool: "sessions_send", args };
  });
  telegram.say(OWNER, place, "Which build?");
  await telegram.sees(place, "Watched: true");
  await telegram.sees(place, "Build 52 is live.");

  await gateway.turn(ops, "Roll it back.");
  await talk(gateway, telegram, OWNER, place);
  const notice = `Session "${ops.key}" changed`;
  assert.ok(
    gateway.model.requests(sessionAt(place)).some(({ context }) => context.replaceAll("\\", "").includes(notice)),
  );
});
