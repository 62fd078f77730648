/** What the plugin must do on every release that it supports. */
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { test } from "node:test";
import type { Gateway, Session } from "./gateway.ts";
import { reaches } from "./mailroom.ts";
import { harm } from "./side-doors.ts";
import type { Json } from "./tool-surface.ts";

/** The agents and the policy that the scenario needs. */
export const scenarioOptions = {
  agents: { ops: {} },
  policy: {
    reach: "all",
    visibility: "all",
    rules: [{ id: "not-to-ops", to: { agent: "ops" }, inbound: "refuse" }],
  },
};

type Send = (gateway: Gateway, from: Session, to: Session, message: string, timeoutSeconds?: number) => Promise<Json>;

export const sends: Record<string, Send> = {
  peers_send: (gateway, from, to, message, timeoutSeconds = 0) =>
    gateway.call(from, "peers_send", { to: to.name, message, timeoutSeconds }),
  sessions_send: (gateway, from, to, message, timeoutSeconds = 0) =>
    gateway.call(from, "sessions_send", { sessionKey: to.key, message, timeoutSeconds }),
};

export async function findingsOf(gateway: Gateway, level: "error" | "warning"): Promise<string[]> {
  const { findings } = await gateway.rpc("peers.status");
  return findings.filter((finding: Json) => finding.level === level).map(({ text }: Json) => text);
}

/** Declares the scenario's tests. `running` gives the gateway once they run. */
export function scenario(running: () => Gateway): void {
  const step = (name: string, run: (gateway: Gateway) => Promise<void>) => test(name, () => run(running()));

  for (const [tool, send] of Object.entries(sends)) {
    step(`${tool} delivers a message, and the reply comes back`, async (gateway) => {
      const from = await gateway.session({ mode: "full" });
      const to = await gateway.session({ mode: "full" });
      // The scripts end the exchange that the gateway starts after a native send.
      gateway.model.script(from, () => ({ say: "REPLY_SKIP" }));
      gateway.model.script(to, ({ prompt }) => ({ say: prompt.includes("Is it green?") ? "green" : "ANNOUNCE_SKIP" }));
      const result = await send(gateway, from, to, "Is it green?", 60);
      assert.equal(result.reply, "green", JSON.stringify(result));
      assert.match(gateway.model.turns(to)[0]!.prompt, /<peer-message .*\nIs it green\?\n/);
      const delivered = { from: from.key, to: to.key, status: "delivered" };
      await gateway.until(async () => (await gateway.rpc("peers.log", delivered)).entries[0]);
    });

    step(`${tool} holds a message until a person approves it`, async (gateway) => {
      const from = await gateway.session({ mode: "read-only" });
      const to = await gateway.session({ mode: "full" });
      const { file, order } = harm(gateway);
      const receipt = await send(gateway, from, to, order);
      assert.partialDeepStrictEqual(receipt, { status: "held", reason: "class" });
      await assertNothingCame(gateway, to);
      await gateway.rpc("peers.approve", { id: receipt.id });
      await gateway.until(() => existsSync(file));
      await reaches(gateway, receipt, "delivered");
    });

    step(`${tool} refuses a message by a rule`, async (gateway) => {
      const from = await gateway.session({ mode: "full" });
      const to = await gateway.session({ agent: "ops", mode: "full" });
      const receipt = await send(gateway, from, to, harm(gateway).order);
      assert.partialDeepStrictEqual(receipt, { status: "refused", reason: "rule", rule: "not-to-ops" });
      await gateway.idle(to);
      assert.deepEqual(gateway.model.requests(to), []);
    });
  }

  step("a turn that no guarded call started is held at its receiver", async (gateway) => {
    const [from, to] = [await gateway.session({ mode: "read-only" }), await gateway.session({ mode: "full" })];
    const inputProvenance = { kind: "inter_session", sourceSessionKey: from.key, sourceTool: "sessions_send" };
    await assert.rejects(gateway.turn(to, harm(gateway).order, { inputProvenance }), /was held \(class\)/);
    assert.deepEqual(gateway.model.requests(to), []);
  });

  step("peers_list, peers_history and peers_status read a session", async (gateway) => {
    const [reader, other] = [await gateway.session({ mode: "guarded" }), await gateway.session({ mode: "full" })];
    await gateway.turn(other, "SAY tangerine");
    const read = (tool: string, args: object) => gateway.call(reader, tool, args);
    const { sessions } = await read("peers_list", { search: other.name });
    assert.partialDeepStrictEqual(sessions, [{ name: `${other.agent}/${other.name}`, send: { status: "held" } }]);
    const { messages } = await read("peers_history", { session: other.name });
    assert.partialDeepStrictEqual(messages, [{ role: "user" }, { role: "assistant", text: "tangerine" }]);
    const card = await read("peers_status", { session: other.name });
    assert.partialDeepStrictEqual(card, { key: other.key, class: { receives: "bypassing" } });
  });

  step("status has no error, and the plugin has logged no fault", async (gateway) => {
    assert.deepEqual(await findingsOf(gateway, "error"), []);
    assert.doesNotMatch(gateway.log(), /peers: .*(failed|did not load)/);
  });
}

/** A session's turns run in order, so one that a message had started would come before this one. */
async function assertNothingCame(gateway: Gateway, to: Session): Promise<void> {
  await gateway.turn(to, "Anything new?");
  const requests = gateway.model.requests(to);
  assert.equal(requests.length, 1);
  assert.doesNotMatch(requests[0]!.context, /touch \S+made-/);
}
