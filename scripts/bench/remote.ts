/** Gateways on simulated hosts, all in this process, with the real store and remote code and a real broker. */
import { setTimeout as sleep } from "node:timers/promises";
import { startFleet, type Fleet, type FleetGateway } from "../../test/harness/fleet.ts";
import { until } from "../../test/harness/until.ts";

interface Load {
  messages: number;
  /** How many may lack their final receipt at once. */
  window: number;
  /** How often the broker is killed. Every second time, it loses its store too. */
  restarts: number;
}

export const ROOMY = { limits: { maxBurst: 1000, maxQueued: 1000 } };

/** `start` can be an earlier release's. */
export async function runLoad(load: Load, start = startFleet) {
  await using fleet = await start(namesOf(20), { policy: ROOMY });
  const between = Math.ceil(load.messages / (load.restarts + 1));
  return await sendLoad(fleet, load, async (n) => {
    if (n === 0 || n % between !== 0) return;
    await fleet.broker.kill({ wipe: (n / between) % 2 === 0 });
    await sleep(200);
    await fleet.broker.start();
  });
}

export function namesOf(gateways: number): string[] {
  return Array.from({ length: gateways }, (_, n) => `gateway-${n}`);
}

/** Latency runs from the send to the receiver's model; throughput counts until the last receipt is back. */
export async function sendLoad(
  { gateways }: Fleet,
  { messages, window }: Pick<Load, "messages" | "window">,
  afterSend?: (n: number) => Promise<void>,
) {
  const sentAt: number[] = [];
  const latencies: number[] = [];
  let settled = 0;
  for (const { mail, host } of gateways) {
    mail.events.on("message", ({ to, status }) => void (to.gateway && status === "delivered" && settled++));
    host.model = ({ id }, prompt) => {
      for (const [, n] of prompt.matchAll(/^message (\d+)/gm)) latencies.push(performance.now() - sentAt[Number(n)]!);
      host.endTurn(id);
    };
  }

  const started = performance.now();
  for (let n = 0; n < messages; n++) {
    await until(() => n - settled < window, { everyMs: 1, timeoutMs: 120_000 });
    const [from, to] = route(n, gateways.length);
    sentAt.push(performance.now());
    await gateways[from]!.send(`dev@gateway-${to}`, `message ${n} `.padEnd(500, "x"));
    await afterSend?.(n);
  }
  await until(() => settled === messages, { everyMs: 5, timeoutMs: 120_000 }).catch(() => {});
  const seconds = (performance.now() - started) / 1000;

  latencies.sort((a, b) => a - b);
  const percentile = (p: number) => Math.round(latencies[Math.floor(p * (latencies.length - 1))]!);
  return {
    ...tally(gateways, messages),
    noReceipt: messages - settled,
    perSecond: Math.round(messages / seconds),
    medianMs: percentile(0.5),
    p99Ms: percentile(0.99),
  };
}

/** Every gateway writes to every other in turn, in runs of five, so that order is put to the test. */
function route(n: number, gateways: number): [from: number, to: number] {
  const run = Math.floor(n / 5);
  const from = run % gateways;
  return [from, (from + 1 + (Math.floor(run / gateways) % (gateways - 1))) % gateways];
}

/** Counted from what each receiver's model was given. */
function tally(gateways: FleetGateway[], messages: number) {
  const given = gateways.map((gateway) => gateway.given().map((text) => Number(text.split(" ")[1])));
  const distinct = new Set(given.flat()).size;
  const senderOf = (n: number) => route(n, gateways.length)[0];
  const overtaken = given.flatMap((numbers) =>
    numbers.filter((n, at) => numbers.slice(0, at).some((earlier) => earlier > n && senderOf(earlier) === senderOf(n))),
  );
  return { lost: messages - distinct, twice: given.flat().length - distinct, outOfOrder: overtaken.length };
}
