import { realpathSync, statfsSync } from "node:fs";

/** Linux's numbers for NFS, SMB, CIFS, SMB2, 9p and FUSE, which includes virtiofs and SSHFS. */
const SHARED_ON_LINUX = [0x6969, 0x517b, 0xff534d42, 0xfe534d42, 0x01021997, 0x65735546];

/** WAL needs shared memory, which a network or a virtual machine's shared folder cannot be trusted to give. */
export function journalModeFor(folder: string, platform = process.platform): "wal" | "delete" {
  return isLocal(folder, platform) ? "wal" : "delete";
}

function isLocal(folder: string, platform: NodeJS.Platform): boolean {
  if (platform === "win32") return !realpathSync.native(folder).startsWith("\\\\");
  const { type } = statfsSync(folder, { bigint: true });
  if (platform === "linux") return !SHARED_ON_LINUX.includes(Number(BigInt.asUintN(32, type)));
  // Other systems have no fixed numbers, so only the system disk's type is known to be local.
  return type === statfsSync("/", { bigint: true }).type;
}
