/** Debian's podman, unpacked into .cache/, with a throwaway store and one image that needs no registry. */
import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import path from "node:path";
import { apt, cached, provide, shell, type Program } from "./programs.ts";
import { throwawayFolder } from "./throwaway.ts";

export const IMAGE = "localhost/peers-sandbox";

/** A file that only the image has. */
export const IMAGE_MARK = "/peers-sandbox-image";

/** The path is that of a `podman` which knows only this process's containers. They are removed when it exits. */
export function podman(): Program {
  return provide("podman cannot run a container here", () => {
    if (process.getuid?.() !== 0) throw new Error("that takes root");
    const program = wrap(cached("podman", unpackEngine), throwawayFolder());
    // Before the store's folder goes.
    process.prependListener("exit", () => spawnSync(program, ["rm", "--all", "--force", "--time", "0"]));
    const policy = path.join(path.dirname(program), "policy.json");
    writeFileSync(policy, JSON.stringify({ default: [{ type: "insecureAcceptAnything" }] }));
    const files = cached("podman-image", unpackImage);
    shell(`tar -c . | '${program}' import --signature-policy '${policy}' --change ENV=PATH=/bin - ${IMAGE}`, files);
    shell(`'${program}' run --rm --init --network none ${IMAGE} true`);
    return program;
  });
}

function unpackEngine(folder: string): void {
  const programs = "podman conmon runc catatonit";
  const missing = apt(orAfterUpdate(`apt-get install --simulate --no-install-recommends ${programs}`));
  unpack([programs, ...(missing.match(/(?<=^Inst )\S+/gm) ?? [])], folder);
}

/** Enough for a shell. The gateway's file tools would need Python as well. */
function unpackImage(folder: string): void {
  unpack(["busybox-static"], folder);
  shell(`mkdir -p bin etc tmp && touch .${IMAGE_MARK} && chmod 755 .`, folder);
  shell("[ -e bin/busybox ] || mv usr/bin/busybox bin", folder);
  shell("for name in $(bin/busybox --list); do [ -e bin/$name ] || ln -s busybox bin/$name; done", folder);
}

function unpack(packages: string[], folder: string): void {
  apt(orAfterUpdate(`apt-get download ${packages.join(" ")}`), folder);
  shell('for deb in *.deb; do dpkg -x "$deb" . && rm "$deb" || exit 1; done', folder);
}

function orAfterUpdate(command: string): string {
  return `${command} || { apt-get update && ${command}; }`;
}

/** Writes a script that runs the unpacked `engine` with all its settings and state in `folder`. */
function wrap(engine: string, folder: string): string {
  const settings = `
[containers]
init_path = "${engine}/usr/bin/catatonit"
default_ulimits = ["nofile=1024:1024", "nproc=4096:4096"]
[network]
network_config_dir = "${folder}/networks"
[engine]
runtime = "runc"
runtimes = { runc = ["${engine}/usr/sbin/runc"] }
conmon_path = ["${engine}/usr/bin/conmon"]
helper_binaries_dir = ["${engine}/usr/libexec/podman", "${engine}/usr/lib/podman"]
cgroup_manager = "cgroupfs"
events_logger = "none"
lock_type = "file"
tmp_dir = "${folder}/tmp"
`;
  const script = `#!/bin/sh
export CONTAINERS_CONF='${folder}/containers.conf'
export LD_LIBRARY_PATH='${engine}'/usr/lib/$(uname -m)-linux-gnu:'${engine}'/lib/$(uname -m)-linux-gnu
exec '${engine}/usr/bin/podman' --root '${folder}/store' --runroot '${folder}/run' --storage-driver vfs "$@"
`;
  const program = path.join(folder, "podman");
  writeFileSync(path.join(folder, "containers.conf"), settings);
  writeFileSync(program, script, { mode: 0o755 });
  return program;
}
