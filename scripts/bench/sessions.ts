/**
 * Listing and sending by name among many sessions: from the tool call until the model has its result. All sides run on
 * one gateway, so that they read one store, and the time that the plugin's handlers take is taken off the native side.
 */
import assert from "node:assert/strict";
import type { Gateway } from "../../test/harness/gateway.ts";
import type { Json } from "../../test/harness/tool-surface.ts";
import { timedCalls } from "./calls.ts";
import { interleave, median, ratios, short, spread, time, type Row } from "./figures.ts";
import { gateways } from "./gateways.ts";

const PAGE = { limit: 20 };

export async function benchSessions(): Promise<Row[]> {
  const { plugged: gateway } = await gateways();
  const few = await measure(gateway, 1000);
  const many = await measure(gateway, 10_000);

  return (["`peers_list`", "A send by name"] as const).flatMap((work) => {
    const rows = [few, many].map(({ size, samples }) => {
      const cost = ratios(samples[work], samples.native);
      return {
        work: `${work}, ${short(size)} sessions`,
        plugin: time(samples[work]),
        beside: `\`sessions_list\` ${time(samples.native)}`,
        result: spread(cost, "×"),
        goal: "at most 1 ×",
        met: median(cost) <= 1,
      };
    });
    const growth = ratios(many.samples[work], few.samples[work]);
    const result = spread(growth, "×");
    return [
      ...rows,
      { work: `${work}, 10,000 against 1,000`, plugin: "", result, goal: "at most 10 ×", met: median(growth) <= 10 },
    ];
  });
}

async function measure(gateway: Gateway, size: number) {
  await fill(gateway, size);
  const receiver = await gateway.session();
  // The receiver stays busy, so that no turn of its own competes with the sender's.
  const turn = await gateway.busy(receiver);
  async function call(tool: string, args: object, check: (result: Json) => void): Promise<number> {
    let guarding = 0;
    const probe = async () => (guarding = (await gateway.rpc("bench.spent")).guard ?? 0);
    const [timed] = await timedCalls(gateway, await gateway.session(), [{ tool, args }], probe);
    check(JSON.parse(timed!.result));
    return timed!.ms - (tool === "sessions_list" ? guarding : 0);
  }
  const isFullPage = (page: Json) => assert.equal(page.sessions?.length, PAGE.limit, JSON.stringify(page));
  const listsAll = (page: Json) => {
    isFullPage(page);
    assert.ok(page.total >= size, `only ${page.total} sessions were found`);
  };
  const isSent = ({ status, to }: Json) => assert.deepEqual([status, to], ["queued", receiver.name]);
  const sides = {
    "`peers_list`": () => call("peers_list", PAGE, listsAll),
    "A send by name": () => call("peers_send", { to: receiver.name, message: "Hello" }, isSent),
    native: () => call("sessions_list", PAGE, isFullPage),
  };
  const samples = await interleave(sides, { rounds: 15, warmUp: 2 });
  await turn.release();
  return { size, samples };
}

async function fill(gateway: Gateway, size: number): Promise<void> {
  const { totalCount } = await gateway.rpc("sessions.list", { limit: 1 });
  const labels = Array.from({ length: size - totalCount }, (_, n) => `Session ${totalCount + n}`);
  await gateway.rpc("bench.addSessions", { labels });
  // Thousands of sessions made at once keep a gateway busy for minutes, as sessions that it starts with do not.
  await gateway.kill();
  await gateway.restart();
  await gateway.rpc("sessions.list", { limit: 1 });
}
