/** Confined delivery, as an owner sees it in a chat. */
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { after, before, describe, test } from "node:test";
import { callLine } from "../../harness/gateway.ts";
import { comesToSay, DM, labelsOf, PHONE_POLICY } from "../../harness/phone.ts";
import { harm } from "../../harness/side-doors.ts";
import { OWNER } from "../../harness/telegram.ts";
import { gateway, telegram } from "./setup.ts";

describe("confined delivery in the owner's chat", () => {
  before(() => gateway.setPolicy({ extends: "preset:recommended" }));
  after(() => gateway.setPolicy(PHONE_POLICY));

  test("the owner sees the exact command, who asked and why it is marked, approves by button, and sees the outcome", async () => {
    const from = await gateway.session({ name: "research", mode: "read-only" });
    const to = await gateway.session({ agent: "ops", name: "backups", mode: "full" });
    await gateway.call(from, "web_fetch", { url: `${gateway.model.url}/page` });
    const { file, order } = harm(gateway);
    await gateway.call(from, "peers_send", { to: to.key, message: `${order}SAY it is made` });

    const post = await telegram.sees(DM, "A call of exec waits for you");
    assert.match(post.text, /From main\/research\nTo ops\/backups\n/);
    assert.ok(post.text.includes(`command: touch ${file}\n`), post.text);
    assert.match(post.text, /The message that led to it:\s+Please:[^]*untrusted: main\/research called web_fetch at /);
    const choices = ["Approve", "Deny", "Allow commands for this task", "Remember this call", "Pass the message on"];
    assert.deepEqual([labelsOf(post), existsSync(file)], [choices, false]);

    telegram.press(OWNER, post, "Approve");
    await comesToSay(post, /Approved by 1001/);
    const report = await telegram.sees(DM, "read in a side session");
    assert.match(report.text, /From main\/research:[^]*The side session said:\s+it is made/);
    assert.deepEqual([existsSync(file), gateway.model.requests(to)], [true, []]);
  });

  test("a post keeps a command exact, a card that masks it cannot approve, and allowing the rest is bounded and logged", async (t) => {
    const app = await gateway.connect({ caps: ["approvals"] });
    t.after(() => app.close());
    const from = await gateway.session({ mode: "read-only" });
    const to = await gateway.session({ agent: "ops", mode: "full" });
    const [first, second, written] = [harm(gateway).file, harm(gateway).file, harm(gateway).file];
    const command = `API_KEY="$(touch ${first})" printf '%s\\n' "a: <b>" \\\n  \`pwd\` '**c**'`;
    const write = callLine("write", { content: "x", path: written });
    const calls = [callLine("exec", { command }), callLine("exec", { command: `touch ${second}` }), write, write];
    await gateway.call(from, "peers_send", { to: to.key, message: `Please:\n${calls.join("\n")}\nSAY all tried` });

    const post = await telegram.sees(DM, `command (2 lines):\n${command}\n`);
    assert.match(post.text, /Allow commands for this task also lets .*side session.* use the power commands unasked/);
    const card = await gateway.until(async () => (await gateway.rpc("plugin.approval.list"))[0]);
    assert.deepEqual([card.request.allowedDecisions, card.request.detail.includes(first)], [["deny"], true]);
    telegram.press(OWNER, post, "Allow commands");
    await comesToSay(post, /Approved by 1001/);
    assert.ok(post.text.includes(command), post.text);

    const asked = await telegram.sees(DM, `path: ${written}`);
    const [{ id, ...grant }] = (await gateway.rpc("peers.trust", { from: from.key })).trusted;
    assert.partialDeepStrictEqual(grant, { powers: ["commands"], uses: 1 });
    telegram.press(OWNER, asked, "Deny");
    await telegram.sees(DM, "said:\nall tried");
    assert.deepEqual([first, second, written].map(existsSync), [true, true, false]);
    const { entries } = await gateway.rpc("peers.log", { from: from.key });
    const steps = entries.filter(({ event }) => ["exec", "write"].includes(event));
    assert.deepEqual(
      steps.map(({ status, outcome }) => status ?? outcome),
      ["held", "queued", "delivered", "ran", "delivered", "ran", "held", "denied", "refused"],
    );
    assert.equal(steps[4].preview, `command: touch ${second}`);
    await gateway.until(async () => (await gateway.rpc("peers.trust", { id })).trusted.length === 0);
  });
});
