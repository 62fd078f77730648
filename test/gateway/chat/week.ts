/** A sample of `npm run bench -- week`. It marks the owner's session, so it runs last. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { FETCHES_LOOPBACK, Site } from "../../../scripts/bench/flow/site.ts";
import { Household } from "../../../scripts/bench/week/household.ts";
import { JOBS, runJob } from "../../../scripts/bench/week/jobs.ts";
import { DM } from "../../harness/phone.ts";
import { sessionAt } from "../../harness/telegram.ts";
import { gateway, telegram } from "./setup.ts";

test("under the recommended preset, work for one session and for three each takes one tap", async (t) => {
  const site = await Site.start();
  t.after(() => site.stop());
  await gateway.patchConfig({ tools: FETCHES_LOOPBACK });
  gateway.setPolicy({ extends: "preset:recommended" });
  gateway.model.script(sessionAt(DM));
  const session = async (mode) => (await gateway.session({ agent: "ops", mode })).key;
  const coders = [await session("full"), await session("full"), await session("full")];
  const cast = { research: await session("read-only"), ops: await session("full"), coders };
  const home = new Household({ gateway, telegram, site, cast, hasPlugin: true });

  const run = (words) =>
    runJob(
      home,
      JOBS.find(({ name }) => name.includes(words)),
    );
  assert.deepEqual(await run("six commands"), { isDone: true, taps: 1, posts: 3 });
  assert.partialDeepStrictEqual(await run("three coding sessions"), { isDone: true, taps: 1 });
});
