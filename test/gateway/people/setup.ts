/** The gateway for tests of what people and the reading tools see, and their shorthands. */
import assert from "node:assert/strict";
import path from "node:path";
import { after } from "node:test";
import { startGateway, type Session } from "../../harness/gateway.ts";
import { reaches } from "../../harness/mailroom.ts";
import { packedPlugin } from "../../harness/packed-plugin.ts";
import { buildProbe } from "../../harness/probe.ts";

export const OPEN = { reach: "all", visibility: "all" };

export const gateway = await startGateway({
  lean: true,
  agents: { ops: {}, vault: { name: "Safe Keeper" }, lonely: {}, fresh: {} },
  policy: OPEN,
  env: { OPENCLAW_PEERS_TOKEN: "inherited", OPENCLAW_PEERS_SOCKET: "inherited" },
  config: {
    gateway: { controlUi: { experimental: { customPlugins: true } } },
    commands: { allowFrom: { "*": ["*"] }, ownerAllowFrom: ["owner"] },
    plugins: {
      allow: ["peers", "probe"],
      load: { paths: [packedPlugin().folder, buildProbe(path.join(import.meta.dirname, "group-probe.ts"))] },
    },
  },
});
after(() => gateway.stop());

export const FROM_CARD = /via an approval card$/;

/** Two new sessions, between which mail is held by class. */
export async function pair(names = {}) {
  const from = await gateway.session({ mode: "read-only", name: names.from });
  const to = await gateway.session({ mode: "full", name: names.to });
  return { from, to, send: (message) => gateway.call(from, "peers_send", { to: to.key, message }) };
}

export async function cardsIn(session) {
  return (await gateway.rpc("plugin.approval.list")).filter(({ request }) => request.sessionKey === session.key);
}

export const cardIn = (session) => gateway.until(async () => (await cardsIn(session))[0]);
export const noCardIn = (session) => gateway.until(async () => (await cardsIn(session)).length === 0);
export const logOf = async ({ id }) => (await gateway.rpc("peers.log", { id })).entries;

export async function noticesIn(session) {
  return (await gateway.history(session)).map(({ text }) => text).filter((text) => text.startsWith("[Peers]"));
}

export const noticeIn = (session, words) =>
  gateway.until(async () => (await noticesIn(session)).find((text) => text.includes(words)), { what: words });

/** A new pair of sessions, with a message held between them for their classes. */
export async function hold(message = "restart it") {
  const from = await gateway.session({ mode: "read-only" });
  const to = await gateway.session({ agent: "ops", mode: "full" });
  const { id, status } = await gateway.call(from, "peers_send", { to: to.name, message });
  assert.equal(status, "held");
  return { id, from, to };
}

export const statusOf = async (id) => (await gateway.rpc("peers.receipt", { id })).status;
export const delivery = (id) => reaches(gateway, { id }, "delivered");

/**
 * Spawns a sub-agent that makes one call, and gives its key and the call's result. It waits until the parent has read the
 * report, which the gateway would otherwise put into the parent's next turn, in place of that turn's task.
 */
export async function spawn(
  parent: Session,
  step: { tool: string; args: object },
): Promise<{ key: string; result: string }> {
  const task = `Work for ${parent.name}`;
  const turnsBefore = gateway.model.turns(parent).length;
  gateway.model.script("*", ({ session, context, results }) =>
    session.includes(":subagent:") && context.includes(task) && results.length === 0 ? step : undefined,
  );
  const { childSessionKey: key } = await gateway.call(parent, "sessions_spawn", { task, label: `kid-${parent.name}` });
  const result = await gateway.until(() => gateway.model.requests(key).find(({ results }) => results[0])?.results[0]);
  await gateway.idle(key);
  await gateway.until(() => gateway.model.turns(parent).length > turnsBefore + 1, { what: "the sub-agent's report" });
  await gateway.idle(parent);
  return { key, result };
}
