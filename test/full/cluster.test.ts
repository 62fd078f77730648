/** Gateways on simulated hosts, around a real cluster of three nodes. */
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { streamOf } from "../../plugin/remote/broker.ts";
import { BUCKET } from "../../plugin/remote/bucket.ts";
import { namesOf, ROOMY, sendLoad } from "../../scripts/bench/remote.ts";
import { skip, startCluster, untilWhole } from "../harness/broker.ts";
import { startFleet } from "../harness/fleet.ts";
import { until } from "../harness/until.ts";

const DIRECTORY = `KV_${BUCKET}`;

async function clusterFleet(names, remote = {}) {
  const nodes = await startCluster();
  const prepare = ({ config }) => Object.assign(config, { servers: nodes.map(({ url }) => url), ...remote });
  const fleet = await startFleet(names, { broker: nodes[0], policy: ROOMY, prepare });
  const info = (stream) => nodes[0].use(({ streams }) => streams.info(stream));
  return {
    ...fleet,
    nodes,
    info,
    leaderOf: async (stream) => nodes[Number((await info(stream)).cluster.leader.at(-1))],
    async [Symbol.asyncDispose]() {
      await fleet[Symbol.asyncDispose]();
      for (const node of nodes) await node.kill();
    },
  };
}

describe("a cluster of three", { skip }, () => {
  test("1,000 messages among 20 gateways arrive once and in order while each node is killed in turn", async (t) => {
    await using fleet = await clusterFleet(namesOf(20));
    const { nodes } = fleet;
    for (const stream of [DIRECTORY, streamOf("gateway-7")])
      assert.equal((await fleet.info(stream)).config.num_replicas, 3);

    // Each node is down for 250 messages, of which at least 150 must get their receipts before it comes back.
    const result = await sendLoad(fleet, { messages: 1000, window: 100 }, async (n) => {
      const node = nodes[Math.floor(n / 320)];
      if (n % 320 === 50) await node.kill();
      if (n % 320 !== 300) return;
      await node.start();
      await untilWhole(nodes);
    });
    t.diagnostic(JSON.stringify(result));
    const { lost, twice, outOfOrder, noReceipt } = result;
    assert.deepEqual({ lost, twice, outOfOrder, noReceipt }, { lost: 0, twice: 0, outOfOrder: 0, noReceipt: 0 });
  });

  test("without the node that led the directory, gateways connect, list a new session and write to it", async () => {
    await using fleet = await clusterFleet(["a", "b"]);
    const [a, b] = fleet.gateways;
    await (await fleet.leaderOf(DIRECTORY)).kill();
    const late = b.session("late");
    await Promise.all([a.restart(), b.restart()]);
    await a.sees("late@b");
    await a.reaches(await a.send("late@b", "hello"), "delivered");
    assert.deepEqual(b.given(late), ["hello"]);
  });

  test("status names a stream with too few copies until it is raised, and mail outlives a directory of one copy", async () => {
    await using fleet = await clusterFleet(["a", "b"], { replicas: 1 });
    const [a, b] = fleet.gateways;
    assert.doesNotMatch(await a.status(), /copies/);
    delete a.config.replicas;
    await a.restart();
    await a.sees("dev@b");
    assert.match(await a.status(), /warning: the stream peers-in-a has 1 of 3 copies[^]*KV_peers-directory has 1 of 3/);

    await fleet.broker.use(async ({ streams }) => {
      for (const name of "ab") await streams.update(streamOf(name), { num_replicas: 3 });
    });
    await untilWhole(fleet.nodes);
    assert.doesNotMatch(await a.status(), /peers-in-a has/);

    await (await fleet.leaderOf(DIRECTORY)).kill();
    await Promise.all([a.restart(), b.restart()]);
    await a.reaches(await a.send("dev@b", "hello"), "delivered");
    await until(async () =>
      /error: the directory cannot be used: .*Mail for known sessions goes on/.test(await a.status()),
    );
    assert.deepEqual(b.given(), ["hello"]);
  });
});
