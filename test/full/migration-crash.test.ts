/** The files change only in system calls, so a SIGKILL at each such call covers every point of a migration. */
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { cpSync, existsSync, readdirSync } from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { keptCopyOf } from "../../plugin/store/files.ts";
import { throwawayFolder } from "../harness/throwaway.ts";
import { contentsOf, oldStore } from "../stores/old-store.ts";

const CALLS = ["pwrite64", "ftruncate", "fsync", "fdatasync", "rename", "renameat", "unlink", "unlinkat"];
const program = path.join(import.meta.dirname, "../stores/open-store.ts");
const skip = spawnSync("strace", ["-e", "trace=none", "true"]).status !== 0 && "strace cannot run here";

function openStore(file, wrapper = []) {
  const [command, ...args] = [...wrapper, process.execPath, program, file];
  const { status, signal, stderr } = spawnSync(command, args, { env: { PATH: process.env.PATH }, encoding: "utf8" });
  assert.ok(status === 0 || signal === "SIGKILL", stderr);
  return signal;
}

const killAt = (call, n) => ["strace", "-e", `trace=?${call}`, "-e", `inject=?${call}:signal=KILL:when=${n}`];

test("a SIGKILL at any write of a migration leaves one format whole, and the next start finishes", { skip }, (t) => {
  const before = contentsOf(oldStore());
  const undisturbed = oldStore();
  openStore(undisturbed);
  const after = contentsOf(undisturbed);
  const left = { before: 0, after: 0 };

  for (const call of CALLS) {
    for (let n = 1, file = oldStore(); openStore(file, killAt(call, n)); n++, file = oldStore()) {
      const where = `killed at ${call} number ${n}`;
      const copy = keptCopyOf(file, 1);
      const hasCopy = existsSync(copy);
      if (hasCopy) assert.deepEqual(contentsOf(copy), before, where);

      // A copy of the folder is read, so that the plugin is the first to open what the crash left.
      const twin = throwawayFolder();
      cpSync(path.dirname(file), twin, { recursive: true });
      const found = contentsOf(path.join(twin, "peers.sqlite"));
      const state = found.format === before.format ? "before" : "after";
      assert.deepEqual(found, { before, after }[state], where);
      assert.ok(hasCopy || state === "before", where);
      left[state]++;

      openStore(file);
      assert.deepEqual([contentsOf(file), contentsOf(copy)], [after, before], where);
      assert.deepEqual(readdirSync(path.dirname(file)).sort(), ["format-1.sqlite", "peers.sqlite", "store.marker"]);
    }
  }
  assert.ok(left.before > 0 && left.after > 0, "kills fell on both sides of the commit");
  t.diagnostic(`${left.before} kills came before the commit, and ${left.after} after it`);
});
