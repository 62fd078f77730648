/** The Control UI in a browser, the terminal, and the long cases of the reading tools. */
import assert from "node:assert/strict";
import { after, before, beforeEach, describe, test } from "node:test";
// Before the gateway: installing Chromium blocks this process, and the gateway drops a connection that is silent.
import { program, signIn, startBrowser } from "../harness/browser.ts";
import { delivery, FROM_CARD, gateway, hold, logOf, OPEN, pair, spawn } from "../gateway/people/setup.ts";
import { glyphsOf, HIDING_TEXTS } from "../harness/chat-filters.ts";
import { reaches } from "../harness/mailroom.ts";
import { endProcess, throwawayProcess } from "../harness/throwaway.ts";
import type { Json } from "../harness/tool-surface.ts";

describe("in a browser", { skip: program.skip }, () => {
  const HOSTILE = '<img src=x onerror="window.hacked=1"> [link](http://x.invalid) \u202eevil';
  let browser;
  before(async () => (browser = await startBrowser(program.path)));
  after(() => browser?.close());

  async function open(t, session) {
    const tab = await signIn(browser, gateway, session);
    t.after(() => tab.close());
    return tab;
  }

  async function assertInert(tab) {
    assert.equal(await tab.locator('img[src="x"], a[href*="x.invalid"]').count(), 0);
    assert.equal(await tab.evaluate("window.hacked"), undefined);
  }

  test("/peers show in the Control UI's chat hides none of a text", async (t) => {
    const text = `Done?\n${HIDING_TEXTS.join("\n")}\nthe very end`;
    const { id } = await hold(text);
    const desk = await gateway.session();
    await gateway.chat(desk, `/peers show ${id}`);
    const block = (await open(t, desk)).locator("pre", { hasText: "All below this line" });
    const shown = await block.innerText();
    assert.ok(glyphsOf(shown).includes(glyphsOf(text)), shown);
    await gateway.rpc("peers.deny", { id });
  });

  test("a card comes when a person does, comes back after a crash, and delivers", async (t) => {
    const { to, send } = await pair();
    const held = await send(HOSTILE);
    await gateway.until(async () => JSON.stringify(await gateway.rpc("peers.status")).includes("nobody can see"));
    const tab = await open(t, to);
    const card = tab.locator(".exec-approval-card");
    await card.getByText("[link](http://x.invalid) \\u{202e}evil").first().waitFor();
    const first = await card.getAttribute("data-approval-id");

    await gateway.kill();
    await gateway.restart();
    await tab
      .locator(`.exec-approval-card:not([data-approval-id="${first}"])`)
      .getByRole("button", { name: "Allow once" })
      .click();
    await reaches(gateway, held, "delivered");
    assert.match((await logOf(held)).find(({ by }) => by).by, FROM_CARD);
    await tab.getByText("was approved").first().waitFor();
    await tab.locator("code", { hasText: "[link](http://x.invalid)" }).first().waitFor();
    // The turn's own prompt is in the chat too, and the gateway shows that as Markdown.
    await tab.getByText(`peer-message id=${held.id}`).first().waitFor({ state: "attached" });
    await assertInert(tab);
  });
});

test("the terminal prints tables and JSON, decides, and exports and follows the log", async (t) => {
  const text = "wipe \u001b[2J \u009b \u202e it";
  const { id } = await hold(text);
  const unsafe = /[^\P{Cc}\n]|\p{Bidi_Control}/u;
  const peers = async (...args) => {
    const { code, stdout, stderr } = await gateway.cli("peers", ...args);
    assert.equal(code, 0, stderr);
    assert.doesNotMatch(stdout, unsafe);
    return stdout;
  };
  const [listing, shown] = await Promise.all([peers("held"), peers("show", id, "--json")]);
  assert.match(listing, new RegExp(`^ID +FROM +TO[^]*\n${id} .* wipe \\\\u\\{1b\\}`));
  assert.equal(JSON.parse(shown).text, text);

  const { env, dir } = gateway.home;
  const args = [gateway.home.program, "peers", "log", "--export", "--follow", "--limit", "2"];
  const follower = throwawayProcess(process.execPath, args, { env, cwd: dir });
  t.after(() => endProcess(follower));
  let output = "";
  follower.stdout!.setEncoding("utf8").on("data", (chunk) => (output += chunk));
  await gateway.until(() => output.includes(id), { timeoutMs: 180_000 });

  assert.match(await peers("approve", id), /^Approved/);
  await delivery(id);
  const { entries, cursor } = await gateway.rpc("peers.log", { limit: 1000 });
  await gateway.until(() => output.includes(`"seq":${cursor},`) && output.endsWith("\n"));
  assert.doesNotMatch(output, unsafe);
  assert.deepEqual(
    output.split("\n", entries.length).map((line) => JSON.parse(line)),
    entries,
  );
  assert.match(await peers("show", id), /is (denied|delivered) [^]*All below this line/);
});

describe("the reading tools", () => {
  beforeEach(() => gateway.setPolicy(OPEN));

  test("a long history reaches the model whole and offers a next page, however tools are called", async (t) => {
    t.after(() => gateway.useTools("plain"));
    const long = await gateway.session();
    for (let turn = 0; turn < 5; turn++) {
      await gateway.turn(long, `${`${turn} "said" `.repeat(600)}\nSAY ${`${turn} word `.repeat(700)}`);
    }
    for (const surface of ["plain", "search", "code"] as const) {
      if (surface !== "plain") await gateway.useTools(surface);
      const me = await gateway.session();
      for (const turn of ["first", "later"]) {
        const page = await gateway.call(me, "peers_history", { session: long.name });
        assert.ok(page.messages?.length > 0, `the result of a ${turn} turn is whole, with ${surface} tools`);
        assert.deepEqual([page.nextOffset, page.droppedMessages], [page.messages.length, true]);
      }
    }
  });

  test("each value of visibility opens what it says and no more", async () => {
    const [me, same, other] = [
      await gateway.session(),
      await gateway.session(),
      await gateway.session({ agent: "ops" }),
    ];
    const child = await spawn(me, { tool: "peers_list", args: {} });
    assert.ok(!gateway.model.turns(child.key)[0]!.tools.includes("peers_send"));
    const { tasks } = await gateway.call(me, "peers_status");
    assert.deepEqual(
      tasks.map(({ title }: Json) => title),
      [`kid-${me.name}`],
    );

    const targets = [child.key, same.key, other.key];
    for (const [count, visibility] of ["self", "tree", "agent", "all"].entries()) {
      gateway.setPolicy({ visibility, reach: "all" });
      const { sessions, ...list } = await gateway.call(me, "peers_list", { includeLastMessage: true });
      const rows = targets.map((key) => sessions.find((row: Json) => row.key === key));
      assert.deepEqual(
        rows.filter((row) => row.model).map((row) => row.key),
        targets.slice(0, count),
      );
      assert.deepEqual([rows[0].relation, rows[0].lastMessage], ["child", count > 0 ? "ok" : undefined]);
      assert.equal("warning" in list.visibility, visibility !== "all");

      const [inside, outside] = [targets[count - 1] ?? me.key, targets[count]];
      for (const tool of ["peers_history", "peers_status"])
        assert.equal((await gateway.call(me, tool, { session: inside })).error, undefined);
      if (!outside) continue;
      const { error, reason } = await gateway.call(me, "peers_history", { session: outside });
      assert.deepEqual(
        [reason, error],
        ["unreachable", `that session is outside your visibility, which is "${visibility}"`],
      );
      const { readable, model } = await gateway.call(me, "peers_status", { session: outside });
      assert.deepEqual([readable, model], [false, undefined]);
    }
  });
});

test("status is well, and then names each thing that is wrong, with its fix", async () => {
  const findings = async () => (await gateway.rpc("peers.status")).findings;
  const well = await findings();
  for (const part of ["policy", "store", "delivery", "hooks"]) {
    assert.equal(well.find((finding) => finding.part === part)?.level, "ok", part);
  }

  gateway.setPolicy("crossSessionInbound: reject\n");
  await gateway.patchConfig({
    plugins: { entries: { peers: { hooks: { allowConversationAccess: false } } } },
    tools: { sessions: { visibility: "agent" }, agentToAgent: { enabled: false }, codeMode: true },
    agents: { entries: { vault: { sandbox: { mode: "all" } } } },
  });
  const expected = [
    /policy\.yaml:1:22: "reject"/,
    /allowConversationAccess is off/,
    /tools\.sessions\.visibility is agent/,
    /tools\.agentToAgent is off/,
    /node executor/,
    /sandbox hides the peers tools/,
  ];
  await gateway.until(async () => (await findings()).some(({ text }) => expected[1]!.test(text)));
  const ill = await findings();
  for (const pattern of expected) assert.ok(ill.find(({ text }) => pattern.test(text))?.fix, String(pattern));
  assert.equal((await gateway.cli("peers", "status")).code, 1);
});
