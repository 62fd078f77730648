/** A hold that lasts a night. With its clock set forward, the gateway starts only on a config that has not changed. */
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { startGateway } from "../harness/gateway.ts";
import { comesToSay, DM, labelsOf, phoneOptions } from "../harness/phone.ts";
import { OWNER, Telegram } from "../harness/telegram.ts";

const NIGHT_MS = 9 * 3_600_000;

const telegram = await Telegram.start();
const gateway = await startGateway(
  phoneOptions(telegram, {
    agents: { reports: { tools: { exec: { mode: "ask" } } } },
    policy: { limits: { queueExpiry: "1h" } },
  }),
);
after(async () => {
  await gateway.stop();
  telegram.stop();
});
await telegram.connected();

test("a job's report from the night is read and always allowed in the morning, after a crash", async () => {
  const to = await gateway.session({ agent: "ops", mode: "full" });
  const report = `${"All is well. ".repeat(70)}The last line.`;
  let runs = 0;
  gateway.model.script("*", ({ session, results }) =>
    session.includes(":cron:") && results.length === 0
      ? { tool: "peers_send", args: { to: to.key, message: `Report ${++runs}. ${report}` } }
      : undefined,
  );
  const job = await gateway.rpc("cron.add", {
    name: "nightly",
    agentId: "reports",
    schedule: { kind: "every", everyMs: 30 * 86_400_000 },
    sessionTarget: "isolated",
    wakeMode: "now",
    payload: { kind: "agentTurn", message: "Send the report." },
    delivery: { mode: "none" },
  });
  await gateway.rpc("cron.run", { id: job.id, mode: "force" });
  const post = await telegram.sees(DM, "Report 1.");
  assert.match(post.text, /all later ones from this job/);
  await gateway.until(async () => (await gateway.rpc("cron.runs", { id: job.id })).entries.length > 0);
  // The hold gets its long expiry when Telegram has confirmed the post. A post that was never confirmed cannot be edited.
  const hold = async () => (await gateway.rpc("peers.held", { peek: true })).messages[0];
  await gateway.until(async () => (await hold()).expiresAt > Date.now() + NIGHT_MS);

  await gateway.kill();
  await gateway.restartLater(NIGHT_MS);
  await telegram.connected();

  telegram.press(OWNER, post, "Read it whole");
  await telegram.sees(DM, "The last line.");
  await gateway.until(() => labelsOf(post).includes("Always allow"));
  telegram.press(OWNER, post, "Always allow");
  await comesToSay(post, /Approved by 1001 .*, and delivered/);

  await gateway.rpc("cron.run", { id: job.id, mode: "force" });
  await gateway.until(() => gateway.model.turns(to).some(({ prompt }) => prompt.includes("Report 2.")));
  const { entries } = await gateway.rpc("peers.log", { to: to.key });
  assert.ok(entries.at(-1).at - entries[0].at > NIGHT_MS);
  assert.equal(entries.at(-1).reason, "trusted");
  assert.deepEqual(telegram.postsIn(DM, "From reports"), [post]);
});
