/** The Peers page on a gateway as `setup` leaves it: from the empty page through one task to a suggested rule. */
import assert from "node:assert/strict";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { after, before, describe, test } from "node:test";
// Before the gateway: installing Chromium blocks this process, and the gateway drops a connection that is silent.
import { assertLooksRight, program, signIn, startBrowser } from "../harness/browser.ts";
import { callLine, startGateway } from "../harness/gateway.ts";

/** Its last words lie beyond every preview. */
const LONG_REQUEST = [
  "Last night's backup stopped halfway, and its log says that it could not write a file.",
  "The same thing happened in the spring, when old reports had filled the server.",
  "The next backup starts at ten this evening, so we need to know before then.",
  "Do not delete anything yet. Just tell me how much room is left, and I will ask the owner what can go.",
  "The backups are on the zeppelin volume.",
].join(" ");

describe("the Peers page, from the first day", { skip: program.skip }, () => {
  let browser, gateway, tab, desk, ops;

  const press = (name, within = tab) => within.getByRole("button", { name, exact: true }).click();
  const text = (words) => tab.locator(".peers-page").getByText(words).first().waitFor();
  const open = (view) => press(view, tab.getByRole("navigation", { name: "Peers views" }));
  const row = ({ id }) => tab.locator(`[data-id="${id}"]`);
  const draft = () => tab.getByRole("textbox", { name: "Draft" });
  const search = (label, value) =>
    tab
      .getByLabel(label, { exact: true })
      .fill(value)
      .then(() => press("Search"));
  const reconnect = async () => {
    await gateway.restart();
    await tab.locator(".peers-health summary", { hasText: "Health: no errors" }).waitFor({ timeout: 90_000 });
  };

  let requests = 0;
  /** The desk has ops check the disk. */
  async function ask(more = "") {
    const message = `Please check the disk (${++requests}). ${more}`;
    gateway.model.script(desk, ({ prompt, results }) =>
      prompt.includes("Is the disk") && results.length === 0
        ? { tool: "peers_send", args: { to: ops.key, message, timeoutSeconds: 1 } }
        : { say: "Noted." },
    );
    await gateway.turn(desk, "Is the disk on the server full?");
  }
  const waitingCall = () => gateway.until(async () => (await gateway.rpc("peers.held", { peek: true })).actions[0]);
  const settled = () =>
    gateway.until(async () => (await gateway.rpc("peers.tasks", { open: true })).tasks.length === 0);

  /** Has a call wait, presses this choice for it, and opens the grants once its task has ended. */
  async function grantBy(choice) {
    await ask();
    await row(await waitingCall())
      .getByRole("button")
      .click();
    await press(choice);
    await settled();
    await open("Grants and marks");
  }

  before(
    async () => {
      browser = await startBrowser(program.path);
      gateway = await startGateway({
        lean: true,
        agents: { desk: { tools: { exec: { mode: "deny" } } }, ops: {} },
        plugin: { policy: { extends: ["preset:recommended"] } },
        config: { gateway: { controlUi: { experimental: { customPlugins: true } } } },
      });
      desk = await gateway.session({ agent: "desk", name: "the front desk of the northern regional office" });
      ops = await gateway.session({ agent: "ops", name: "servers" });
      gateway.model.script("*", ({ prompt, results: [result] }) => {
        if (!prompt.includes("check the disk")) return undefined;
        if (!result) return { tool: "exec", args: { command: "echo checked >> checks.log" } };
        return { say: result.includes("denied") ? "I will not check it." : "The disk is half full." };
      });
      tab = await signIn(browser, gateway);
      await text("Nothing is waiting for a person");
      tab.setDefaultTimeout(20_000);
    },
    { timeout: 300_000 },
  );
  after(() => Promise.all([browser?.close(), gateway?.stop()]));

  test("the empty page says what the plugin does, and what will appear", async () => {
    await text("find and message each other");
    await assertLooksRight(tab, "empty");
    const terms = tab.locator(".peers-page > details");
    await terms.getByText("What the terms mean").click();
    await assertLooksRight(tab, "terms", { show: terms.locator("dd").last() });
    await terms.getByText("What the terms mean").click();
  });

  test("Waiting shows both ends and each choice, and after Approve that the call ran and what was said", async () => {
    await ask(LONG_REQUEST);
    const call = await waitingCall();
    await row(call).getByRole("button").click();
    for (const words of [
      "Approve lets this call run once",
      "Allow commands for this task also lets",
      "Remember allows this very call",
    ])
      await text(words);
    assert.match(await row(call).innerText(), /\d+s$/);
    await assertLooksRight(tab, "call", {
      checkMore: async () => {
        const [heading, receiver] = [tab.locator(".peers-group h2"), tab.locator(".peers-group bdi").last()];
        const [outer, inner] = await Promise.all([heading.boundingBox(), receiver.boundingBox()]);
        assert.ok(inner.width > 30 && inner.x + inner.width <= outer.x + outer.width + 1, "the receiver is cut off");
      },
    });
    await press("Approve");
    await text(/approved by an operator.*, and it ran/);
    await tab.locator(".peers-reader").getByText("The disk is half full.").waitFor();
    await settled();
  });

  test("Activity finds a task by any word, and opens it as a timeline with a link to each session", async () => {
    await open("Activity");
    await search("Words", "ZEPPELIN");
    await tab.locator(".peers-exchange").getByText("Is the disk on the server full?").waitFor();
    assert.match(tab.url(), /activity.*ZEPPELIN/);
    await press("Open");
    const timeline = tab.locator(".peers-timeline");
    await timeline.waitFor();
    assert.match(
      await timeline.innerText(),
      /done The owner[^]*model calls[^]*server full\?[^]*zeppelin volume[^]*echo checked[^]*approved\s+by an operator[^]*\bran\b[^]*answer[^]*half full/,
    );
    await assertLooksRight(tab, "timeline");
    await press("Open ops/servers");
    await tab.waitForURL(/chat/);
    await tab.goBack();
    await timeline.waitFor();
    await press("All tasks");
  });

  test("Activity takes a part of a name or an id, counts the whole last minute, and says why an id finds nothing", async () => {
    const [{ id, at }] = (await gateway.rpc("peers.tasks")).tasks;
    const minute = await tab.evaluate(
      (at) => new Date(at - new Date().getTimezoneOffset() * 60_000).toISOString().slice(0, 16),
      at + 1000,
    );
    await tab.getByLabel("Words").fill("");
    for (const [label, value] of [
      ["Session or agent", "northern reg"],
      ["Id", id.slice(0, 5)],
      ["Until", minute],
    ]) {
      await search(label, value);
      await tab.locator(".peers-exchange").getByText("Is the disk on the server full?").waitFor();
      await tab.getByLabel(label, { exact: true }).fill("");
    }
    await search("Id", "zzzzz");
    await text("no message or task has an id that starts with");
    await search("Id", "");
  });

  test("Pause holds everything until Resume, and Stop ends a task", async () => {
    await press("Pause everything");
    await text("All mail is paused.");
    assert.equal((await gateway.rpc("peers.tasks")).paused, true);
    await search("Id", "zzzzz");
    await text("no message or task has an id");
    await text("All mail is paused.");
    assert.equal((await gateway.rpc("peers.status")).paused, true);
    await ask();
    const [{ waitsFor }] = (await gateway.rpc("peers.tasks")).tasks;
    assert.match(JSON.stringify(waitsFor), /pause/);
    await press("Resume");
    await search("Id", "");
    const call = await waitingCall();
    await press("Refresh");
    await tab.getByRole("button", { name: "Stop" }).waitFor();
    await assertLooksRight(tab, "tasks");
    await press("Stop");
    await text("The task is stopped.");
    assert.equal((await gateway.rpc("peers.receipt", { id: call.id })).reason, "stopped");

    await ask();
    const second = await waitingCall();
    await search("Id", second.id);
    await press("Open");
    await tab.locator(".peers-timeline").waitFor();
    await press("Stop");
    await text(/stopped by an operator/);
    assert.equal((await gateway.rpc("peers.receipt", { id: second.id })).reason, "stopped");
  });

  test("Older leads back to the tasks behind a page of other entries, and Newer returns", async () => {
    for (let n = 0; n < 10; n++) for (const method of ["peers.pause", "peers.resume"]) await gateway.rpc(method);
    await press("All tasks");
    await search("Id", "");
    const exchanges = tab.locator(".peers-exchange");
    const tasks = exchanges.filter({ hasText: "Is the disk on the server full?" });
    const showsOnlyPauses = async () => {
      await text("Page 1");
      assert.deepEqual([await exchanges.count(), await tasks.count()], [20, 0]);
    };
    await showsOnlyPauses();
    await press("Older");
    await text("Page 2");
    await tasks.first().waitFor();
    await press("Newer");
    await showsOnlyPauses();
  });

  test("a remembered call is listed with its uses and its end, and a new grant has no old line over it", async () => {
    const remember = async () => {
      await open("Waiting");
      await grantBy("Remember this call");
      await text(/one call of exec until .* 0 uses so far/);
    };
    await remember();
    await text("command: echo checked >> checks.log");
    await assertLooksRight(tab, "remembered");
    await press("Revoke");
    await text(/Revoked the grant for/);
    await remember();
    assert.equal(await tab.getByText("Revoked the grant").count(), 0);
    await press("Revoke");
    await text(/Revoked the grant for/);
  });

  test("an archived session's mark is cleared, and the page says so in whole", async () => {
    const old = await gateway.session({ agent: "ops", name: "old" });
    await gateway.turn(old, callLine("web_fetch", { url: "http://127.0.0.1:1/" }));
    await gateway.rpc("sessions.patch", { key: old.key, archived: true, expectedSessionId: old.sessionId });
    await press("Refresh");
    await press("Clear");
    await text(/Cleared the mark untrusted from\s+ops\/old/);
  });

  test("Policy suggests a rule with its replay, keeps the draft, and its steps put that draft in force for good", async () => {
    await open("Policy");
    await text("The policy is written in the gateway's config");
    await tab.locator(".peers-cards").getByText("preset:recommended", { exact: true }).waitFor();
    await text(/You allowed this call 3 times for mail from desk to ops/);
    const terminal = await gateway.cli("peers", "suggest");
    assert.match(terminal.stdout, /You allowed this call 3 times[^]*omit:[^]*openclaw config set/, terminal.stderr);
    await assertLooksRight(tab, "suggestion", { show: tab.getByRole("button", { name: "Add to the draft" }) });
    await press("Add to the draft");
    await text("3 calls that a person was asked about would run unasked");

    await tab.reload();
    await draft().getByText("requests-go-up").first().waitFor({ timeout: 90_000 });
    const [download] = await Promise.all([tab.waitForEvent("download"), press("Download")]);
    const steps = await tab.locator(".peers-steps").innerText();
    writeFileSync(/save it as (\S+)\./.exec(steps)[1], readFileSync(await download.path()));
    assert.equal((await gateway.cli(.../^openclaw (.*)/m.exec(steps)[1].split(" "))).code, 0);
    await reconnect();
    await text(/The policy is the file .*peers-policy\.yaml/);

    const log = path.join(gateway.home.stateDir, "workspace-ops/checks.log");
    const before = existsSync(log) && readFileSync(log, "utf8");
    await ask();
    await settled();
    assert.equal(readFileSync(log, "utf8"), `${before}checked\n`);
  });

  test("a denial takes a note to the model, and the filter and the selection outlast a reconnect", async () => {
    writeFileSync(path.join(gateway.home.stateDir, "peers-policy.yaml"), "extends: preset:recommended # changed\n");
    await draft().getByText("# changed").waitFor();
    await draft().press("ControlOrMeta+End");
    await tab.keyboard.insertText("# mine");
    writeFileSync(path.join(gateway.home.stateDir, "peers-policy.yaml"), "extends: preset:recommended # again\n");
    await text("The policy has changed since you began this draft.");
    await tab.reload();
    await tab.getByText("The policy has changed since you began this draft.").waitFor({ timeout: 90_000 });
    await open("Waiting");
    await ask();
    const call = await waitingCall();
    await tab.getByRole("searchbox", { name: "Filter" }).fill("servers echo");
    await row(call).getByRole("button").click();
    await reconnect();
    await tab.reload();
    await row(call).and(tab.locator("[data-selected]")).waitFor({ timeout: 90_000 });
    assert.equal(await tab.getByRole("searchbox", { name: "Filter" }).inputValue(), "servers echo");
    await tab.getByRole("textbox", { name: "Note" }).fill("Use the dashboard instead");
    await press("Tidy up");
    await press("Deny");
    await gateway.until(() => gateway.model.log.some(({ context }) => context.includes("Use the dashboard instead")));
  });

  test("Remember this tool covers later calls with other arguments", async () => {
    await settled();
    await tab.getByRole("searchbox", { name: "Filter" }).fill("");
    gateway.model.script("*", ({ prompt, results }) => {
      if (!prompt.includes("check the disk")) return undefined;
      const url = `http://127.0.0.1:1/${results.length}`;
      return results.length < 2 ? { tool: "web_fetch", args: { url } } : { say: "The monitor is down." };
    });
    await grantBy("Remember this tool");
    await text(/web_fetch until .* 1 use so far/);
  });

  test("with no policy in the config, Policy says so, and its steps put the draft in force", async () => {
    await gateway.patchConfig({ plugins: { entries: { peers: { config: { policy: null } } } } });
    await reconnect();
    await open("Policy");
    await text("The gateway's config has no policy, so preset:recommended is in force.");
    await press("Start again");
    await draft().press("ControlOrMeta+End");
    await tab.keyboard.insertText("rules: [{ id: desk-is-closed, to: { agent: desk }, inbound: refuse }]");
    await text("10 rules, 7 tests passed");
    await assertLooksRight(tab, "no-policy", { show: tab.locator(".peers-steps") });

    await browser.grantPermissions(["clipboard-read", "clipboard-write"]);
    await press("Copy");
    await text("The draft is copied.");
    const copied = await tab.evaluate("navigator.clipboard.readText()");
    assert.match(copied, /^extends: preset:recommended\nrules: /);
    const steps = await tab.locator(".peers-steps").innerText();
    const [, name] = /save it as (\S+) beside the gateway's config file/.exec(steps);
    writeFileSync(path.join(gateway.home.stateDir, name), copied);
    assert.equal((await gateway.cli(.../^openclaw (.*)/m.exec(steps)[1].split(" "))).code, 0);
    await reconnect();
    await text(/The policy is the file .*peers-policy\.yaml/);
    await text("desk-is-closed in gateway");
  });
});
