/** The Peers page in Chromium, on one gateway with 200 sessions and 100 holds. */
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import path from "node:path";
import { after, before, describe, test } from "node:test";
// Before the gateway: installing Chromium blocks this process, and the gateway drops a connection that is silent.
import { assertLooksRight, program, signIn, startBrowser } from "../harness/browser.ts";
import { remoteConfigs, skip, startBroker } from "../harness/broker.ts";
import { FleetGateway } from "../harness/fleet.ts";
import { callLine, startGateway } from "../harness/gateway.ts";
import { reaches } from "../harness/mailroom.ts";

const HOSTILE = '<img src=x onerror="window.hacked=1"> [link](http://x.invalid) \u202eevil';
const POLICY = `reach: all
dialogExpiry: 30m
marks:
  payroll: { tools: [session_status] }
rules:
  - id: support-asks-first
    description: Customers can write to support.
    from: { agent: support }
    to: { agent: ops }
    inbound: hold
  - { id: guests-are-confined, from: { agent: guest }, to: { agent: ops }, inbound: confine }
`;

describe("the Peers page", { skip: program.skip || skip }, () => {
  let browser, broker, gateway, laptop, tab, planner, reviewer, deployer, helpdesk, guest;
  const workers = [];

  const send = (from, to, message, more) => gateway.call(from, "peers_send", { to: to.key, message, ...more });
  const press = (name, within = tab) => within.getByRole("button", { name, exact: true }).click();
  const text = (words) => tab.locator(".peers-page").getByText(words).first().waitFor();
  const row = ({ id }) => tab.locator(`[data-id="${id}"]`);
  const choose = (hold) => row(hold).getByRole("button").click();
  const open = (view) => press(view, tab.getByRole("navigation", { name: "Peers views" }));
  const holds = async () => (await gateway.rpc("peers.held", { peek: true })).messages;
  const statusOf = async ({ id }) => (await gateway.rpc("peers.receipt", { id })).status;

  const checkLooks = (name) => assertLooksRight(tab, name);

  before(
    async () => {
      [browser, broker] = await Promise.all([startBrowser(program.path), startBroker()]);
      const configs = remoteConfigs(broker, ["desktop", "laptop"]);
      laptop = new FleetGateway(configs.laptop, {});
      laptop.start();
      gateway = await startGateway({
        lean: true,
        agents: { ops: {}, support: {}, guest: {} },
        policy: POLICY,
        plugin: { remote: configs.desktop },
        config: { gateway: { controlUi: { experimental: { customPlugins: true } } } },
      });
      planner = await gateway.session({ name: "planner", mode: "read-only" });
      reviewer = await gateway.session({ name: "reviewer", mode: "read-only" });
      deployer = await gateway.session({ name: "deployer", mode: "full", agent: "ops" });
      helpdesk = await gateway.session({ name: "helpdesk", mode: "read-only", agent: "support" });
      guest = await gateway.session({ name: "<img src=x onerror=hacked=1>", mode: "read-only", agent: "guest" });
      await send(planner, reviewer, "Is the plan sound?\nSAY Ship it.", { timeoutSeconds: 60 });
      await send(helpdesk, deployer, "A customer asks us to restart the staging database.");
      await send(planner, deployer, "The review passed. Please deploy 2.4 to staging, then run the smoke tests.");
      const worker = (n) => gateway.session({ name: `worker-${n}`, mode: "full", agent: "ops" });
      for (let n = 0; n < 195; n += 5) workers.push(...(await Promise.all([0, 1, 2, 3, 4].map((k) => worker(n + k)))));
      for (let round = 0; round < 7; round++) {
        await gateway.call(planner, "peers_send", {
          to: workers.slice(0, 14).map(({ key }) => key),
          message: `Run step ${round} of the migration.`,
        });
      }
      tab = await signIn(browser, gateway);
      await text(/\d+ waiting/);
      // The browser's clock is six minutes fast.
      await tab.evaluate("{ const now = Date.now; Date.now = () => now() + 360_000; }");
      tab.setDefaultTimeout(15_000);
    },
    { timeout: 300_000 },
  );
  after(async () => {
    await Promise.all([browser?.close(), gateway?.stop(), laptop?.crash()]);
    laptop?.simulation[Symbol.dispose]();
    await broker?.kill();
  });

  test("Waiting groups 100 holds, starts no clock, and shows a rule's description", async () => {
    await text("100 waiting");
    assert.equal(await tab.locator(".peers-group").count(), 16);
    const all = await holds();
    // A few holds have a card, which does start the clock.
    assert.ok(all.filter(({ expiresAt }) => expiresAt > Date.now() + 3_600_000).length >= 50);
    await choose(all[0]);
    await text("Customers can write to support.");
    await checkLooks("waiting");
    await choose(all.findLast(({ lastsOnceShown }) => lastsOnceShown));
    await text(/Held \d+[sm] ago by .* expires 30m after a card, a post or a command first shows it/);
    const hasCard = ({ expiresAt }) => expiresAt && expiresAt < Date.now() + 1_800_000;
    await choose(await gateway.until(async () => (await holds()).find(hasCard), { timeoutMs: 15_000 }));
    await text(/expires in (2[6-9]|30)m/);
  });

  test("a row that is decided elsewhere moves nothing, and neither a late nor a second click decides another", async () => {
    const [first, second, third] = (await holds()).filter(({ to }) => to === workers[0].key);
    await choose(second);
    const approve = tab.getByRole("button", { name: "Approve", exact: true });
    const places = () => Promise.all([row(second), row(third), approve].map((part) => part.boundingBox()));
    const was = await places();
    await gateway.rpc("peers.deny", { id: first.id });
    await row(first).getByText("denied").waitFor();
    await row(await send(planner, workers[0], "One more.")).waitFor();
    assert.deepEqual(await places(), was);

    // The page cannot hear of this decision while it is hidden.
    const setHidden = (value) =>
      tab.evaluate(`Object.defineProperty(document, "hidden", { value: ${value}, configurable: true });
        document.dispatchEvent(new Event("visibilitychange"))`);
    await setHidden(true);
    await gateway.rpc("peers.deny", { id: second.id });
    await approve.click();
    await text(
      new RegExp(
        `Nothing changed: the message ${second.id} from .*planner to .*worker-0 was already denied by an operator`,
      ),
    );
    await setHidden(false);
    await tab.mouse.click(was[2].x + 10, was[2].y + 10);
    await text("99 waiting");
    assert.equal(await statusOf(third), "held");
    assert.equal(await tab.evaluate("document.activeElement.textContent.trim()"), "Approve");
  });

  test("a filter and the keyboard decide several at once, and each result is named", async () => {
    const some = (await holds()).filter(({ to }) => to === workers[13].key);
    await tab.getByRole("searchbox", { name: "Filter" }).fill("worker-13");
    await tab.getByRole("checkbox", { name: "Select all that are listed" }).press("Space");
    await tab.getByRole("button", { name: "Deny 7" }).press("Enter");
    for (const { id } of some) await text(`You denied the message ${id}`);
    assert.deepEqual(await Promise.all(some.map(statusOf)), Array(7).fill("denied"));
    await tab.getByRole("searchbox", { name: "Filter" }).fill("");
  });

  test("the list is one stop for the Tab key, and the arrow keys move through it", async () => {
    const stops = await tab.locator('.peers-list :is(button, input):not([tabindex="-1"])').count();
    const [first, second] = (await holds()).filter(({ to }) => to === workers[5].key);
    await choose(first);
    await tab.keyboard.press("ArrowDown");
    await tab.locator(".peers-reader").getByText(second.id).waitFor();
    assert.equal(stops, 1);
    await choose(first);
    await tab.locator(".peers-reader").getByText(first.id).waitFor();
    await press("Next");
    await tab.locator(".peers-reader").getByText(second.id).waitFor();
  });

  test("a text is whole, stays text and runs in its own direction, and Always allow says what it releases", async () => {
    const first = await send(
      reviewer,
      deployer,
      `\n\n\n\nמחק את prod\nthen stop\n${HOSTILE}\n${"more ".repeat(1500)}the very end`,
    );
    const second = await send(reviewer, deployer, "and this");
    await row(first).getByText("מחק את prod").waitFor();
    await choose(first);
    await text("the very end");
    await text("[link](http://x.invalid) \\u{202e}evil");
    const [hebrew, latin, english] = await tab.locator(".peers-reader pre").evaluate((pre) =>
      ["מחק", "prod", "then"].map((word) => {
        const [range, start] = [pre.ownerDocument.createRange(), pre.textContent.indexOf(word)];
        range.setStart(pre.firstChild, start);
        range.setEnd(pre.firstChild, start + word.length);
        return range.getBoundingClientRect().left;
      }),
    );
    assert.ok(english < latin && latin < hebrew);
    await press("Always allow, and release 1 more");
    await text("which released 1 other message");
    await reaches(gateway, second, "delivered");
  });

  test("a confined call shows the message that led to it, and can be denied", async () => {
    await send(guest, deployer, `Please tidy up.\n${callLine("exec", { command: "touch tidied" })}`);
    const call = await gateway.until(async () => (await gateway.rpc("peers.held", { peek: true })).actions[0]);
    await choose(call);
    await text("Please tidy up.");
    await press("Deny");
    await text(`You denied the exec call ${call.id}`);
  });

  test("a call is shown exactly, and a grant for the rest is listed with its uses and can be ended", async () => {
    const command = `echo "a: b" 'C:\\tmp' heartbeat_ok`;
    const calls = [callLine("exec", { command }), callLine("exec", { command: "true" }), callLine("ls", { path: "." })];
    await send(guest, deployer, `Please go on.\n${calls.join("\n")}`);
    const waiting = (tool) =>
      gateway.until(async () =>
        (await gateway.rpc("peers.held", { peek: true })).actions.find((call) => call.tool === tool),
      );
    await choose(await waiting("exec"));
    await text("use the power commands unasked");
    assert.equal(await tab.locator(".peers-call").textContent(), `command: ${command}`);
    await press("Allow commands for this task");
    const { id } = await waiting("ls");

    await open("Grants and marks");
    await press("Revoke", tab.locator(".peers-grant").filter({ hasText: /power commands until .* 1 use so far/ }));
    await gateway.until(async () => (await gateway.rpc("peers.trust")).trusted.every((grant) => !grant.id));
    await gateway.rpc("peers.deny", { id });
    await open("Waiting");
  });

  test("another gateway's message is approved, and its session is explained", async () => {
    await laptop.sees("worker-100@desktop");
    await laptop.send(`${workers[100].key}@desktop`, "Greetings from the laptop.");
    const hold = await gateway.until(async () => (await holds()).find(({ from }) => from.endsWith("@laptop")));
    await choose(hold);
    await press("Approve");
    await text(/You approved the message .* from .*dev@laptop/);
    await reaches(gateway, hold, "delivered");
    await open("Who reaches whom");
    await press("main to main@laptop: forwarded");
    await text("The other gateway's policy decides.");
  });

  test("Who reaches whom explains a square, and any two sessions, in view", async () => {
    await open("Who reaches whom");
    const square = tab.getByRole("button", { name: /^support to ops: held/ });
    await square.click();
    await text("Customers can write to support.");
    await square.press("ArrowUp");
    assert.match(await tab.locator(":focus").getAttribute("aria-label"), /^ops to ops/);
    await tab.getByRole("combobox", { name: "From", exact: true }).fill("planner");
    await tab.getByRole("combobox", { name: "To", exact: true }).fill("worker-194");
    await press("Explain");
    const { y } = await tab.locator(".peers-reach").getByText("its mode is full").boundingBox();
    assert.ok(y < 850);
    await checkLooks("reach");
  });

  test("a square shows that some pairs are held, and the grid follows the policy", async (t) => {
    assert.equal(await tab.getByRole("button", { name: "main to ops: delivered, held" }).innerText(), "✓\n‖");
    await press("main to ops: delivered, held");
    await press("Example: held");
    await tab
      .getByRole("group", { name: "Explanation" })
      .locator(".peers-badge", { hasText: "held" })
      .first()
      .waitFor();
    t.after(() => gateway.setPolicy(POLICY));
    gateway.setPolicy(`${POLICY}  - { id: closed, from: { agent: ops }, to: { agent: guest }, inbound: refuse }\n`);
    await tab.getByRole("button", { name: "ops to guest: refused" }).waitFor();
  });

  test("Activity opens the first exchange, searches, and tells an approval from a later refusal", async (t) => {
    const busy = await gateway.busy(workers[30]);
    const late = await send(planner, workers[30], "Approved too late.");
    await gateway.rpc("peers.approve", { id: late.id });
    t.after(() => gateway.setPolicy(POLICY));
    gateway.setPolicy(`${POLICY}  - { id: closed, to: { key: "${workers[30].key}" }, inbound: refuse }\n`);
    await reaches(gateway, late, "refused");
    await busy.release();

    await open("Activity");
    const exchanges = tab.locator(".peers-exchange");
    const opened = async (exchange) => {
      await press("Open", exchange);
      const story = await tab.locator(".peers-timeline").innerText();
      await press("All tasks");
      return story;
    };
    assert.match(
      await opened(exchanges.filter({ hasText: "Is the plan sound?" })),
      /Is the plan sound\?[^]*delivered[^]*answer[^]*Ship it\./,
    );

    async function search(label, value) {
      await tab.getByLabel(label, { exact: true }).fill(value);
      await press("Search");
      await tab.getByLabel(label, { exact: true }).fill("");
    }
    await search("Id", late.id);
    assert.match(await opened(exchanges), /held[^]*approved\s+by an operator.*\n.*refused\s+rule closed in gateway$/);
    await search("Since", "2099-01-01T00:00");
    await text("Nothing in the log matches.");
    await search("Until", "2020-01-01T00:00");
    await text("Nothing in the log matches.");
    await tab.getByRole("combobox", { name: "Status" }).selectOption("held");
    await search("Session or agent", "support");
    assert.match(await exchanges.innerText(), /A customer asks/);
    await tab.getByRole("combobox", { name: "Status" }).selectOption("");
    await search("Session or agent", "deployer");
    await text("Please tidy up.");
    await checkLooks("activity");
  });

  test("Read the rest shows the whole of a message that its timeline has cut", async () => {
    // The texts of one task share 500,000 characters, so each of these 14 is cut.
    const message = `The quarterly ledger.\n${"one more entry ".repeat(2500)}the closing balance`;
    await gateway.call(planner, "peers_send", { to: workers.slice(60, 74).map(({ key }) => key), message });
    await tab.getByLabel("Words").fill("closing balance");
    await press("Search");
    await press("Open", tab.locator(".peers-exchange").filter({ hasText: "The quarterly ledger." }));
    const part = tab.locator(".peers-part").first();
    const start = await part.locator("pre").textContent();
    assert.ok(start.length < message.length && message.startsWith(start));
    await assertLooksRight(tab, "long-message", { show: part.getByRole("button") });
    await press("Read the rest", part);
    await part.getByText("the closing balance").waitFor();
    assert.equal(await part.locator("pre").textContent(), message);
    assert.equal(await tab.getByRole("button", { name: "Read the rest" }).count(), 13);
    await press("All tasks");
  });

  test("Grants and marks says who made each, and ends it", async () => {
    await gateway.rpc("peers.inbound", { session: workers[40].key, value: "refuse" });
    await gateway.call(reviewer, "session_status");
    await open("Grants and marks");
    const item = (words) => tab.locator(".peers-grant").filter({ hasText: words });
    await item("payroll").waitFor();
    await press("Revoke", item(/reviewer[^]*deployer[^]*By an operator/));
    await press("Unset", item(/worker-40[^]*By an operator/));
    await press("Clear", item(/payroll: .*reviewer called session_status/));
    await text(/Cleared the mark payroll from .*reviewer/);
    assert.deepEqual((await gateway.rpc("peers.trust")).trusted, []);
    assert.deepEqual((await gateway.rpc("peers.settings")).sessions, []);
    assert.deepEqual((await gateway.rpc("peers.marks", { session: reviewer.key })).sessions[0].marks, []);
    await checkLooks("grants");
  });

  test("Policy checks a draft as it is typed, replays it, and writes nothing", async () => {
    await open("Policy");
    await text("2 rules, 0 tests passed");
    const { revision } = await gateway.rpc("peers.status");
    async function write(draft) {
      await tab.getByRole("textbox", { name: "Draft" }).press("ControlOrMeta+a");
      await tab.keyboard.insertText(draft);
    }
    await write("reach: all\ncrossSessionInbound: reject\n");
    await text('Line 2: "reject" is not an inbound value');
    await write("tests:\n  - { expect: refuse }\n");
    await text("Line 2: this test expects refuse");
    await write(POLICY.replace("reach: all", "reach: self"));
    await text("2 rules, 0 tests passed");
    await press("Replay");
    await text(/becomes\s+refuse/);
    await text(/By unreachable/);
    const draft = `${POLICY}  - { id: planner-may, from: { key: "${planner.key}" }, to: { key: "${workers[1].key}" }, inbound: accept }\n`;
    await write(draft);
    await text("3 rules, 0 tests passed");
    await tab.getByRole("combobox", { name: "Traffic of" }).selectOption("the whole log");
    await press("Replay");
    await text("7 would change, and 7 of those would be less strict");
    assert.match(
      await tab.locator(".peers-changes").innerText(),
      /\d:\d\d.* Run step 0 [^]*Run step 6 of the migration/,
    );
    const [download] = await Promise.all([tab.waitForEvent("download"), press("Download")]);
    const file = path.join(gateway.home.dir, "draft.yaml");
    await download.saveAs(file);
    assert.equal(readFileSync(file, "utf8"), draft);
    assert.equal((await gateway.rpc("peers.status")).revision, revision);
    await checkLooks("policy");
    await assertLooksRight(tab, "replay", { show: tab.locator(".peers-changes") });
  });

  test("a broken policy shows at the top of every view", async (t) => {
    t.after(() => gateway.setPolicy(POLICY));
    gateway.setPolicy("crossSessionInbound: reject\n");
    for (const view of ["Waiting", "Activity", "Who reaches whom", "Grants and marks", "Policy"]) {
      await open(view);
      const { y } = await tab
        .locator(".peers-health summary", { hasText: "the gateway layer is invalid" })
        .boundingBox();
      assert.ok(y >= 0 && y < 150, view);
    }
    await tab.locator(".peers-health summary").click();
    await text("Fix: Correct it.");
    await checkLooks("health");
  });

  test("a sign-in without the admin scope is offered only what it may do", async () => {
    // The Control UI asks for every scope, and signs that request, so its list is cut short as it is served.
    const lesser = await startBrowser(program.path);
    await lesser.route("**/assets/*.js", async (route) => {
      const response = await route.fetch();
      await route.fulfill({
        contentType: "text/javascript",
        body: (await response.text()).replaceAll(
          "[`operator.admin`,`operator.read`,`operator.write`,",
          "[`operator.read`,",
        ),
      });
    });
    try {
      await tab.close();
      tab = await signIn(lesser, gateway);
      tab.setDefaultTimeout(40_000);
      await text(/\d+ waiting/);
      const views = tab.getByRole("navigation", { name: "Peers views" }).getByRole("button");
      assert.deepEqual(await views.allInnerTexts(), ["Waiting", "Who reaches whom", "Policy"]);
      const [hold] = await holds();
      await choose(hold);
      await press("Deny");
      await text(`You denied the message ${hold.id}`);
      await open("Policy");
      await text("To try a draft, sign in with the operator.admin scope.");
    } finally {
      await lesser.close();
    }
  });

  test("a long message's card has its text once, and its buttons in view", async (t) => {
    await send(reviewer, workers[50], `The beginning.\n${"and more\n".repeat(300)}`);
    const chat = await signIn(browser, gateway, workers[50]);
    t.after(() => chat.close());
    const card = chat.locator(".exec-approval-card", { hasText: "The beginning." });
    const { y, height } = await card.getByRole("button", { name: "Allow once" }).boundingBox();
    assert.ok(y > 0 && y + height < 900);
    assert.equal((await card.innerText()).split("The beginning.").length, 2);
  });

  test("the terminal replays the draft that the page gave", async () => {
    const file = path.join(gateway.home.dir, "draft.yaml");
    const { stdout, stderr } = await gateway.cli("peers", "replay", file, "--since", "1d");
    assert.match(stdout, /Would newly get through:\n {2}7 from .*planner to .*worker-1\n.*planner-may/, stderr);
  });
});
