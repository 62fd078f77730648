/** A send into a full store, beside the least that any durable send could do. Policy and store are real files. */
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import type { Peer } from "../../plugin/mail/sessions/directory.ts";
import { Mail } from "../../plugin/mail/mail.ts";
import { fileSources } from "../../plugin/policy/sources.ts";
import { PolicyStack } from "../../plugin/policy/stack.ts";
import { SimulatedHost } from "../../plugin/simulator/host.ts";
import { throwawayFolder } from "../../test/harness/throwaway.ts";
import { compared, interleave, millisecondsOf, type Row } from "./figures.ts";

const STORED = 100_000;
const SESSIONS = 20;
const SENDS_PER_ROUND = 100;
const FILL_BATCH = 2000;

const textOf = (n: number) => `message n${n} `.padEnd(500, "x");

export async function benchStore(): Promise<Row[]> {
  const folder = throwawayFolder();
  const { mail, nextRequest, deliverAll } = await filledMail(folder, STORED);
  const commit = openBare(folder);

  const each = (work: (n: number) => void) =>
    millisecondsOf(() => Array.from({ length: SENDS_PER_ROUND }, (_, n) => work(n))) / SENDS_PER_ROUND;
  async function sends() {
    const start = performance.now();
    for (let n = 0; n < SENDS_PER_ROUND; n++) {
      const request = nextRequest();
      assert.equal((await mail.sender.send({ ...request, to: request.to.key })).status, "queued");
    }
    const took = (performance.now() - start) / SENDS_PER_ROUND;
    deliverAll();
    await mail.background.settled();
    return took;
  }
  const { plugin, bare } = await interleave({ plugin: sends, bare: () => each(commit) }, { rounds: 31, warmUp: 2 });
  mail.stop();
  return [compared("A durable send, 100,000 stored", plugin, ["one SQLite commit", bare])];
}

export async function filledMail(folder: string, size: number): Promise<ReturnType<typeof openMail>> {
  const opened = openMail(folder);
  const { mail, nextRequest, deliverAll } = opened;
  for (let stored = 0; stored < size; stored += FILL_BATCH) {
    mail.store.transaction(() => {
      for (let n = 1; n <= FILL_BATCH; n++) {
        const request = nextRequest();
        mail.sender.commit(request, { from: request.from, typed: request.to, found: { session: request.to } });
        if (n % SESSIONS === 0) deliverAll();
      }
    });
    await mail.background.settled();
    await mail.control.survey.endFinished();
  }
  return opened;
}

/** Each send moves the clock by a second. The host starts no turns, so only the send is timed. */
function openMail(folder: string) {
  let sent = 0;
  const now = () => sent * 1000;
  const host: SimulatedHost = new SimulatedHost({ now, seed: "", mail: () => mail });
  host.connected = false;
  const sessions = Array.from({ length: SESSIONS }, (_, n): Peer => {
    const key = `agent:main:s${n}`;
    return { id: key, key, agent: "main", kind: "other", root: folder, powers: { sandboxed: false, exec: false } };
  });
  for (const session of sessions) host.directory.add(session);

  writeFileSync(join(folder, "policy.yaml"), "reach: all");
  const env = { OPENCLAW_PEERS_MANAGED_DIR: join(folder, "managed") };
  const sources = fileSources({ gateway: "policy.yaml", configDir: folder, env, platform: process.platform });
  const policy = (memory) => new PolicyStack({ sources, memory, host: () => ({ agentToAgent: true }) });
  const mail: Mail = new Mail({ file: join(folder, "peers.sqlite"), policy, host });

  function nextRequest() {
    const n = sent++;
    const to = sessions[(n + 1 + (n % (SESSIONS - 1))) % SESSIONS]!;
    return { from: sessions[n % SESSIONS]!, to, text: textOf(n) };
  }
  const deliverAll = () =>
    mail.transaction(() => mail.messages.open().map((one) => mail.courier.deliveries.finish(one)));
  return { mail, nextRequest, deliverAll };
}

/** One row into a table without an index, synced as the store is. */
function openBare(folder: string): (n: number) => void {
  const database = new DatabaseSync(join(folder, "bare.sqlite"));
  database.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE messages (text TEXT)");
  const insert = database.prepare("INSERT INTO messages VALUES (?)");
  database.exec("BEGIN");
  for (let n = 0; n < STORED; n++) insert.run(textOf(n));
  database.exec("COMMIT");
  return (n) => void insert.run(textOf(n));
}
