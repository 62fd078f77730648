/** The owner's chat on a real gateway, through a crash, a failed store and changes to the channel. */
import assert from "node:assert/strict";
import { existsSync, renameSync, rmSync } from "node:fs";
import path from "node:path";
import { after, test } from "node:test";
import { rescuedOf } from "../../plugin/store/files.ts";
import { startGateway } from "../harness/gateway.ts";
import { reaches } from "../harness/mailroom.ts";
import { askFromChat, comesToSay, DM, holdOne, phoneOptions, placesOf, talk } from "../harness/phone.ts";
import { OWNER, sessionAt, Telegram, topic } from "../harness/telegram.ts";

const telegram = await Telegram.start();
const gateway = await startGateway(phoneOptions(telegram));
after(async () => {
  await gateway.stop();
  telegram.stop();
});
await telegram.connected();

const ownersLines = async () =>
  JSON.stringify((await gateway.rpc("peers.status")).findings.filter(({ part }) => part === "owners"));

/** The channel goes by its old settings until it has started again. */
async function patchChannel(settings) {
  const starts = () => gateway.log().match(/\[telegram\] .*starting provider/g).length;
  const before = starts();
  await gateway.patchConfig({ channels: { telegram: settings } });
  await gateway.until(() => starts() > before);
  await telegram.connected();
}

// This comes first, because what Telegram tells the agent of the chat also depends on the session's earlier turns.
test("a channel without buttons gets commands, and one that gives its history to the agent gets no text", async (t) => {
  t.after(() => patchChannel({ capabilities: null, actions: null, dms: { [OWNER.id]: { historyLimit: 0 } } }));
  await patchChannel({ capabilities: { inlineButtons: "off" }, dms: null, actions: { editMessage: false } });
  await gateway.until(async () => (await ownersLines()).includes("set channels.telegram.dms.1001.historyLimit to 0"));
  const { id } = await holdOne(gateway, "words for nobody");
  const post = await telegram.sees(DM, id);
  assert.match(post.text, /Its text \(16 characters\) is left out/);
  assert.deepEqual([post.buttons, post.text.includes(`/peers approve ${id}`)], [[], true], post.text);

  gateway.model.script(sessionAt(DM), () => ({ say: "good morning" }));
  telegram.say(OWNER, DM, "hello");
  await telegram.sees(DM, "good morning");
  const prompt = JSON.stringify(gateway.model.requests(sessionAt(DM)).at(-1));
  assert.deepEqual([prompt.includes("waits for you"), prompt.includes("words for nobody")], [true, false]);

  telegram.say(OWNER, DM, `/peers approve ${id}`);
  await reaches(gateway, { id }, "delivered");
  assert.match((await telegram.sees(DM, `The held message ${id}`)).text, /Approved by 1001 .*, and delivered/);
});

test("after a crash between the approval and the answer, each answer is posted once, in the chat that asked", async () => {
  const questions = [];
  for (const place of [DM, topic(5), topic(6)]) {
    const question = await askFromChat(gateway, telegram, place);
    telegram.press(OWNER, question.hold, "Approve");
    await comesToSay(question.hold, /Approved by 1001 .*, and delivered/);
    questions.push({ ...question, place });
  }
  // The last answer comes before the crash, which cuts off the turn that it woke.
  const last = questions.at(-1);
  const woken = sessionAt(last.place);
  gateway.model.script(woken, () => new Promise(() => {}));
  last.answer();
  await gateway.until(() => gateway.model.turns(woken).length === 2);
  await gateway.kill();
  gateway.model.script(woken, () => ({ say: last.report }));
  for (const { answer } of questions) answer();
  await gateway.restart();
  await telegram.connected();

  for (const { place, report } of questions) await telegram.sees(place, report);
  for (const { place, report } of questions) {
    await talk(gateway, telegram, OWNER, place);
    assert.deepEqual(placesOf(telegram, report), [place]);
  }
});

test("status says so when the owner has blocked the bot", async (t) => {
  telegram.blocked.add(OWNER.id);
  t.after(() => telegram.blocked.clear());
  const { id } = await holdOne(gateway, "unheard");
  await gateway.until(async () => /last post to telegram:1001 failed.*blocked/.test(await ownersLines()));
  telegram.blocked.clear();
  await gateway.rpc("peers.deny", { id });
});

test("setup names the owner, and makes the chat safe for held texts", async () => {
  await patchChannel({ dms: null });
  const { code, stdout } = await gateway.cli("peers", "setup", "--yes", "--skip", "page", "path");
  assert.equal(code, 0);
  assert.match(stdout, /posted to telegram:1001.*\+ channels\.telegram\.dms\.1001\.historyLimit: 0/s);
  await gateway.until(async () => /"ok".*holds are posted to telegram:1001/.test(await ownersLines()));
});

test("the owner hears once that the store has failed, and once that it is mended", async () => {
  const file = path.join(gateway.home.stateDir, "peers/peers.sqlite");
  for (const suffix of ["", "-wal", "-shm"]) rmSync(file + suffix, { force: true });
  await telegram.sees(DM, "store has failed");
  await gateway.until(() => existsSync(rescuedOf(file)));
  await gateway.restart();
  await telegram.connected();
  const refused = await gateway.call(await gateway.session(), "peers_send", { to: "ops", message: "anyone?" });
  assert.equal(refused.reason, "store-error");

  renameSync(rescuedOf(file), file);
  await telegram.sees(DM, "store works again");
  assert.deepEqual(
    ["store has failed", "store works again"].map((words) => telegram.postsIn(DM, words).length),
    [1, 1],
  );
});
