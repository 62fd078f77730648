/** How the sessions of a chat channel are named and described. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { OWNER, sessionAt, topic } from "../../harness/telegram.ts";
import { gateway, OPEN, telegram } from "./setup.ts";

test("a forum's topics are named by agent and topic, and only a live turn has an active route", async () => {
  gateway.setPolicy(OPEN);
  const other = await gateway.session();
  for (const id of [41, 42]) {
    const key = sessionAt(topic(id));
    const task = gateway.model.task(({ results }) =>
      results[0] ? { say: "seen" } : { tool: "peers_status", args: {} },
    );
    telegram.say(OWNER, topic(id), task);
    await telegram.sees(topic(id), "seen");
    const { name, route } = JSON.parse(gateway.model.requests(key).at(-1)!.results[0]!);
    assert.equal(name, `main/Team/topic-${id}`);
    assert.deepEqual([route.active.channel, String(route.active.threadId)], ["telegram", String(id)]);

    const card = await gateway.call(other, "peers_status", { session: name });
    assert.deepEqual([card.key, card.route.active, card.route.origin.provider], [key, undefined, "telegram"]);
  }
});
