/** Listing and sending by name among many sessions: from the tool call until the model has its result. */
import assert from "node:assert/strict";
import type { Gateway } from "../../test/harness/gateway.ts";
import type { Json } from "../../test/harness/tool-surface.ts";
import { timedCalls } from "./calls.ts";
import { compared, interleave, time, type Row, type Side } from "./figures.ts";
import { startProbed, stopGateways } from "./gateways.ts";
import { benchIdle } from "./idle.ts";
import { cpuOfTurns } from "./unrelated.ts";

const MANY = 10_000;
const PAGE = { limit: 20 };

export async function benchSessions(): Promise<Row[]> {
  await stopGateways();
  const [bare, many, few] = await Promise.all([
    startProbed({ plugin: false, sessions: MANY }),
    startProbed({ plugin: true, sessions: MANY }),
    startProbed({ plugin: true, sessions: 100 }),
  ]);
  const first = await listing(many, "peers_list")(0);
  const [amongMany, amongFew] = [await sending(many), await sending(few)];
  const sides = {
    list: listing(many, "peers_list"),
    native: listing(bare, "sessions_list"),
    floor: () => call(bare, "agents_list", {}, ({ agents }) => assert.equal(agents.length, 1)),
    many: amongMany.send,
    few: amongFew.send,
  };
  const took = await interleave(sides, { rounds: 15, warmUp: 3 });
  await Promise.all([amongMany.release(), amongFew.release()]);
  await few.stop();
  const [own, beside] = [cpuOfTurns(many, await many.session()), cpuOfTurns(bare, await bare.session())];
  const turns = await interleave({ own, beside }, { rounds: 21, warmUp: 2 });
  const idle = await benchIdle({ bare, plugged: many });
  await Promise.all([bare.stop(), many.stop()]);

  const list = compared("`peers_list`, 10,000 sessions", took.list, ["`sessions_list`", took.native], 0.5);
  return [
    { ...list, beside: `${list.beside}; any tool's call ${time(took.floor)}` },
    { work: "The first `peers_list`, which reads all 10,000", plugin: `${Math.round(first)} ms` },
    compared("A send by name, 10,000 sessions", took.many, ["100 sessions", took.few], 1.2),
    compared("CPU time of a turn while the index of 10,000 is kept", turns.own, ["no plugin", turns.beside]),
    idle,
  ];
}

async function call(gateway: Gateway, tool: string, args: object, check: (result: Json) => void): Promise<number> {
  const [timed] = await timedCalls(gateway, await gateway.session(), [{ tool, args }]);
  check(JSON.parse(timed!.result));
  return timed!.ms;
}

function listing(gateway: Gateway, tool: string): Side {
  return () =>
    call(gateway, tool, PAGE, (page) => {
      assert.equal(page.sessions?.length, PAGE.limit, JSON.stringify(page));
      if (tool === "peers_list") assert.ok(page.total >= MANY, `only ${page.total} sessions were found`);
    });
}

async function sending(gateway: Gateway): Promise<{ send: Side; release: () => Promise<void> }> {
  const receiver = await gateway.session();
  // The receiver stays busy, so that no turn of its own competes with the sender's.
  const { release } = await gateway.busy(receiver);
  const isSent = ({ status, to }: Json): void => assert.deepEqual([status, to], ["queued", receiver.name]);
  return { send: () => call(gateway, "peers_send", { to: receiver.name, message: "Hello" }, isSent), release };
}
