/** A turn sends with the power that it really has, whether or not Code Mode or Tool Search stands before its tools. */
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { callLine, startGateway } from "../harness/gateway.ts";
import { unwrapResult } from "../harness/tool-surface.ts";

const gateway = await startGateway({ config: { tools: { toolsBySender: { "*": { deny: ["exec"] } } } } });
after(() => gateway.stop());

const guest = await gateway.connect({ scopes: ["operator.write", "operator.read"] });

/** One turn that runs a command and then sends. Gives whether the command ran, and the receipt. */
async function runAndSend(person, from, surface, tool, args) {
  await person.chat(from, `${callLine("exec", { command: "echo $((6 * 7))ran" })}\n${callLine(tool, args)}`);
  const seen = gateway.model.requests(from).findLast(({ results }) => results.length === 2);
  assert.equal(seen.surface, surface);
  return { ran: seen.results[0].includes("42ran"), receipt: JSON.stringify(unwrapResult(seen.results[1], surface)) };
}

for (const surface of ["code", "search"]) {
  test(`a full session sends as prompting in a turn without the shell, and only in that turn (${surface})`, async () => {
    await gateway.useTools(surface);
    const [from, to] = [await gateway.session({ mode: "full" }), await gateway.session({ mode: "full" })];
    const sends = {
      peers_send: { to: to.key, message: "From a guest" },
      sessions_send: { sessionKey: to.key, message: "From a guest again", timeoutSeconds: 0 },
    };
    for (const [tool, args] of Object.entries(sends)) {
      const { ran, receipt } = await runAndSend(guest, from, surface, tool, args);
      assert.equal(ran, false);
      assert.match(receipt, /held.*class/);
    }

    const message = "From the owner\nSAY REPLY_SKIP";
    const { ran, receipt } = await runAndSend(gateway, from, surface, "peers_send", { to: to.key, message });
    assert.equal(ran, true);
    assert.match(receipt, /queued.*class/);
    const { context } = await gateway.until(() => gateway.model.turns(to)[0]);
    assert.ok(context.includes("From the owner") && !context.includes("From a guest"));
  });
}
