/**
 * The last plugin of store format 1 runs on a real gateway, which is killed with mail at every stage. The current plugin
 * then starts on the same state. With KEEP_STORE set to a path, the store that the old plugin left is copied there.
 */
import assert from "node:assert/strict";
import { cpSync, existsSync, rmSync } from "node:fs";
import path from "node:path";
import { after, before, describe, test } from "node:test";
import { keptCopyOf } from "../../plugin/store/files.ts";
import { MIGRATIONS } from "../../plugin/store/formats.ts";
import { postTo } from "../../plugin/socket/client.ts";
import { remoteConfigs, skip as noBroker, startBroker } from "../harness/broker.ts";
import { startGateway } from "../harness/gateway.ts";
import { reaches, sendAll } from "../harness/mailroom.ts";
import {
  BOTH_VERSIONS_COMMIT,
  noHistory,
  OLD_COMMIT,
  olderFleetGateway,
  olderPlugin,
} from "../harness/older-plugin.ts";
import { packedPlugin } from "../harness/packed-plugin.ts";
import { throwawayFolder } from "../harness/throwaway.ts";
import { idsSeen, idsStored } from "../harness/transcripts.ts";
import { query } from "../stores/harm.ts";
import { contentsOf } from "../stores/old-store.ts";

const skip = noBroker || noHistory;

describe(`after an upgrade from ${OLD_COMMIT}`, { skip }, () => {
  let gateway, broker, desktop, from, oldLog, oldContents;
  /** What each case has left for the new plugin to finish. */
  const stages = [];

  const inState = (name) => path.join(gateway.home.stateDir, "peers", name);
  const session = (name, mode = "guarded") => gateway.session({ name, mode });
  const send = (sender, to, message, more = {}) => gateway.call(sender, "peers_send", { to: to.key, message, ...more });
  const statusOf = async ({ id }) => (await gateway.rpc("peers.receipt", { id })).status;
  const prompts = (who, text) => gateway.model.turns(who).filter(({ prompt }) => prompt.includes(text));

  /** The model never answers this session's calls before the kill. After it, the model says `words`. */
  function hang(who, words = "done") {
    gateway.model.script(who, () => (oldContents ? { say: words } : new Promise(() => {})));
  }

  async function keepBusy(who, params?) {
    hang(who);
    gateway.turn(who, "work", params).catch(() => {});
    await gateway.until(() => gateway.model.requests(who).length > 0);
  }

  async function arrivesOnce(who, ...receipts) {
    for (const receipt of receipts) await reaches(gateway, receipt, "delivered");
    await gateway.idle(who);
    const ids = receipts.map(({ id }) => id);
    assert.deepEqual([idsStored(gateway, who), [...idsSeen(gateway, who)]], [ids, ids]);
  }

  /** `stage` runs on the old plugin, and gives the check that runs on the new one. */
  function carriesOn(name, stage) {
    let check;
    stages.push(async () => (check = await stage()));
    test(name, () => check());
  }

  before(async () => {
    const installed = olderPlugin();
    broker = await startBroker();
    const configs = remoteConfigs(broker, ["laptop", "desktop"]);
    // The other gateway must understand both the old plugin and the new one.
    desktop = new (await olderFleetGateway(BOTH_VERSIONS_COMMIT))(configs.desktop, {});
    desktop.start();
    gateway = await startGateway({
      lean: true,
      policy: { reach: "all", visibility: "all", dialogExpiry: "never" },
      plugin: { remote: configs.laptop },
      config: { plugins: { load: { paths: [installed] } } },
    });
    from = await session("sender");
    for (const stage of stages) await stage();
    oldLog = (await gateway.rpc("peers.log", { limit: 1000 })).entries;
    await gateway.kill();

    // A copy is read, so that the new plugin is the first to open what the kill left.
    const left = path.join(throwawayFolder(), "peers.sqlite");
    for (const suffix of ["", "-wal"]) cpSync(inState(`peers.sqlite${suffix}`), left + suffix);
    oldContents = contentsOf(left);
    if (process.env.KEEP_STORE) query(left, `VACUUM INTO '${process.env.KEEP_STORE}'`);

    rmSync(installed, { recursive: true });
    cpSync(packedPlugin().folder, installed, { recursive: true });
    await broker.start();
    await gateway.restart();
  });

  after(async () => {
    await Promise.all([gateway?.stop(), desktop?.crash()]);
    desktop?.simulation[Symbol.dispose]();
    await broker?.kill();
  });

  test("the store has the current format, and the old one is kept whole if it was migrated", async () => {
    const { level, text } = (await gateway.rpc("peers.status")).findings.find(({ part }) => part === "store");
    assert.deepEqual([level, oldContents.format], ["ok", 1], text);
    assert.match(text, new RegExp(`format ${MIGRATIONS.length},`));
    const copy = keptCopyOf(inState("peers.sqlite"), 1);
    assert.deepEqual(existsSync(copy) && contentsOf(copy), MIGRATIONS.length > 1 && oldContents);
  });

  test("the log has every old entry", async () => {
    const { entries } = await gateway.rpc("peers.log", { after: 0, limit: oldLog.length });
    assert.ok(oldLog.length > 20);
    for (const [place, entry] of oldLog.entries()) assert.partialDeepStrictEqual(entries[place], entry);
  });

  carriesOn("a hold keeps its text, and is delivered once a person approves it", async () => {
    const to = await session("held", "full");
    const hold = await send(from, to, "still held ✓");
    return async () => {
      const held = (await gateway.rpc("peers.held")).messages.find(({ id }) => id === hold.id);
      assert.deepEqual([held.text, held.reason, gateway.model.requests(to)], ["still held ✓", "class", []]);
      await gateway.rpc("peers.approve", { id: hold.id });
      await arrivesOnce(to, hold);
    };
  });

  carriesOn("a sender hears of a denial with its next turn", async () => {
    const [sender, to] = [await session("denied-sender"), await session("denied", "full")];
    const { id } = await send(sender, to, "denied");
    await gateway.rpc("peers.deny", { id });
    return async () => {
      await gateway.turn(sender, "anything new?");
      assert.match(gateway.model.turns(sender).at(-1).context, new RegExp(`Your message ${id} .* ended as denied`));
    };
  });

  carriesOn("always-allow lasts until its receiver is reset", async () => {
    const to = await session("trusting", "full");
    const first = await send(from, to, "first");
    await gateway.rpc("peers.approve", { id: first.id, always: true });
    await arrivesOnce(to, first);
    return async () => {
      const second = await send(from, to, "second");
      assert.equal(second.reason, "trusted");
      await arrivesOnce(to, first, second);
      await gateway.rpc("sessions.reset", { key: to.key });
      assert.equal((await send(from, to, "third")).status, "held");
    };
  });

  carriesOn("sessions keep their settings", async () => {
    const sessions = [await session("shy"), await session("wary"), await session("open", "full")];
    for (const [place, value] of ["refuse", "hold", "accept"].entries()) {
      await gateway.rpc("peers.inbound", { session: sessions[place].key, value });
    }
    return async () => {
      const calls = sessions.map(({ key }) => ({ to: key, message: "hello" }));
      const receipts = await sendAll(gateway, from, calls);
      assert.deepEqual(
        receipts.map(({ status, layer }) => `${status.replace("delivered", "queued")} by ${layer}`),
        ["refused by session", "held by session", "queued by session"],
      );
    };
  });

  carriesOn("a script's token still works", async () => {
    const owner = await session("scripted", "full");
    const output = await gateway.call(owner, "exec", { command: 'echo "<$OPENCLAW_PEERS_TOKEN>"' });
    const [, token] = /<(\w{64})>/.exec(output);
    return async () => assert.equal((await postTo(inState("inbox.sock"), { token, text: "done" })).reason, "own-child");
  });

  carriesOn("a native notification comes with its receiver's next turn", async () => {
    const to = await session("notified");
    await gateway.call(from, "sessions_send", { sessionKey: to.key, message: "for later", mode: "notify" });
    return async () => {
      assert.deepEqual(gateway.model.requests(to), []);
      await gateway.turn(to, "anything new?");
      assert.equal(gateway.model.turns(to)[0].context.match(/for later/g).length, 1);
    };
  });

  carriesOn("queued mail arrives in order, and an approval still counts", async () => {
    const [busy, approved] = [await session("busy"), await session("approved", "full")];
    await Promise.all([keepBusy(busy), keepBusy(approved)]);
    const calls = [busy, busy, busy, approved].map(({ key }, n) => ({ to: key, message: `number ${n}` }));
    const receipts = await sendAll(gateway, from, calls);
    await gateway.rpc("peers.approve", { id: receipts[3].id });
    assert.deepEqual(await Promise.all(receipts.map(statusOf)), Array(4).fill("queued"));
    return async () => {
      await arrivesOnce(busy, ...receipts.slice(0, 3));
      await arrivesOnce(approved, receipts[3]);
    };
  });

  carriesOn("mail that was handed to a run, or that a model was reading, arrives once", async () => {
    const [reading, midTurn, handed] = [await session("reading"), await session("mid-turn"), await session("handed")];
    hang(reading);
    const beingRead = await send(from, reading, "being read");
    await reaches(gateway, beingRead, "delivered");

    const working = await gateway.busy(midTurn);
    hang(midTurn);
    const betweenTools = await send(from, midTurn, "between tools");
    working.release({ tool: "session_status" }).catch(() => {});
    await reaches(gateway, betweenTools, "delivered");

    // With its lane taken, the gateway accepts the receiver's turn and makes it wait.
    await keepBusy(await session("blocker"), { lane: `nested:${handed.key}` });
    const waiting = await send(from, handed, "handed over");
    await gateway.until(
      async () => (await gateway.rpc("chat.history", { sessionKey: handed.key })).pendingInputs.items[0],
    );
    return async () => {
      await arrivesOnce(reading, beingRead);
      await arrivesOnce(midTurn, betweenTools);
      await arrivesOnce(handed, waiting);
    };
  });

  for (const [what, prepare] of [
    ["was being read", (to) => hang(to)],
    ["was queued", (to) => keepBusy(to)],
  ]) {
    carriesOn(`a question that ${what} gets its answer once`, async () => {
      const [asker, to] = [await session(`asker who ${what}`), await session(`asked who ${what}`)];
      await prepare(to);
      hang(to, "forty-two");
      const question = await send(asker, to, "what is it?", { timeoutSeconds: 1 });
      await reaches(gateway, question, what === "was queued" ? "queued" : "delivered");
      return async () => {
        await gateway.until(() => prompts(asker, "forty-two")[0]);
        await gateway.idle(asker);
        const { entries } = await gateway.rpc("peers.log", { from: to.key, status: "delivered" });
        assert.deepEqual(idsStored(gateway, asker), [entries[0].id]);
        assert.ok(prompts(asker, "forty-two")[0].prompt.includes(question.id), "it names the question");
      };
    });
  }

  carriesOn("a conversation goes on", async () => {
    const [asker, to] = [await session("talker"), await session("listener")];
    hang(to, "your turn");
    gateway.model.script(asker, ({ prompt }) => ({
      say: prompts(asker, "your turn")[1] || !prompt.includes("your turn") ? "REPLY_SKIP" : "and back",
    }));
    await reaches(gateway, await send(asker, to, "shall we?", { converse: true }), "delivered");
    return () => gateway.until(() => prompts(to, "and back")[0]);
  });

  carriesOn("a watch gives its idle notice", async () => {
    const [asker, target] = [await session("watcher"), await session("watched")];
    await keepBusy(target);
    assert.equal((await send(asker, target, undefined, { notifyWhenIdle: true })).watching, true);
    return async () => {
      await gateway.until(() => prompts(asker, "idleSince=")[0]);
      await gateway.idle(asker);
      assert.equal(idsStored(gateway, asker).length, 1);
    };
  });

  carriesOn("another gateway's held message is delivered, and that gateway is told", async () => {
    const to = await session("guarded-from-afar", "full");
    await desktop.sees(`${to.name}@laptop`);
    const sent = await desktop.send(`${to.name}@laptop`, "from afar");
    await desktop.reaches(sent, "held");
    return async () => {
      const hold = { id: `desktop.${sent.id}` };
      await gateway.rpc("peers.approve", hold);
      await arrivesOnce(to, hold);
      await desktop.reaches(sent, "delivered");
    };
  });

  carriesOn("the outbox reaches the other gateway once, in order", async () => {
    await gateway.until(async () => JSON.stringify(await gateway.rpc("peers.list")).includes("dev@desktop"));
    await broker.kill();
    const texts = ["out 1", "out 2"];
    const calls = texts.map((message) => ({ to: "dev@desktop", message }));
    const receipts = await sendAll(gateway, from, calls);
    assert.deepEqual(await Promise.all(receipts.map(statusOf)), ["queued", "queued"]);
    return async () => {
      await gateway.until(() => {
        desktop.host.endTurn(desktop.dev.id);
        return desktop.given().length >= texts.length;
      });
      for (const receipt of receipts) await reaches(gateway, receipt, "delivered");
      assert.deepEqual(desktop.given(), texts);
    };
  });
});
