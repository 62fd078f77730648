import assert from "node:assert/strict";
import { once } from "node:events";
import { chmodSync, readFileSync } from "node:fs";
import { after, before, describe, test } from "node:test";
import { remoteConfigs, skip, startBroker } from "../harness/broker.ts";
import { startGateway } from "../harness/gateway.ts";
import { reaches, sendAll } from "../harness/mailroom.ts";
import { throwawayProcess } from "../harness/throwaway.ts";
import { idsSeen, idsStored } from "../harness/transcripts.ts";

describe("two real gateways and a real broker", { skip }, () => {
  const password = "a-password-for-the-broker";
  let broker, configs, laptop, desktop, planner, reviewer, deployer;

  const listed = async (gateway) => JSON.stringify(await gateway.rpc("peers.list"));
  const findings = async (gateway) =>
    (await gateway.rpc("peers.status")).findings.filter(({ part }) => part === "remote");
  const reconfigure = (gateway, remote) =>
    gateway.patchConfig({ plugins: { entries: { peers: { config: { remote } } } } });

  before(async () => {
    broker = await startBroker(`trace: true\nauthorization { user: gateway, password: "${password}" }`);
    configs = remoteConfigs(broker, ["laptop", "desktop"]);
    await broker.kill();
    const start = (remote) =>
      startGateway({
        lean: true,
        policy: { reach: "all" },
        plugin: { remote: { ...remote, credentials: { user: "gateway", password: "${BROKER_PASSWORD}" } } },
        env: { BROKER_PASSWORD: password },
      });
    [laptop, desktop] = await Promise.all([start(configs.laptop), start(configs.desktop)]);
    planner = await laptop.session({ name: "planner", mode: "read-only" });
    reviewer = await desktop.session({ name: "reviewer", mode: "read-only" });
    deployer = await desktop.session({ name: "deployer", mode: "full" });
  });
  after(() => Promise.all([laptop?.stop(), desktop?.stop(), broker?.kill()]));

  test("local mail flows while the broker is down, and status says that it is", async () => {
    const neighbour = await laptop.session({ mode: "read-only" });
    await reaches(laptop, await laptop.call(planner, "peers_send", { to: neighbour.name, message: "hi" }), "delivered");
    assert.match((await findings(laptop)).find(({ level }) => level === "error").text, /not connected/);
  });

  test("once it is up, each lists the other's sessions", async () => {
    await broker.start();
    await laptop.until(async () => (await listed(laptop)).includes("deployer@desktop"));
    const { sessions } = await laptop.call(planner, "peers_list", { search: "reviewer" });
    assert.deepEqual(
      sessions.map(({ name, state }) => [name, state]),
      [["reviewer@desktop", "remote"]],
    );
    assert.equal((await laptop.rpc("peers.explain", { from: "planner", to: "reviewer@desktop" })).reason, "forwarded");
  });

  test("a question gets its answer", async () => {
    desktop.model.script(reviewer, () => ({ say: "Ship it." }));
    const question = { to: "reviewer@desktop", message: "Is the plan sound?", timeoutSeconds: 120 };
    const { status, reply } = await laptop.call(planner, "peers_send", question);
    assert.deepEqual([status, reply], ["delivered", "Ship it."]);
    assert.match(desktop.model.turns(reviewer)[0].prompt, /from="planner@laptop"[^]*Is the plan sound\?/);
  });

  test("a message is held on the far side until a person there approves it", async () => {
    const sent = await laptop.call(planner, "peers_send", { to: "deployer@desktop", message: "Deploy." });
    assert.equal((await reaches(laptop, sent, "held")).reason, "class");
    assert.deepEqual(desktop.model.turns(deployer), []);
    assert.deepEqual((await laptop.rpc("peers.held")).messages, []);
    const [held] = (await desktop.rpc("peers.held")).messages;
    assert.equal(held.text, "Deploy.");
    await desktop.rpc("peers.approve", { id: held.id });
    assert.equal((await reaches(laptop, sent, "delivered")).reason, "approved");
    await desktop.idle(deployer);
    assert.equal(desktop.model.turns(deployer).length, 1);
  });

  test("a send that waits hears that no answer will come, and why", async () => {
    const ask = (message) =>
      laptop.call(planner, "peers_send", { to: "reviewer@desktop", message, timeoutSeconds: 80 });
    desktop.model.script(reviewer, () => ({ say: "REPLY_SKIP" }));
    assert.match((await ask("Anything to add?")).next, /no reply: its turn ended without an answer/);
    desktop.model.script(reviewer, () => ({ httpError: 400 }));
    assert.match((await ask("Are you there?")).failure, /the cause is in the log of desktop/);
  });

  test("an always-allow ends when the remote session is reset", async () => {
    const send = (message) => laptop.call(planner, "peers_send", { to: "deployer@desktop", message });
    const first = await send("Deploy again.");
    await reaches(laptop, first, "held");
    await desktop.rpc("peers.approve", { id: `laptop.${first.id}`, always: true });
    assert.equal((await reaches(laptop, await send("And again."), "delivered")).reason, "trusted");
    await laptop.rpc("sessions.reset", { key: planner.key });
    assert.equal((await reaches(laptop, await send("After the reset."), "held")).reason, "class");
  });

  test("a mark travels with a message, and a rule keeps marked text on its machine", async () => {
    const [clerk, auditor] = [
      await laptop.session({ mode: "read-only" }),
      await desktop.session({ name: "auditor", mode: "read-only" }),
    ];
    laptop.setPolicy({
      reach: "all",
      marks: { payroll: { sessions: [{ key: clerk.key }] } },
      rules: [{ id: "stays-here", from: { mark: "payroll" }, to: { gateway: "*" }, inbound: "confine" }],
    });
    await laptop.until(async () => (await listed(laptop)).includes("auditor@desktop"));
    const sent = await laptop.call(clerk, "peers_send", { to: "auditor@desktop", message: "The salaries." });
    assert.deepEqual([sent.status, sent.rule], ["held", "stays-here"]);
    await laptop.rpc("peers.approve", { id: sent.id });
    await reaches(laptop, sent, "delivered");
    assert.match(
      JSON.stringify(await desktop.rpc("peers.marks", { session: auditor.key })),
      /payroll[^]*untrusted|untrusted[^]*payroll/,
    );
  });

  test("the broker's trace and store hold packets, and no text, session, mark or reason", async () => {
    const secrets =
      /plan sound|Ship it|Deploy|salaries|planner|reviewer|deployer|auditor|agent:main|payroll|approved|read-only/;
    await desktop.stop();
    const waiting = await laptop.call(planner, "peers_send", { to: "auditor@desktop", message: "More salaries." });
    await laptop.until(() => broker.stored().includes(waiting.id));
    for (const evidence of [broker.log, broker.stored()]) {
      assert.match(evidence, new RegExp(`"type\\\\?":\\\\?"mail.*${waiting.id}`));
      assert.match(evidence, /"type\\?":\\?"roster/);
      assert.equal(secrets.exec(evidence)?.[0], undefined);
    }
    await desktop.restart();
    await reaches(laptop, waiting, "delivered");
  });

  test("nothing is lost or given twice when the broker, the sender and the receiver are killed in turn", async () => {
    const reader = await desktop.session({ name: "reader", mode: "read-only" });
    await laptop.until(async () => (await listed(laptop)).includes("reader@desktop"));
    const sent = [];
    const sendThree = async () => {
      const calls = [1, 2, 3].map((n) => ({ to: "reader@desktop", message: `message ${sent.length + n}` }));
      sent.push(...(await sendAll(laptop, planner, calls)));
    };
    await sendThree();
    await broker.kill({ wipe: true });
    await sendThree();
    await laptop.kill();
    await Promise.all([broker.start(), laptop.restart()]);
    await sendThree();
    await desktop.kill();
    await sendThree();
    await desktop.restart();

    for (const receipt of sent) await reaches(laptop, receipt, "delivered");
    await desktop.idle(reader);
    const ids = sent.map(({ id }) => `laptop.${id}`);
    assert.deepEqual(idsStored(desktop, reader), ids);
    assert.deepEqual([...idsSeen(desktop, reader)], ids);
  });

  test("a key that others can read is an error in status, and no secret is there or in a log", async () => {
    const healthy = await findings(laptop);
    chmodSync(configs.laptop.keyFile, 0o644);
    await reconfigure(laptop, { name: "Laptop" });
    const { text } = await laptop.until(async () =>
      (await findings(laptop)).find(({ text }) => text.includes("keyFile")),
    );
    assert.match(text, /chmod 600/);
    assert.ok(!JSON.stringify([healthy, laptop.log(), desktop.log()]).includes(password));
  });

  test("two gateways without any remote config pair by one command each, and exchange mail", async () => {
    for (const gateway of [laptop, desktop]) {
      await gateway.patchConfig(
        { plugins: { entries: { peers: { config: { remote: null } } } } },
        ["servers", "publish"].map((list) => `plugins.entries.peers.config.remote.${list}`),
      );
    }
    const flags = ["--user", "gateway", "--password-env", "BROKER_PASSWORD", "--yes"];
    const { program, env, dir } = laptop.home;
    const args = [program, "peers", "pair", "--name", "home", "--server", broker.url, ...flags];
    const first = throwawayProcess(process.execPath, args, { env, cwd: dir, stdio: "pipe" });
    const ended = once(first, "close");
    let output = "";
    for (const stream of [first.stdout, first.stderr]) stream.on("data", (chunk) => (output += chunk));
    await laptop.until(() => first.exitCode !== null || /peers-pair:\S+\n/.test(output));
    assert.match(output, /openclaw peers pair peers-pair:/);
    const second = await desktop.cli("peers", "pair", /peers-pair:\S+/.exec(output)[0], "--name", "office", ...flags);
    assert.equal(second.code, 0, second.stderr);
    assert.equal((await ended)[0], 0, output);
    const [here, there] = [output, second.stdout].map((text) => /Fingerprint: ([0-9a-f ]{29})/.exec(text)[1]);
    assert.equal(here, there);

    await laptop.until(async () => (await listed(laptop)).includes("auditor@office"));
    await reaches(
      laptop,
      await laptop.call(planner, "peers_send", { to: "auditor@office", message: "Paired." }),
      "delivered",
    );
    const config = readFileSync(laptop.home.configFile, "utf8");
    assert.match(config, /\$\{BROKER_PASSWORD\}/);
    assert.ok(!(config + output + second.stdout).includes(password));
  });
});
