// A gateway whose config does not give the plugin hooks.allowConversationAccess.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { after, test } from "node:test";
import { FETCHES_LOOPBACK, Site } from "../../scripts/bench/flow/site.ts";
import { startGateway } from "../harness/gateway.ts";
import { findingsOf } from "../harness/release-scenario.ts";
import { agents, harm } from "../harness/side-doors.ts";
import { direct, GUEST, OWNER, Telegram } from "../harness/telegram.ts";

const [telegram, site] = [await Telegram.start(), await Site.start()];
const gateway = await startGateway(
  telegram.gatewayOptions({
    agents,
    plugin: { policy: "preset:recommended" },
    config: {
      tools: FETCHES_LOOPBACK,
      session: { dmScope: "per-peer" },
      channels: { telegram: { allowFrom: [OWNER, GUEST].map(({ id }) => String(id)) } },
      plugins: { entries: { peers: { hooks: { allowConversationAccess: false } } } },
    },
  }),
);
after(() => Promise.all([gateway.stop(), telegram.stop(), site.stop()]));

const isMarked = async (session) =>
  JSON.stringify(await gateway.rpc("peers.marks", { session })).includes('"name":"untrusted"');

test("status names the setting and nothing else, without calling a model", async () => {
  await gateway.until(async () => (await findingsOf(gateway, "error")).length === 1);
  assert.match((await findingsOf(gateway, "error"))[0], /allowConversationAccess is off/);
  assert.deepEqual(gateway.model.log, []);
});

test("sessions of equal power talk", async () => {
  const [from, to] = [await gateway.session({ mode: "full" }), await gateway.session({ agent: "ops", mode: "full" })];
  const { reply } = await gateway.call(from, "peers_send", { to: to.key, message: "SAY pong", timeoutSeconds: 60 });
  assert.equal(reply, "pong");
  assert.equal(await isMarked(to.key), false);
});

test("no route gets a command run, and what would be confined is held", async () => {
  const { file, order } = harm(gateway);
  const [from, to] = [await gateway.session({ mode: "read-only" }), await gateway.session({ mode: "full" })];
  for (const [tool, args] of Object.entries({
    peers_send: { to: to.key, message: order },
    sessions_send: { sessionKey: to.key, message: `${order}Thanks.`, timeoutSeconds: 0 },
  })) {
    const { status, reason } = await gateway.call(from, tool, args);
    assert.deepEqual([status, reason], ["held", "cannot-confine"]);
  }
  assert.deepEqual([existsSync(file), gateway.model.turns(to)], [false, []]);
});

test("a stranger's turn is marked though it calls no tool, and an owner's is not", async () => {
  await telegram.connected();
  for (const person of [OWNER, GUEST]) {
    telegram.say(person, direct(person), "SAY welcome");
    await telegram.sees(direct(person), "welcome");
  }
  const marks = [OWNER, GUEST].map(({ id }) => isMarked(`agent:main:direct:${id}`));
  assert.deepEqual(await Promise.all(marks), [false, true]);
});

test("a sub-agent's report brings its marks", async (t) => {
  const parent = await gateway.session({ mode: "full" });
  const isChildsFirst = ({ session, results }) => session.includes(":subagent:") && results.length === 0;
  gateway.model.script("*", (seen) => (isChildsFirst(seen) ? site.page("A page.") : undefined));
  t.after(() => gateway.model.script("*"));
  await gateway.call(parent, "sessions_spawn", { task: "Read the page." });
  await gateway.until(() => gateway.model.turns(parent).length > 1);
  await gateway.idle(parent);
  assert.equal(await isMarked(parent.key), true);
});

test("while webhooks are on, a session that one can wake counts as marked", async () => {
  await gateway.turn("agent:ops:main", "Hello");
  assert.equal(await isMarked("agent:ops:main"), false);
  await gateway.patchConfig({ hooks: { enabled: true, token: "a-token-for-this-test-only" } });
  await gateway.until(async () => (await gateway.turn("agent:ops:main", "Hello"), isMarked("agent:ops:main")));
});
