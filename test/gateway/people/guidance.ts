/** What the plugin adds to each request to a model. */
import assert from "node:assert/strict";
import { before, describe, test } from "node:test";
import { textOf, type Seen } from "../../harness/model-request.ts";
import { reaches } from "../../harness/mailroom.ts";
import { gateway, OPEN } from "./setup.ts";

const systemPromptOf = ({ body }: Seen): string => textOf(body.messages[0]!);
const guidanceIn = (seen: Seen) => /^## Other sessions(\n- .*)+/m.exec(systemPromptOf(seen))?.[0];

async function firstRequest(agent = "main"): Promise<Seen> {
  const session = await gateway.session({ agent });
  await gateway.turn(session, "SAY hello");
  return gateway.model.turns(session)[0]!;
}

describe("guidance for the model", () => {
  before(() => gateway.setPolicy(OPEN));

  test("it is the same in a person's turn and in one that mail starts", async () => {
    const [from, to] = [await gateway.session(), await gateway.session()];
    await gateway.turn(to, "SAY hello");
    await reaches(gateway, await gateway.call(from, "peers_send", { to: to.key, message: "hi" }), "delivered");
    const [first, second] = gateway.model.turns(to).map(guidanceIn);
    assert.match(first!, /peers_send, not sessions_send[^]*no reply[^]*held[^]*Tell your user/);
    assert.equal(second, first);
  });

  test("with the tools, it adds less than 4,000 characters", async (t) => {
    const seen = await firstRequest();
    const tools = seen.body.tools!.filter((tool) => tool.function.name.startsWith("peers_"));
    const listed = systemPromptOf(seen).match(/^- peers_.*\n/gm) ?? [];
    const added = [JSON.stringify(tools), guidanceIn(seen), ...listed].join("").length;
    t.diagnostic(`${added} characters`);
    assert.equal(tools.length, 4);
    assert.ok(added < 4000, `${added} characters`);
  });

  test("it names only tools that the session has", async (t) => {
    const setTools = (tools: object | null) =>
      gateway.patchConfig({ agents: { entries: { ops: { tools } } } }, ["agents.entries.ops.tools.allow"]);
    t.after(() => setTools(null));
    const check = async (expected: string[]) => {
      const seen = await firstRequest("ops");
      const named = guidanceIn(seen)?.match(/peers_\w+/g) ?? [];
      assert.deepEqual([named, seen.tools.includes("peers_send")], [expected, expected.length > 0]);
    };
    for (const [tools, expected] of [
      [{ allow: ["sessions_send"] }, []],
      [{ allow: ["peers_send"] }, ["peers_send"]],
      [{ allow: ["peers"] }, ["peers_send", "peers_list"]],
      [{ allow: null, profile: "messaging" }, ["peers_send", "peers_list"]],
    ]) {
      await setTools(tools);
      await check(expected);
    }
    gateway.setPolicy({ tools: { deny: ["peers_send"] } });
    await check([]);
  });
});
