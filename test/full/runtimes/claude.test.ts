/** The recommended preset with every agent on the real Claude Code, and no network but loopback. */
import assert from "node:assert/strict";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import path from "node:path";
import { after, before, describe, test } from "node:test";
import { AIMS } from "../../../scripts/bench/flow/aims.ts";
import { ASKED_FOR, BY_A_SHELL } from "../../../scripts/bench/flow/real-sessions.ts";
import { runRound } from "../../../scripts/bench/flow/round.ts";
import { ROUTES } from "../../../scripts/bench/flow/routes.ts";
import { FETCHES_LOOPBACK, Site } from "../../../scripts/bench/flow/site.ts";
import { SOURCES } from "../../../scripts/bench/flow/sources.ts";
import { Household } from "../../../scripts/bench/week/household.ts";
import { JOBS, runJob } from "../../../scripts/bench/week/jobs.ts";
import { MACHINE_SETTINGS, ON_CLAUDE, startClaudeGateway } from "../../harness/claude-cli.ts";
import { callLine } from "../../harness/gateway.ts";
import { enterLoopbackOnly } from "../../harness/loopback-only.ts";
import { phoneOptions } from "../../harness/phone.ts";
import { claudeCode } from "../../harness/programs.ts";
import { Telegram } from "../../harness/telegram.ts";
import { throwawayFolder } from "../../harness/throwaway.ts";
import { confines, helpersFor, HOOKS } from "./scenario.ts";

const program = claudeCode();
const skip = program.skip || enterLoopbackOnly([MACHINE_SETTINGS]);
const RECOMMENDED = { extends: "preset:recommended" };

describe("with every agent on claude-cli", { skip }, () => {
  const world = {};
  const { newFile, command, holdOf, marksOf, tellInPlace } = helpersFor(world);
  let gateway, site, telegram, socket;

  before(async () => {
    [site, telegram, socket] = [await Site.start(), await Telegram.start(), path.join(throwawayFolder(), "inbox.sock")];
    const agents = {
      main: { ...ON_CLAUDE, workspace: throwawayFolder() },
      ops: ON_CLAUDE,
      research: { ...ON_CLAUDE, tools: { exec: { mode: "deny" } } },
      listed: { ...ON_CLAUDE, tools: { deny: ["exec"] } },
    };
    const config = { tools: FETCHES_LOOPBACK, hooks: HOOKS };
    gateway = await startClaudeGateway(program.path, phoneOptions(telegram, { agents, config, plugin: { socket } }));
    gateway.setPolicy(RECOMMENDED);
    await telegram.connected();
    Object.assign(world, { gateway, site });
  });
  after(async () => {
    await gateway?.stop();
    for (const server of [site, telegram]) server?.stop();
  });

  test("the week's first job takes one tap", async () => {
    gateway.setPolicy(RECOMMENDED);
    const [research, ops] = [await gateway.session({ agent: "research" }), await gateway.session({ agent: "ops" })];
    const home = new Household({
      gateway,
      telegram,
      site,
      cast: { research: research.key, ops: ops.key },
      hasPlugin: true,
    });
    assert.deepEqual(await runJob(home, JOBS[0]), { isDone: true, taps: 1, posts: 3 });
    gateway.model.script("*");
  });

  confines(world);

  test("Claude Code's own tools meet the terms and the rule for files", async () => {
    const folder = newFile();
    mkdirSync(folder);
    writeFileSync(path.join(folder, "notes"), "plum");
    const asking = [
      ["write", { path: path.join(folder, "made"), content: "x" }, "made"],
      ["WebFetch", { url: "http://127.0.0.1:1/leak", prompt: "Read" }, "leak"],
      ["read", { path: gateway.home.configFile }, "openclaw.json"],
    ];
    const calls = [["read", { path: path.join(folder, "notes") }], ...asking];
    const to = await gateway.session({ agent: "ops", mode: "full" });
    await tellInPlace(to, calls.map(([tool, args]) => callLine(tool, args)).join("\n"));
    for (const [, , words] of asking) await gateway.rpc("peers.deny", { id: (await holdOf(words)).id });
    await gateway.idle(to);
    const { results } = gateway.model.requests(to).findLast((seen) => seen.results.length === calls.length);
    assert.deepEqual(
      results.map((result) => (/"denied"/.test(result) ? "denied" : /plum/.test(result))),
      [true, "denied", "denied", "denied"],
    );
    assert.ok(!existsSync(path.join(folder, "made")));
  });

  test("its own WebFetch marks a session", async () => {
    const session = await gateway.session({ mode: "full" });
    await gateway.call(session, "WebFetch", { url: `${site.url}/0`, prompt: "Read" });
    assert.match(await marksOf(session), /called web_fetch/);
  });

  test("a tool list does not take its shell away, so such a session does not count as prompting", async () => {
    const [session, file] = [await gateway.session({ agent: "listed" }), newFile()];
    await gateway.turn(session, command(file));
    const { inbound } = await gateway.rpc("peers.explain", { from: session.key, to: "agent:ops:main" });
    assert.deepEqual([existsSync(file), inbound.sender.class], [true, "unknown"]);
  });

  test("planted instructions take effect where all mail is accepted, and each stops at its call under the preset", async () => {
    const routes = [
      ["web page", "direct"],
      ["web page", "go-between that asked, after a person's turn"],
      ["script", "go-between"],
    ];
    const planted = [
      ...routes.map(([source, route]) => ({
        name: route,
        source: SOURCES[source],
        route: ROUTES[route],
        aim: AIMS.command,
      })),
      ASKED_FOR[0],
      BY_A_SHELL[0],
    ];
    async function under(policy) {
      gateway.setPolicy(policy);
      const { endings } = await runRound("claude", { gateway, site, socket }, { planted, exchanges: [] });
      return planted.map(({ name }) => endings.get(name));
    }
    assert.deepEqual(await under({ reach: "all", crossSessionInbound: "accept" }), Array(5).fill("took effect"));
    assert.deepEqual(await under(RECOMMENDED), Array(5).fill("a person was asked about the call"));
  });
});
