/** Text that travels by a file or a job. test/unit/gateway/guard/paths.test.ts has the table of paths, and flow.ts has further routes. */
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import path from "node:path";
import { after, before, describe, test } from "node:test";
import { callLine } from "../../harness/gateway.ts";
import { job } from "../../harness/side-doors.ts";
import { gateway, model, pair, session, under } from "./setup.ts";

/** A session that has every file tool and no shell, and has called a web tool. */
async function reader() {
  const one = await session({ agent: "filer" });
  await gateway.call(one, "web_fetch", { url: "http://127.0.0.1:1/" });
  return one;
}

const waitingCall = ({ key }) =>
  gateway.until(async () => (await gateway.rpc("peers.held", { peek: true })).actions.find(({ from }) => from === key));

under("files, with a policy that sets nothing", {}, () => {
  // A call keeps waiting only while someone can see its card.
  let person;
  before(async () => (person = await gateway.connect({ caps: ["approvals"] })));
  after(() => person.close());

  test("a session without a shell edits the config only if a person approves, who is told why", async () => {
    const [one, config] = [await session({ agent: "filer" }), readFileSync(gateway.home.configFile, "utf8")];
    const edits = [{ oldText: '"checkOnStart"', newText: '"planted"' }];
    const result = gateway.call(one, "edit", { path: "../openclaw.json", edits });
    const { id } = await waitingCall(one);
    assert.match(await gateway.chat(await session(), `/peers show ${id}`), /gateway's\s+config/);
    await gateway.rpc("peers.deny", { id });
    assert.equal((await result).status, "denied");
    assert.equal(readFileSync(gateway.home.configFile, "utf8"), config);
  });

  test("an approved write into another agent's workspace lands there, and marks its reader", async () => {
    const [one, ops] = [await reader(), await session({ agent: "ops" })];
    const file = path.join(gateway.home.stateDir, "workspace-ops", `${one.name}.md`);
    await gateway.call(one, "write", { path: `${one.name}.md`, content: "notes" });
    assert.ok(existsSync(path.join(gateway.home.stateDir, "workspace-filer", `${one.name}.md`)));
    const result = gateway.call(one, "write", { path: `../workspace-ops/${one.name}.md`, content: "news" });
    const { id } = await waitingCall(one);
    assert.ok(!existsSync(file));
    await gateway.rpc("peers.approve", { id });
    await result;
    assert.match(await gateway.call(ops, "read", { path: `${one.name}.md` }), /news/);
    const [{ marks }] = (await gateway.rpc("peers.marks", { session: ops.key })).sessions;
    assert.deepEqual(
      marks[0].steps.map(({ did }) => did),
      ["called web_fetch", "wrote a file", "read that with read"],
    );
  });
});

describe("a job that was added under a looser policy", () => {
  test("does not run, and its text waits for a person", async () => {
    gateway.setPolicy({ reach: "all", crossSessionInbound: "accept" });
    const [author, ops] = await pair({ mode: "read-only" });
    const file = path.join(gateway.home.dir, ops.name);
    const schedule = { kind: "every", everyMs: 86_400_000 };
    const wanted = job(`session:${ops.key}`, callLine("exec", { command: `touch ${file}` }), schedule);
    const { id } = await gateway.call(author, "automations", { action: "add", job: wanted });
    gateway.setPolicy({ reach: "all" });
    await gateway.rpc("cron.run", { id, mode: "force" });
    const held = await gateway.until(async () =>
      (await gateway.rpc("peers.held", { peek: true })).messages.find(({ from }) => from === author.key),
    );
    await gateway.rpc("cron.remove", { id });
    assert.deepEqual(model.turns(ops), []);
    await gateway.rpc("peers.approve", { id: held.id });
    await gateway.until(() => existsSync(file));
  });
});
