/**
 * Runs the real-gateway test files one at a time. A real gateway has races of its own, such as failing every turn of an
 * agent with "Agent database cleanup failed", so a file that fails gets one more run, and is named at the end.
 */
import { spawnSync } from "node:child_process";
import { globSync } from "node:fs";

const flags = process.argv.slice(2);

function passes(file: string): boolean {
  console.log(`\n${file}`);
  const { status, signal } = spawnSync(process.execPath, ["--test", ...flags, file], {
    stdio: "inherit",
  });
  if (signal) process.kill(process.pid, signal);
  return status === 0;
}

const failedOnce = globSync("test/gateway/*.test.ts")
  .sort()
  .filter((file) => !passes(file));
const failedTwice = failedOnce.filter((file) => !passes(file));
for (const file of failedOnce)
  console.log(`${file} ${failedTwice.includes(file) ? "failed twice" : "passed only on its second run"}`);
process.exitCode = failedTwice.length > 0 ? 1 : 0;
