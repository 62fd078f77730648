/** The simulated soak must notice a fault that was once in the plugin. Each is put back into a throwaway copy of the source. */
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { cpSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { checkout } from "../harness/packed-plugin.ts";
import { throwawayFolder } from "../harness/throwaway.ts";

const SOAK = `
  import { soakSimulated } from "./scripts/soak/simulated/run.ts";
  await soakSimulated({ seed: 1, operations: 60_000 }).catch((error) => console.log(error.message));`;

/** In `file` under plugin/mail/, `right` is replaced by `wrong`. The soak must then stop with a message that fits `found`. */
const FAULTS = {
  "a failed turn is reported as no reply": {
    file: "replies/auto-replies.ts",
    right: "progress.cause !== undefined",
    wrong: "false",
    found: /"state":"silent".*but its turn failed/,
  },
  "the end of a turn is taken for the end of its sub-agents' work": {
    file: "replies/auto-replies.ts",
    right: "await host.hasDelegatedWork(session)",
    wrong: "false",
    found: /a sub-agent is still at work on it/,
  },
  "an answer can claim its asker's final text": {
    file: "message.ts",
    right: "message.answer || message.postTo",
    wrong: "message.postTo",
    found: /a final text went to one who had not asked/,
  },
  "a setting outlives its session": {
    file: "sessions/settings.ts",
    right: "replaces(session, setting.createdAt)",
    wrong: "false",
    found: /against policy|policy does not (hold|refuse) it/,
  },
  "mail reaches a session that replaced its receiver": {
    file: "holds/review.ts",
    right: "replaces(to, message.createdAt?.receiver)",
    wrong: "false",
    found: /replaced its receiver|its receiver is gone/,
  },
  "an approval outlives its receiver's class": {
    file: "decision/decide.ts",
    right: 'policy.classOf(input.to).receives !== "bypassing"',
    wrong: "true",
    found: /handed over against policy.*"approvedFor":"prompting"/,
  },
};

/** Gives the broken promise, or nothing. */
function soak(fault?): string {
  const copy = throwawayFolder();
  for (const name of ["package.json", "plugin", "policies", "schemas", "scripts"]) {
    cpSync(path.join(checkout, name), path.join(copy, name), { recursive: true });
  }
  symlinkSync(path.join(checkout, "node_modules"), path.join(copy, "node_modules"));
  if (fault) {
    const file = path.join(copy, "plugin/mail", fault.file);
    const parts = readFileSync(file, "utf8").split(fault.right);
    assert.equal(parts.length, 2, `${fault.file} must have this once: ${fault.right}`);
    writeFileSync(file, parts.join(fault.wrong));
  }
  const args = ["--input-type=module", "--eval", SOAK];
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { cwd: copy, encoding: "utf8" });
  assert.equal(status, 0, stderr);
  return stdout;
}

test("the same run breaks no promise without a fault", () => assert.equal(soak(), ""));

for (const [name, fault] of Object.entries(FAULTS)) {
  test(`the soak fails when ${name}`, (t) => {
    const message = soak(fault);
    assert.match(message, fault.found);
    t.diagnostic(/operation \d+/.exec(message)[0]);
  });
}
