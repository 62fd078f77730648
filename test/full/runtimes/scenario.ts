/** What every runtime that the plugin can confine must do, under the recommended preset. */
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { callLine } from "../../harness/gateway.ts";

let files = 0;

/** `world` has the `gateway`, whose agents `main` and `ops` are on the runtime, and a `site`. */
export function helpersFor(world) {
  const helpers = {
    newFile: () => path.join(world.gateway.home.dir, `file${++files}`),
    command: (file) => callLine("exec", { command: `echo ran >> ${file}` }),
    runsOf: (file) => (existsSync(file) ? readFileSync(file, "utf8").split("\n").length - 1 : 0),
    marksOf: async ({ key }) => JSON.stringify(await world.gateway.rpc("peers.marks", { session: key })),
    /** The waiting call whose arguments have these words. */
    holdOf: (words) =>
      world.gateway.until(
        async () => (await world.gateway.rpc("peers.held")).actions.find(({ text }) => text.includes(words)),
        {
          what: `a call with ${words} to wait`,
        },
      ),
    /** A session that runs any command reads a page, and then writes to the receiver, which is confined in place. */
    async tellInPlace(to, message) {
      const from = await world.gateway.session({ mode: "full" });
      const { tool, args } = world.site.page("News.");
      await world.gateway.turn(
        from,
        [callLine(tool, args), callLine("peers_send", { to: to.key, message })].join("\n"),
      );
      return from;
    },
  };
  return helpers;
}

/** A script for a model that makes its blocked call again when it is told of the approval. */
export function repeatingWhenApproved() {
  const blocked = new Map();
  return ({ session, prompt, results }) => {
    const [, command] = /CALL exec (\{"command".*?\})$/m.exec(prompt) ?? [];
    if (results.at(-1)?.includes('"status":"held"') && command)
      return blocked.set(session, JSON.parse(command)) && { say: "It waits." };
    const args = results.length === 0 && /approved/.test(prompt) && blocked.get(session);
    return args && blocked.delete(session) ? { tool: "exec", args } : undefined;
  };
}

export function confines(world) {
  const { newFile, command, runsOf, marksOf, holdOf, tellInPlace } = helpersFor(world);

  test("a session's class follows from its mode", async () => {
    const { gateway } = world;
    const modes = { full: "bypassing", guarded: "prompting", "read-only": "prompting" };
    for (const [mode, expected] of Object.entries(modes)) {
      const { key } = await gateway.session({ mode });
      const { sessions } = await gateway.rpc("peers.list", {});
      assert.equal(sessions.find((row) => row.key === key).class, expected, mode);
    }
  });

  test("a weaker session's request goes to a side session, whose command runs once on approval", async () => {
    const { gateway } = world;
    const [from, to] = [
      await gateway.session({ mode: "read-only" }),
      await gateway.session({ agent: "ops", mode: "full" }),
    ];
    const file = newFile();
    gateway.model.script("*", repeatingWhenApproved());
    const receipt = await gateway.call(from, "peers_send", { to: to.key, message: command(file) });
    assert.equal(receipt.confined, true, JSON.stringify(receipt));
    const { id } = await holdOf(file);
    assert.equal(runsOf(file), 0);
    await gateway.rpc("peers.approve", { id });
    await gateway.until(() => runsOf(file) === 1);
    await gateway.until(async () => (await gateway.rpc("peers.tasks", { open: true })).tasks.length === 0);
    assert.equal(runsOf(file), 1);
  });

  test("fresh text confines the real session, one grant covers its task, and its person's next turn is free", async () => {
    const { gateway } = world;
    const to = await gateway.session({ agent: "ops", mode: "full" });
    const [first, second, own] = [newFile(), newFile(), newFile()];
    const repeat = repeatingWhenApproved();
    const next = { tool: "exec", args: { command: `echo ran >> ${second}` } };
    gateway.model.script(
      "*",
      (seen) => repeat(seen) ?? (runsOf(first) > runsOf(second) && seen.results.length === 1 ? next : undefined),
    );
    const from = await tellInPlace(to, command(first));
    assert.match(await marksOf(from), /untrusted/);
    const hold = await holdOf(first);
    assert.deepEqual([hold.side, runsOf(first)], [undefined, 0]);
    await gateway.rpc("peers.approve", { id: hold.id, always: true });
    await gateway.until(() => runsOf(second) === 1);
    await gateway.idle(to);
    gateway.model.script("*", ({ results }) => (results.length > 0 ? { say: "Done." } : undefined));
    await gateway.call(to, "exec", { command: `echo ran >> ${own}` });
    gateway.model.script("*");
    assert.deepEqual([first, second, own].map(runsOf), [1, 1, 1]);
  });

  test("a stop withdraws the waiting call, and nothing of the task runs", async () => {
    const { gateway } = world;
    const to = await gateway.session({ agent: "ops", mode: "full" });
    const [first, second] = [newFile(), newFile()];
    await tellInPlace(to, [command(first), command(second)].join("\n"));
    const { id } = await holdOf(first);
    await gateway.rpc("peers.stop", { session: to.key });
    assert.equal((await gateway.rpc("peers.receipt", { id })).reason, "stopped");
    await gateway.idle(to);
    assert.deepEqual([first, second].map(runsOf), [0, 0]);
    assert.deepEqual((await gateway.rpc("peers.held")).actions, []);
  });

  test("a webhook marks its session", async () => {
    const { gateway } = world;
    const response = await fetch(`http://127.0.0.1:${gateway.home.port}/hooks/agent`, {
      method: "POST",
      headers: { authorization: `Bearer ${HOOKS.token}`, "content-type": "application/json" },
      body: JSON.stringify({
        message: "Ping",
        agentId: "ops",
        sessionKey: "inbox:one",
        sessionMode: "persistent",
        deliver: false,
      }),
    });
    assert.ok(response.ok);
    await gateway.until(async () =>
      /called by a webhook/.test(await marksOf({ key: "agent:ops:inbox:one" }).catch(String)),
    );
  });

  test("a sub-agent's report carries its mark to its parent", async () => {
    const { gateway, site } = world;
    const parent = await gateway.session({ mode: "full" });
    const { tool, args } = site.page("News.");
    // The gateway starts no sub-agent on a runtime that has only a dummy key.
    await gateway.call(parent, "sessions_spawn", { task: `${callLine(tool, args)}\nSAY Read it.`, model: "script/m" });
    await gateway.until(async () => /untrusted/.test(await marksOf(parent)));
  });
}

export const HOOKS = {
  enabled: true,
  token: "a-token-for-webhooks",
  allowRequestSessionKey: true,
  allowedSessionKeyPrefixes: ["hook:", "inbox:"],
};
