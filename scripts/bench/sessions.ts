/** Listing and sending by name among many sessions: from the tool call until the model has its result. */
import assert from "node:assert/strict";
import type { Gateway } from "../../test/harness/gateway.ts";
import type { Json } from "../../test/harness/tool-surface.ts";
import { timedCalls } from "./calls.ts";
import { compared, interleave, type Row, type Side } from "./figures.ts";
import { startProbed, stopGateways } from "./gateways.ts";

const MANY = 10_000;
const PAGE = { limit: 20 };

export async function benchSessions(): Promise<Row[]> {
  await stopGateways();
  const [bare, many, few] = await Promise.all([
    startProbed({ plugin: false, sessions: MANY }),
    startProbed({ plugin: true, sessions: MANY }),
    startProbed({ plugin: true, sessions: 100 }),
  ]);
  const [amongMany, amongFew] = [await sending(many), await sending(few)];
  const sides = {
    list: listing(many, "peers_list"),
    native: listing(bare, "sessions_list"),
    many: amongMany.send,
    few: amongFew.send,
  };
  const took = await interleave(sides, { rounds: 15, warmUp: 3 });
  await Promise.all([amongMany.release(), amongFew.release()]);
  await Promise.all([bare, many, few].map((gateway) => gateway.stop()));
  return [
    compared("`peers_list`, 10,000 sessions", took.list, ["`sessions_list`", took.native]),
    compared("A send by name, 10,000 sessions", took.many, ["100 sessions", took.few]),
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
