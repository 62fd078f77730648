/** What the tools add to every prompt, and how long the standalone command takes. */
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { packedPlugin } from "../../test/harness/packed-plugin.ts";
import { interleave, millisecondsOf, short, time, type Row, type Side } from "./figures.ts";
import { gateways } from "./gateways.ts";

export async function benchTools(): Promise<Row[]> {
  const { model } = (await gateways()).plugged;
  const { tools = [] } = model.log.findLast((seen) => seen.tools.includes("peers_send"))!.body;
  const sizeOf = (names: RegExp) => {
    const chosen = tools.filter((tool) => names.test(tool.function.name));
    return `${short(JSON.stringify(chosen).length)} characters`;
  };
  return [
    {
      work: "The four tools' descriptions and schemas",
      plugin: sizeOf(/^peers_/),
      beside: `their four native twins ${sizeOf(/^sessions?_(list|send|history|status)$/)}`,
    },
  ];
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
