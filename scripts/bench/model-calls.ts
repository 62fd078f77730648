/** The model calls that messages cause, in both sessions, when every model answers each prompt with a plain word. */
import type { Gateway } from "../../test/harness/gateway.ts";
import { nativeSend, peersSend, timedCalls, type Send } from "./calls.ts";
import type { Row } from "./figures.ts";
import { gateways, quiet } from "./gateways.ts";

export async function benchModelCalls(): Promise<Row[]> {
  const { bare, plugged } = await gateways();
  const count = (load: Load) => Promise.all([callsFor(plugged, peersSend, load), callsFor(bare, nativeSend, load)]);
  const [one, nativeOne] = await count({ messages: 1, busy: false });
  const [many, nativeMany] = await count({ messages: 20, busy: true });
  return [
    {
      work: "Model calls for one message",
      plugin: `${one}`,
      beside: `\`sessions_send\` ${nativeOne}, on 2026.9.6 and with a model that never ends the exchange`,
      goal: "1",
      met: one === 1,
    },
    {
      work: "Model calls for 20 to a busy receiver",
      plugin: `${many}`,
      beside: `\`sessions_send\` ${nativeMany}, likewise`,
      goal: "at most 1",
      met: many <= 1,
    },
  ];
}

interface Load {
  messages: number;
  /** The receiver is in a model call until all are sent, and then ends its turn. */
  busy: boolean;
}

/** Leaves out the calls of the sender's own turn and of the turn that keeps the receiver busy. */
async function callsFor(gateway: Gateway, send: Send, { messages, busy }: Load): Promise<number> {
  const [from, to] = [await gateway.session(), await gateway.session()];
  const texts = Array.from({ length: messages }, (_, n) => `Message number ${n}.`);
  const turn = busy ? await gateway.busy(to) : undefined;
  const sends = texts.map((text) => send(to, text));
  await timedCalls(gateway, from, sends);
  await turn?.release();

  const { model } = gateway;
  const given = (text: string) => model.requests(to).some(({ context }) => context.includes(text));
  await gateway.until(() => texts.every(given), { what: "every message to be given", timeoutMs: 240_000 });
  await quiet(gateway, 2000);
  return model.requests(from).length + model.requests(to).length - (messages + 1) - (busy ? 1 : 0);
}
