/** Runs the parsers' property tests with another seed and many more cases. */
import { spawnSync } from "node:child_process";

const TESTS = [
  "unit/tools/sanitizer",
  "unit/mail/text/envelope",
  "unit/mail/text/plain-text",
  "slow/policy/properties",
  "unit/socket/serve",
  "unit/remote/wire",
];

export function fuzz({ seed, times }: { seed: number; times: number }): void {
  const files = TESTS.map((name) => `test/${name}.test.ts`);
  const env = { ...process.env, FUZZ_SEED: String(seed), FUZZ_TIMES: String(times) };
  const args = ["--test", "--test-concurrency=1", "--test-reporter=dot", ...files];
  if (spawnSync(process.execPath, args, { env, stdio: "inherit" }).status !== 0) throw new Error("A property failed.");
}
