import { spawnSync } from "node:child_process";
import { existsSync, rmSync } from "node:fs";
import path from "node:path";

/** The path of a Node that the gateway runs on: this one, or else conda-forge's, kept in .cache/. */
export function findNode(root) {
  const [major, minor] = process.versions.node.split(".").map(Number);
  if ((major === 24 && minor >= 16) || (major === 26 && minor >= 1) || major > 26) return process.execPath;
  const cache = path.join(root, ".cache");
  const node = path.join(cache, "node/bin/node");
  if (!existsSync(node)) install(cache);
  return node;
}

function install(cache) {
  const advice = `Install Node 24.16 or a later 24.x (this is ${process.version}), or micromamba to have it fetched.`;
  if (spawnSync("micromamba", ["--version"]).error) throw new Error(advice);
  console.error("Getting Node 24 from conda-forge, into .cache/ …");
  const prefix = path.join(cache, "node");
  const mamba = path.join(cache, "mamba");
  const create = ["create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"];
  const { status } = spawnSync("micromamba", [...create, "nodejs>=24.16,<25"], {
    // micromamba keeps lists and locks under HOME.
    env: { ...process.env, HOME: mamba, XDG_CACHE_HOME: mamba, MAMBA_ROOT_PREFIX: mamba },
    stdio: ["ignore", "ignore", "inherit"],
  });
  if (status === 0) return;
  rmSync(prefix, { recursive: true, force: true });
  throw new Error("micromamba could not fetch Node. Install Node 24.16 or a later 24.x.");
}
