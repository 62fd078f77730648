/** Confined delivery, as an owner sees it in a chat. */
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { after, before, describe, test } from "node:test";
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
    assert.deepEqual([labelsOf(post), existsSync(file)], [["Approve", "Deny", "Allow the rest"], false]);

    telegram.press(OWNER, post, "Approve");
    await comesToSay(post, /Approved by 1001/);
    const report = await telegram.sees(DM, "read in a side session");
    assert.match(report.text, /From main\/research:[^]*The side session said:\s+it is made/);
    assert.deepEqual([existsSync(file), gateway.model.requests(to)], [true, []]);
  });
});
