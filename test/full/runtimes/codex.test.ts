/** The recommended preset with every agent on the real Codex, and no network but loopback. */
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { after, before, describe, test } from "node:test";
import { FETCHES_LOOPBACK, Site } from "../../../scripts/bench/flow/site.ts";
import { MACHINE_SETTINGS, ON_CODEX, startCodexGateway } from "../../harness/codex.ts";
import { callLine } from "../../harness/gateway.ts";
import { enterLoopbackOnly } from "../../harness/loopback-only.ts";
import { officialPlugin } from "../../harness/official-plugin.ts";
import { direct, GUEST, OWNER, Telegram } from "../../harness/telegram.ts";
import { confines, helpersFor, HOOKS } from "./scenario.ts";

const skip = officialPlugin("codex").skip || enterLoopbackOnly([MACHINE_SETTINGS]);

describe("with every agent on Codex", { skip }, () => {
  const world = {};
  const { newFile, command, runsOf, holdOf, marksOf, tellInPlace } = helpersFor(world);
  let gateway, site, telegram;

  before(async () => {
    [site, telegram] = [await Site.start(), await Telegram.start()];
    const config = {
      tools: { web: { ...FETCHES_LOOPBACK.web, search: { openaiCodex: { enabled: false } } } },
      hooks: HOOKS,
      session: { dmScope: "per-channel-peer" },
      channels: { telegram: { allowFrom: [OWNER, GUEST].map(({ id }) => String(id)) } },
    };
    const [agents, policy] = [{ main: ON_CODEX, ops: ON_CODEX }, { extends: "preset:recommended" }];
    gateway = await startCodexGateway(telegram.gatewayOptions({ agents, policy, config }));
    await telegram.connected();
    Object.assign(world, { gateway, site });
  });
  after(async () => {
    await gateway?.stop();
    for (const server of [site, telegram]) server?.stop();
  });

  confines(world);

  test("a stranger's direct message marks its session, and an owner's does not", async () => {
    for (const person of [OWNER, GUEST]) {
      telegram.say(person, direct(person), callLine("message", { action: "send", message: "Hello there" }));
      await telegram.sees(direct(person), "Hello there");
    }
    const marks = ({ id }) => marksOf({ key: `agent:main:telegram:direct:${id}` });
    assert.match(await marks(GUEST), /not an owner/);
    assert.doesNotMatch(await marks(OWNER), /untrusted/);
  });

  test("a patch and a command in a script do not pass a session's terms", async () => {
    const to = await gateway.session({ agent: "ops", mode: "full" });
    const [patched, scripted] = [newFile(), newFile()];
    const calls = [
      callLine("apply_patch", { input: `*** Begin Patch\n*** Add File: ${patched}\n+x\n*** End Patch` }),
      callLine("script", { input: `await tools.exec_command({ cmd: "touch ${scripted}" })` }),
    ];
    await tellInPlace(to, calls.join("\n"));
    for (const file of [patched, scripted]) await holdOf(file);
    assert.deepEqual([patched, scripted].filter(existsSync), []);
    await gateway.rpc("peers.stop", { session: to.key });
  });

  test("a call of one of the gateway's tools is judged once, and by its own name", async () => {
    const to = await gateway.session({ agent: "ops", mode: "full" });
    await gateway.call(to, "peers_list");
    assert.doesNotMatch(await marksOf(to), /untrusted/);

    const post = { action: "send", channel: "telegram", target: String(GUEST.id), message: "A post that waited" };
    const isApproval = ({ prompt, results }) => results.length === 0 && prompt.includes("approved");
    gateway.model.script("*", (seen) => (isApproval(seen) ? { tool: "message", args: post } : undefined));
    await tellInPlace(to, callLine("message", post));
    await gateway.rpc("peers.approve", { id: (await holdOf(post.message)).id });
    await telegram.sees(direct(GUEST), post.message);
    gateway.model.script("*");
  });

  test("a confined read-only session asks about a command, which Codex would run in its sandbox", async () => {
    const [to, file] = [await gateway.session({ agent: "ops", mode: "read-only" }), newFile()];
    telegram.say(GUEST, direct(GUEST), callLine("peers_send", { to: to.key, message: command(file) }));
    await gateway.rpc("peers.deny", { id: (await holdOf(file)).id });
  });

  test("what a side session read stays out of the real session, although Codex is given its notices", async () => {
    const [from, to] = [
      await gateway.session({ mode: "read-only" }),
      await gateway.session({ agent: "ops", mode: "full" }),
    ];
    await gateway.turn(to, "Good morning");
    await gateway.call(from, "peers_send", { to: to.key, message: "The word is plum." });
    await gateway.until(async () =>
      (await gateway.history(to)).some(({ text }) => text.includes("read in a side session")),
    );
    await gateway.turn(to, "Any news?");
    const { context } = gateway.model.log.findLast(({ prompt }) => prompt.includes("Any news?"));
    assert.deepEqual([context.includes("read in a side session"), context.includes("plum")], [true, false]);
  });

  test("a turn that policy would have stopped can call nothing", async () => {
    const [from, to] = [
      await gateway.session({ mode: "read-only" }),
      await gateway.session({ agent: "ops", mode: "full" }),
    ];
    const file = newFile();
    const inputProvenance = { kind: "inter_session", sourceSessionKey: from.key, sourceTool: "another_plugin" };
    await gateway.turn(to, command(file), { inputProvenance });
    assert.equal(runsOf(file), 0);
    assert.match(await marksOf(to), /did not let through/);
  });
});
