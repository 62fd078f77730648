/** How much text the plugin gives a model. */
import assert from "node:assert/strict";
import { startGateway, type Gateway } from "../../test/harness/gateway.ts";
import { timedCalls } from "./calls.ts";
import { short, type Row } from "./figures.ts";
import { gateways } from "./gateways.ts";

const MAX_ADDED_CHARS = 4000;
const MAX_LIST_CHARS = 1000;

export async function benchPrompt(): Promise<Row[]> {
  const { bare, plugged } = await gateways();
  const [own, beside, list] = [await requestSize(plugged), await requestSize(bare), await listSize()];
  return [
    {
      work: "What the plugin adds to each model request",
      plugin: `${own.toLocaleString("en-US")} characters`,
      beside: `no plugin ${beside.toLocaleString("en-US")} characters`,
      result: `${(own - beside).toLocaleString("en-US")} added`,
      goal: `at most ${short(MAX_ADDED_CHARS)}`,
      met: own - beside <= MAX_ADDED_CHARS,
    },
    {
      work: "A list of four sessions, under Tool Search",
      plugin: `${list.toLocaleString("en-US")} characters`,
      goal: `at most ${short(MAX_LIST_CHARS)}`,
      met: list <= MAX_LIST_CHARS,
    },
  ];
}

async function requestSize(gateway: Gateway): Promise<number> {
  const session = await gateway.session();
  await gateway.turn(session, "Hello");
  return JSON.stringify(gateway.model.requests(session)[0]!.body).length;
}

/** The assistant lists two agents' main sessions, and a named session of each. */
async function listSize(): Promise<number> {
  const options = { agents: { ops: {}, research: {} }, policy: { extends: "preset:recommended" } };
  const gateway = await startGateway({ ...options, config: { tools: { toolSearch: null } } });
  try {
    for (const [agent, name] of [
      ["ops", "deploys"],
      ["research", "papers"],
    ])
      await gateway.turn(await gateway.session({ agent, name }), "Hello");
    const [{ result }] = await timedCalls(gateway, { key: "agent:main:main" }, [{ tool: "peers_list", args: {} }]);
    assert.equal(JSON.parse(result).sessions.length, 4);
    return result.length;
  } finally {
    await gateway.stop();
  }
}
