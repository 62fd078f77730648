/** What the plugin adds to every model request, and how long the standalone command takes. */
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import type { Gateway } from "../../test/harness/gateway.ts";
import { packedPlugin } from "../../test/harness/packed-plugin.ts";
import { interleave, millisecondsOf, short, time, type Row, type Side } from "./figures.ts";
import { gateways } from "./gateways.ts";

const MAX_ADDED_CHARS = 4000;

export async function benchPrompt(): Promise<Row[]> {
  const { bare, plugged } = await gateways();
  const [own, beside] = [await requestSize(plugged), await requestSize(bare)];
  return [
    {
      work: "What the plugin adds to each model request",
      plugin: `${own.toLocaleString("en-US")} characters`,
      beside: `no plugin ${beside.toLocaleString("en-US")} characters`,
      result: `${(own - beside).toLocaleString("en-US")} added`,
      goal: `at most ${short(MAX_ADDED_CHARS)}`,
      met: own - beside <= MAX_ADDED_CHARS,
    },
  ];
}

async function requestSize(gateway: Gateway): Promise<number> {
  const session = await gateway.session();
  await gateway.turn(session, "Hello");
  return JSON.stringify(gateway.model.requests(session)[0]!.body).length;
}

export async function benchCommands(): Promise<Row[]> {
  const { plugged } = await gateways();
  const receiver = await plugged.session({ mode: "read-only" });
  const turn = await plugged.busy(receiver);
  const { folder } = packedPlugin();
  const cli = join(folder, "dist/cli/openclaw-peers.js");
  const env = { ...plugged.home.env, NODE_COMPILE_CACHE: undefined };
  const node = (...args: string[]) =>
    millisecondsOf(() => {
      const { status, stdout, stderr } = spawnSync(process.execPath, args, { env, encoding: "utf8" });
      assert.equal(status, 0, stdout + stderr);
    });
  const sides = {
    check: () => node(cli, "check", join(folder, "policies/team.yaml")),
    post: (round) => node(cli, "post", "--to", receiver.key, `Message number ${round}.`),
    empty: () => node("--eval", ""),
  } satisfies Record<string, Side>;
  const { check, post, empty } = await interleave(sides, { rounds: 11, warmUp: 1 });
  await turn.release();
  return [
    { work: "`openclaw-peers check`, start to exit", plugin: time(check), beside: `Node alone ${time(empty)}` },
    { work: "`openclaw-peers post`, start to exit", plugin: time(post) },
  ];
}
