/** The soak on a real gateway: a flood with kills, after which the store, the receipts and the transcripts must agree. */
import assert from "node:assert/strict";
import path from "node:path";
import { REMINDER } from "../../../plugin/mail/text/envelope.ts";
import type { Message } from "../../../plugin/mail/message.ts";
import { Store } from "../../../plugin/mail/ledger/store.ts";
import { startGateway, type Gateway, type Session } from "../../../test/harness/gateway.ts";
import { idsIn, inputsOf } from "../../../test/harness/transcripts.ts";
import { median } from "../../bench/figures.ts";
import { Dice } from "../dice.ts";
import { report } from "../report.ts";
import { approveAll, Flood, SENDS_A_KILL_CUTS, timeTurn } from "./flood.ts";

export interface Options {
  seed: number;
  sessions: number;
  messages: number;
  kills: number;
}

type Stored = Message & { text: string };

/** A person's turn shares the gateway's one thread with two senders' turns, two that mail is starting, and their ends. */
const MAX_SLOWDOWN = 10;

/** A kill this soon after a request can keep the gateway from taking in the model's answer. */
const CUT_OFF_MS = 2000;

export async function soakGateway({ seed, sessions: count, messages, kills }: Options): Promise<void> {
  const limits = { maxBurst: messages, maxQueued: messages, maxHeld: messages, maxChain: messages };
  const gateway = await startGateway({ policy: { dialogExpiry: "never", limits } });
  const store = new Store(path.join(gateway.home.stateDir, "peers", "peers.sqlite"), Date.now);
  try {
    const sessions: Session[] = [];
    // Mail to or from one session in ten is held by class, and then approved.
    for (let n = 0; n < count; n++) sessions.push(await gateway.session({ mode: n % 10 === 0 ? "full" : "guarded" }));
    const bystander = await gateway.session({ mode: "guarded" });
    const quietTimes: number[] = [];
    for (let n = 0; n < 10; n++) quietTimes.push(await timeTurn(gateway, bystander));
    assert.ok(inputsOf(gateway, bystander).length >= quietTimes.length, "the transcripts cannot be read");

    const flood = new Flood(gateway, { dice: new Dice(seed), sessions, messages, kills });
    await flood.run(bystander);
    const unread = () => store.messages.unsettled();
    const drained = () => approveAll(gateway).then(() => store.messages.open().length + unread().length === 0);
    await gateway.until(drained, { what: "all mail to be delivered", timeoutMs: 300_000, everyMs: 1000 });

    const stored = store.records<Stored>(
      "SELECT json_set(record, '$.text', text) AS record FROM messages WHERE text IS NOT NULL ORDER BY seq",
    );
    report({
      SIGKILLs: flood.kills.length,
      "messages written": messages,
      stored: stored.length,
      "of those, held and approved": stored.filter(({ released }) => released).length,
      "receipts that reached their sender": flood.receipts.size,
      "turns that clashed with one that the gateway resumed": flood.clashes,
      "a person's turn, before the flood": spread(quietTimes.slice(1)),
      "a person's turn, in the flood": spread(flood.turnTimes),
    });
    assert.ok(stored.length >= messages - kills * SENDS_A_KILL_CUTS, "more sends failed than the kills can explain");
    checkReceipts(flood, stored);
    for (const session of sessions) await gateway.idle(session);
    const again = sessions.reduce((sum, session) => sum + checkTranscript(gateway, session, stored, flood.kills), 0);
    const inputs = sessions.flatMap((session) => inputsOf(gateway, session));
    const reminders = inputs.filter(({ text }) => text.includes(REMINDER)).length;
    report({ "shown again, because the gateway had dropped them unanswered": again, "reminder turns": reminders });
    assert.ok(reminders <= kills, "there were more reminders than the kills can explain");
    const slowdown = median(flood.turnTimes) / median(quietTimes);
    assert.ok(slowdown <= MAX_SLOWDOWN, `the flood made a person's turn ${slowdown.toFixed(1)} times as slow`);
  } finally {
    store.close();
    await gateway.stop();
    gateway.model.close();
  }
}

function checkReceipts({ receipts }: Flood, stored: Stored[]): void {
  const texts = new Map(stored.map(({ id, text }) => [id, text]));
  assert.ok(receipts.size > 0, "no sender got a receipt");
  assert.equal(new Set(texts.values()).size, stored.length, "a text was stored twice");
  for (const [id, { status, text }] of receipts) assert.equal(texts.get(id), text, `${id} was ${status}, and is lost`);
  for (const { id, status, reason } of stored) assert.equal(status, "delivered", `${id} is ${status} (${reason})`);
}

/** Gives the number of messages that had to be shown again. */
function checkTranscript(gateway: Gateway, session: Session, stored: Stored[], kills: number[]): number {
  const copies = inputsOf(gateway, session).flatMap(({ text, at }) => idsIn(text).map((id) => ({ id, at: at! })));
  const given = [...new Set(copies.map(({ id }) => id))];
  const sent = stored.filter(({ to }) => to.key === session.key);
  const ids = (messages: Stored[]) => messages.map(({ id }) => id);
  assert.deepEqual(given.toSorted(), ids(sent).toSorted(), `${session.key} was not given each message`);

  const neverHeld = ids(sent.filter(({ released }) => !released));
  const inOrder = given.filter((id) => neverHeld.includes(id));
  assert.deepEqual(inOrder, neverHeld, `${session.key} was given its mail out of order`);

  const requests = gateway.model
    .requests(session)
    .map(({ context, at }) => ({ ids: idsIn(context), at: performance.timeOrigin + at }));
  const seen = new Set(requests.flatMap((request) => request.ids));
  const unseen = given.filter((id) => !seen.has(id));
  assert.deepEqual(unseen, [], `these are delivered, and the model of ${session.key} never saw them`);
  for (const { ids } of requests) assert.equal(new Set(ids).size, ids.length, `${session.key} read a message twice`);

  const again = copies.filter((copy) => copies.find(({ id }) => id === copy.id) !== copy);
  const wasCutOff = ({ at }: { at: number }) => kills.some((kill) => Math.abs(kill - at) < CUT_OFF_MS);
  for (const { id, at } of again) {
    const before = requests.filter((request) => request.at < at && request.ids.includes(id));
    assert.ok(before.every(wasCutOff), `${id} was shown again after the model of ${session.key} had answered it`);
  }
  return again.length;
}

function spread(times: number[]): string {
  return `median ${Math.round(median(times))} ms, slowest ${Math.round(Math.max(...times))} ms, of ${times.length}`;
}
