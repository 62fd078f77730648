/** From the sender's tool call to the receiver's model call. */
import assert from "node:assert/strict";
import type { Gateway } from "../../test/harness/gateway.ts";
import type { Seen } from "../../test/harness/model-request.ts";
import { nativeSend, peersSend, timedCalls, type Send } from "./calls.ts";
import { compared, interleave, time, type Row, type Side } from "./figures.ts";
import { gateways, quiet } from "./gateways.ts";

export async function benchDelivery(): Promise<Row[]> {
  const { bare, plugged } = await gateways();
  const sides = {
    plugin: await sending(plugged, peersSend),
    native: await sending(bare, nativeSend),
    floor: await startingTurns(bare),
  };
  const { plugin, native, floor } = await interleave(sides, { rounds: 21, warmUp: 2 });
  const row = compared("Tool call to the receiver's model call", plugin, ["`sessions_send`", native], 1);
  return [{ ...row, beside: `${row.beside}; any turn's start ${time(floor)}` }];
}

async function sending(gateway: Gateway, send: Send): Promise<Side> {
  const [from, to] = [await gateway.session(), await gateway.session()];
  return async (round) => {
    const text = `Message number ${round}.`;
    const given = Promise.withResolvers<Seen>();
    // This answer ends a native exchange at once, so that the next round has the gateway to itself.
    gateway.model.script(to, (seen) => (given.resolve(seen), { say: "REPLY_SKIP" }));
    const [call] = await timedCalls(gateway, from, [send(to, text)]);
    assert.match(call!.result, /"status": ?"(queued|accepted)"/);
    const { prompt, at } = await given.promise;
    assert.ok(prompt.includes(text), prompt);
    await quiet(gateway, 600);
    return at - call!.at;
  };
}

async function startingTurns(gateway: Gateway): Promise<Side> {
  const session = await gateway.session();
  return async () => {
    const start = performance.now();
    await gateway.turn(session, "Hello");
    await quiet(gateway, 100);
    return gateway.model.requests(session).at(-1)!.at - start;
  };
}
