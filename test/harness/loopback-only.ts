import assert from "node:assert/strict";
import { networkInterfaces } from "node:os";
import { provide, shell } from "./programs.ts";

const INSIDE = "OPENCLAW_PEERS_TEST_LOOPBACK_ONLY";
const NAMESPACES = ["--map-root-user", "--net", "--mount"];

/**
 * Replaces this process with the same test file in a network namespace that has only loopback, where the `hidden`
 * folders are empty. It returns false in there, or else the reason to skip. Call it before anything is started.
 */
export function enterLoopbackOnly(hidden: string[]): string | false {
  if (process.env[INSIDE]) {
    assert.deepEqual(Object.keys(networkInterfaces()), ["lo"]);
    return false;
  }
  const hide = hidden.map((folder) => `{ [ ! -d ${folder} ] || mount -t tmpfs none ${folder}; }`);
  const setUp = ["PATH=$PATH:/usr/sbin:/sbin ip link set lo up", ...hide].join(" && ");
  const unshare = provide("a network namespace could not be made", () => {
    shell(`unshare ${NAMESPACES.join(" ")} sh -c '${setUp}'`);
    return shell("command -v unshare").trim();
  });
  if (unshare.skip) return unshare.skip;
  const self = [process.execPath, ...process.execArgv, ...process.argv.slice(1)];
  const args = ["unshare", ...NAMESPACES, "sh", "-c", `${setUp} && exec "$@"`, "sh", ...self];
  return process.execve!(unshare.path, args, { ...process.env, [INSIDE]: "1" });
}
