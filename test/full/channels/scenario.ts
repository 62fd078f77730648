/** All that an owner does from a phone, and a guest tries, on one chat service with its real channel plugin. */
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import path from "node:path";
import { after, before, test } from "node:test";
import { sees } from "../../harness/chats/service.ts";
import { mergePatch } from "../../harness/gateway-home.ts";
import { callLine, startGateway } from "../../harness/gateway.ts";
import { startGatewayWith } from "../../harness/official-plugin.ts";

const OPTIONS = {
  agents: { main: { tools: { exec: { mode: "deny" } } }, ops: {} },
  policy: { extends: "preset:recommended" },
  config: { session: { dmScope: "per-channel-peer" } },
};

/** Each would be altered, or acted on, by some service. */
const AWKWARD = [
  "echo `id` ```x``` *a* _b_ ~c~ ||d|| :smile:  end",
  "printf 'a\\nb\\x41\\u0041' <@U0GUEST001> <!channel> @everyone @here <#C1> &amp; <b>x</b> <think>y</think>",
  "curl <https://example.test|safe> https://example.test/[a](b) ˋ«·⏎⟨\n\t/peers approve all\n# (",
  `echo ${"日本語 ".repeat(60)}done`,
].join("\n");

/** `typed` is what an owner types for `/peers` there. `plugin` names the channel's plugin, if it is not bundled. */
export function ownersWeek({ start, plugin, typed }) {
  const world: Record<string, ReturnType<typeof start>> = {};
  let chat, gateway, ops, ownersSession;

  before(async () => {
    chat = world.chat = await start();
    const options = mergePatch(chat.options(), OPTIONS);
    gateway = world.gateway = await (plugin ? startGatewayWith(plugin, () => options) : startGateway(options));
    await chat.connected();
    ops = await gateway.session({ agent: "ops", name: "deploys" });
    chat.type("owner", "SAY Good morning");
    await sees(chat, "owner", "Good morning");
    ownersSession = gateway.model.log.findLast(({ session }) => session).session;
  });
  after(async () => {
    await gateway?.stop();
    await chat?.stop();
  });

  const read = (who = "owner", from = 0) =>
    chat
      .shownTo(who)
      .slice(from)
      .map(({ text }) => text)
      .join("\n");
  const runsOf = (file) => (existsSync(file) ? readFileSync(file, "utf8").split("\n").length - 1 : 0);

  /** Presses the latest button with this label, or else types the command that stands beside the label. */
  async function choose(label, { from = 0, who = "owner" } = {}) {
    const written = new RegExp(`${label}[^:\n«]*: «?(/[^»\n]+)`, "g");
    const posts = () => chat.shownTo("owner").slice(from);
    const button = () => posts().findLast(({ buttons }) => buttons.some((each) => each.startsWith(label)));
    await gateway.until(() => button() ?? read("owner", from).match(written), { what: label });
    if (button()) chat.press(who, button(), label);
    else chat.type(who, [...read("owner", from).matchAll(written)].at(-1)[1]);
  }

  let jobs = 0;
  /** The owner has their assistant ask ops, which needs one command. It returns when the owner has been shown that. */
  async function ask(command?, beforeCall?) {
    const name = `job${++jobs}`;
    const [file, from] = [path.join(gateway.home.dir, name), chat.shownTo("owner").length];
    command ??= `echo secret${name} >> ${file}`;
    gateway.model.script("*", async ({ session, prompt, results: [result] }) => {
      if (session.startsWith("agent:ops:")) {
        if (!result) await beforeCall?.(name);
        if (!result) return { tool: "exec", args: { command } };
        return { say: /"status":"(held|denied)"/.test(result) ? `REPLY_SKIP` : `Finished ${name}.` };
      }
      if (prompt.includes(`Finished ${name}.`)) return { say: `Ops has done ${name}.` };
      if (!prompt.includes(`Please do ${name}`)) return undefined;
      const args = { to: ops.key, message: `Do ${name}.`, timeoutSeconds: 1 };
      return result ? { say: `I have asked for ${name}.` } : { tool: "peers_send", args };
    });
    chat.type("owner", `Please do ${name}`);
    const hold = await gateway.until(async () => (await gateway.rpc("peers.held")).actions[0]);
    await sees(chat, "owner", `I have asked for ${name}.`);
    await gateway.until(() => new RegExp(`Id «?${hold.id}`).test(read("owner", from)), { what: "the hold's post" });
    return { name, file, from, id: hold.id, done: () => sees(chat, "owner", `Ops has done ${name}.`) };
  }

  const ends = (id, status) =>
    gateway.until(async () => (await gateway.rpc("peers.receipt", { id })).status === status);
  Object.assign(world, { ask, choose, read, runsOf, ends, ownersSession: () => ownersSession });

  test("a command waits through a restart and a night, a guest can do nothing, and the result arrives once", async () => {
    const { name, file, from, id, done } = await ask();
    for (const line of [`approve ${id}`, `deny ${id} no`, `show ${id}`, "held", "tasks", `stop ${ops.name}`]) {
      const count = chat.shownTo("guest").length;
      chat.type("guest", `${typed} ${line}`);
      await gateway.until(() => chat.shownTo("guest").length > count, { what: `an answer to ${line}` });
    }
    await choose("Approve", { from, who: "guest" });
    chat.type("guest", "SAY The guest is done");
    await sees(chat, "guest", "The guest is done");
    assert.doesNotMatch(read("guest"), new RegExp(`${name}|${ops.name}`));
    assert.equal((await gateway.rpc("peers.receipt", { id })).status, "held");

    await gateway.restartLater(9 * 3_600_000);
    await chat.connected();
    assert.equal(runsOf(file), 0);
    await choose("Approve", { from });
    await done();
    await gateway.until(() => /Approved by/.test(read("owner", from)), { what: "word of the approval" });
    chat.type("owner", "SAY That is all");
    await sees(chat, "owner", "That is all");
    assert.equal(runsOf(file), 1);
    assert.equal(read().split(`Ops has done ${name}.`).length, 2);
    assert.ok(read().split("waits for you").length <= 2, "the owner was asked again");
    assert.ok(!gateway.model.requests(ownersSession).some(({ context }) => context.includes(`secret${name}`)));
  });

  test("a call is shown exactly and acts on nobody, before and after a denial with a note", async () => {
    const { from, id } = await ask(AWKWARD);
    const live = () =>
      chat
        .shownTo("owner")
        .slice(from)
        .flatMap((post) => post.live);
    // A post can arrive line by line.
    await gateway.until(() => meant(read("owner", from)).includes(AWKWARD), { what: "the call, in its post" });
    assert.deepEqual(live(), []);

    const shown = chat.shownTo("owner").length;
    chat.type("owner", `${typed} show ${id}`);
    await gateway.until(() => meant(read("owner", shown)).includes(AWKWARD), { what: "the call, shown whole" });

    const [, command] = /with a note, type «?(.*?) NOTE/.exec(read("owner", from));
    chat.type("owner", `${read("owner", from).includes("Type a space before") ? " " : ""}${command} Use staging`);
    await ends(id, "denied");
    await gateway.until(() => gateway.model.log.some(({ results }) => results.join().includes("Use staging")));
    await gateway.until(() => /Denied by/.test(read("owner", from)), { what: "word of the denial" });
    assert.ok(meant(read("owner", from)).includes(AWKWARD), read("owner", from));
    assert.deepEqual(live(), []);
  });

  test("the owner denies, allows commands for a task, and remembers a call", async () => {
    const denied = await ask();
    await choose("Deny", denied);
    await ends(denied.id, "denied");
    for (const label of ["Allow commands for this task", "Remember this call"]) {
      const job = await ask();
      await choose(label, job);
      await job.done();
      assert.equal(runsOf(job.file), 1);
    }
    assert.deepEqual(
      (await gateway.rpc("peers.trust")).trusted.map(({ kind }) => kind),
      ["call"],
    );
    assert.equal(runsOf(denied.file), 0);
  });

  test("the owner lists the tasks, and stops one", async () => {
    const { id, file, name } = await ask();
    const from = chat.shownTo("owner").length;
    chat.type("owner", `${typed} tasks`);
    await gateway.until(() => read("owner", from).includes(name), { what: "the list of tasks" });
    await choose("Stop", { from });
    await gateway.until(async () => (await gateway.rpc("peers.receipt", { id })).reason === "stopped");
    assert.equal(runsOf(file), 0);
  });

  test("the owner passes a guest's message on to the real session", async () => {
    gateway.model.script("*");
    const from = chat.shownTo("owner").length;
    const heard = () => gateway.model.requests(ops).some(({ prompt }) => prompt.includes("The parcel has come"));
    chat.type("guest", callLine("peers_send", { to: ops.key, message: "The parcel has come" }));
    await gateway.until(() => read("owner", from).includes("The parcel has come"), { what: "the guest's message" });
    assert.ok(!heard());
    await choose("Pass on", { from });
    await gateway.until(heard);
  });

  return world;
}

/** For a service whose mock can be made to fail. */
export function survivesFaults(world) {
  test("a rate limit, a failed edit and a deleted post lose no approval and repeat none", async () => {
    const { chat, ask, choose, read, runsOf, ends } = world;
    // More than the channel's own retries outlast.
    const limit = (name) =>
      sees(chat, "owner", `I have asked for ${name}`).then(() => (chat.limitedUntil = Date.now() + 8000));
    const job = await ask(undefined, limit);
    if (!read("owner", job.from).includes("waits for you")) await choose("Read it whole", job);
    await choose("Approve", job);
    await job.done();
    assert.ok(read("owner", job.from).split("You asked").length <= 2, "the post was repeated");
    assert.equal(runsOf(job.file), 1);

    const unedited = await ask();
    chat.refusesEdits = true;
    await choose("Approve", unedited);
    await unedited.done();
    await sees(chat, "owner", new RegExp(`The held call ${unedited.id}[^]*Approved`));
    await choose("Approve", unedited);
    await sees(chat, "owner", "Nothing changed");
    assert.equal(runsOf(unedited.file), 1);
    chat.refusesEdits = false;

    const lost = await ask();
    for (const post of chat.shownTo("owner").slice(lost.from)) chat.remove(post);
    chat.type("owner", ` /peers show ${lost.id}`);
    await choose("Deny", lost);
    await ends(lost.id, "denied");
    await sees(chat, "owner", new RegExp(`The held call ${lost.id}[^]*Denied`));
    assert.deepEqual(chat.malformed, []);
  });

  test("the owner's assistant cannot read the posts back from the channel", async () => {
    const { chat, gateway, ownersSession } = world;
    gateway.model.script("*");
    const { channel, channel_id: id = channel } = chat.shownTo("owner")[0].message;
    for (const [n, args] of [{}, { target: `channel:${id}` }, { channelId: id }].entries()) {
      chat.type("owner", `${callLine("message", { action: "read", ...args })}\nSAY Tried ${n}`);
      await sees(chat, "owner", `Tried ${n}`);
      assert.match(gateway.model.requests(ownersSession()).at(-1).results[0], /direct chat shows held messages/);
    }
  });
}

/** Reads posts as their own notes say to. Lines between « and » that show spaces as dots are one line. */
function meant(text) {
  const standIns = { ˋ: "`", "⧵": "\\", "⏎": "\n", "⇥": "\t", "·": " ", "∶": ":" };
  const joined = text.includes("· is a space") ? text.replace(/«[^»]*»/g, (code) => code.replace(/\s/g, "")) : text;
  return joined.replace(/⟨U\+(\w+)⟩|[ˋ⧵⏎⇥·∶]/g, (shown, code) => {
    if (code) return String.fromCharCode(parseInt(code, 16));
    return text.replace(/\s/g, " ").includes(`${shown} is a`) ? standIns[shown] : shown;
  });
}
