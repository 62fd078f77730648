/** Kills in the moments between a receipt that says `delivered` and the model's answer. */
import assert from "node:assert/strict";
import path from "node:path";
import { after, test } from "node:test";
import { startGateway } from "../harness/gateway.ts";
import { reaches } from "../harness/mailroom.ts";
import { packedPlugin } from "../harness/packed-plugin.ts";
import { buildProbe } from "../harness/probe.ts";
import { idsIn } from "../harness/transcripts.ts";

const gateway = await startGateway({
  policy: { dialogExpiry: "never" },
  config: {
    plugins: {
      allow: ["peers", "probe"],
      load: { paths: [packedPlugin().folder, buildProbe(path.join(import.meta.dirname, "crash-probe.ts"))] },
      entries: { probe: { enabled: true, hooks: { allowConversationAccess: true } } },
    },
  },
});
after(() => gateway.stop());

const from = await gateway.session({ mode: "read-only" });
const hold = (to, message) => gateway.call(from, "peers_send", { to: to.key, message });
const approve = ({ id }) => gateway.rpc("peers.approve", { id });
const seenBy = (session) => gateway.model.requests(session).map(({ context }) => idsIn(context));

test("mail reaches its model once, whatever the gateway does with a prompt that a kill left unanswered", async () => {
  const receiver = () => gateway.session({ mode: "full" });
  const [resumed, folded, dropped] = [await receiver(), await receiver(), await receiver()];
  const [first, second] = [await hold(resumed, "first"), await hold(resumed, "second")];
  const [forFolded, forDropped] = [await hold(folded, "folded"), await hold(dropped, "dropped")];
  const never = new Promise(() => {});
  gateway.model.script("*", () => never);
  for (const receipt of [forFolded, forDropped]) await approve(receipt);
  await gateway.until(() => [folded, dropped].every((session) => seenBy(session).length > 0));

  await gateway.rpc("probe", { key: resumed.key, trap: "kill before the request" });
  await approve(first);
  await gateway.until(() => gateway.rpc("peers.status").then(() => false, Boolean));
  await gateway.kill();
  assert.deepEqual(seenBy(resumed), []);
  gateway.model.log.length = 0;
  gateway.model.script("*");
  await gateway.restart();

  // Before the gateway resumes anything, a person's turn takes the unanswered prompt out of the conversation.
  await gateway.rpc("probe", { key: dropped.key, trap: "hold before the prompt is stored" });
  gateway.turn(dropped, "Hello").catch(() => {});
  await Promise.all([approve(second), gateway.turn(folded, "Hello")]);
  await gateway.until(async () => (await gateway.rpc("probe", { key: dropped.key })).sprung);
  await gateway.kill();
  await gateway.restart();

  await reaches(gateway, second, "delivered");
  await gateway.until(() => seenBy(dropped).flat().length > 0);
  for (const session of [resumed, folded, dropped]) await gateway.idle(session);
  assert.deepEqual(seenBy(resumed).at(-1), [first.id, second.id]);
  assert.deepEqual(seenBy(folded).flat(), [forFolded.id]);
  assert.deepEqual(seenBy(dropped).flat(), [forDropped.id]);
});
