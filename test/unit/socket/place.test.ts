import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { chmodSync, existsSync, mkdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { postTo } from "../../../plugin/socket/client.ts";
import { writeLauncher } from "../../../plugin/socket/launcher.ts";
import { checkFolder, checkSocket } from "../../../plugin/socket/place.ts";
import { wantedSocket } from "../../../plugin/socket/setting.ts";
import { throwawayFolder } from "../../harness/throwaway.ts";
import { openInbox } from "./setup.ts";

const freshPath = () => join(throwawayFolder(), "s");

function folderWithMode(mode) {
  const folder = throwawayFolder();
  chmodSync(folder, mode);
  return folder;
}

function linkTo(target) {
  const link = freshPath();
  symlinkSync(target, link);
  return link;
}

const UNSAFE = [
  [/other users can write/, () => join(folderWithMode(0o770), "s")],
  [/other users can write/, () => join(folderWithMode(0o1777), "s")],
  [/another user can change/, () => join(folderWithMode(0o777), "private", "s")],
  [/s is a symbolic link/, () => join(linkTo(throwawayFolder()), "s")],
  [/it is a symbolic link/, () => linkTo(freshPath())],
  [/104 bytes long/, () => `${throwawayFolder()}/`.padEnd(104, "x")],
] as const;

test("an unsafe place is passed over, with the reason", async (t) => {
  for (const [reason, place] of UNSAFE) {
    const [unsafe, fallback] = [place(), freshPath()];
    const { socket, problems } = await openInbox(t, { places: [unsafe, fallback] });
    assert.equal(socket, fallback);
    assert.match(problems.join(), reason);
    assert.equal(existsSync(unsafe), false);
  }
});

test("the socket and its new folder are private, and the socket goes at the stop", async (t) => {
  const folder = freshPath();
  const { socket, stop } = await openInbox(t, { places: [`${folder}/`.padEnd(103, "x")] });
  assert.deepEqual([statSync(folder).mode & 0o777, statSync(socket).mode & 0o777], [0o700, 0o600]);
  stop();
  assert.equal(existsSync(socket), false);
});

test("what another user owns is not used", async (t) => {
  const { socket } = await openInbox(t);
  const someoneElse = process.getuid!() + 1;
  assert.throws(() => checkSocket(socket, someoneElse), /another user owns it/);
  assert.throws(() => checkFolder(join(socket, ".."), someoneElse), /another user owns/);
});

test("a socket left by a crash is replaced; a live one and any other file are not", async (t) => {
  const place = freshPath();
  const crash = 'net.createServer().listen(process.argv[1], () => process.kill(process.pid, "SIGKILL"))';
  spawnSync(process.execPath, ["-e", crash, place]);
  assert.ok(statSync(place).isSocket());
  const first = await openInbox(t, { places: [place] });
  assert.deepEqual([first.socket, first.problems], [place, []]);

  const file = freshPath();
  writeFileSync(file, "keep me");
  const second = await openInbox(t, { places: [place, file] });
  assert.equal(second.socket, undefined);
  assert.match(second.problems.join(), /another process is listening there.*it is not a socket/);
  assert.equal(readFileSync(file, "utf8"), "keep me");
  assert.equal((await first.exchange("x"))[0].code, "bad-json");
});

test("the client sends nothing to a place that could be another user's", async (t) => {
  const { socket, mail } = await openInbox(t);
  const post = { to: "anyone", text: "secret" };
  await assert.rejects(postTo(linkTo(socket), post), /symbolic link/);
  chmodSync(join(socket, ".."), 0o777);
  await assert.rejects(postTo(socket, post), /other users can write/);
  assert.deepEqual(mail.ledger.entries({ limit: 1 }), []);
});

test("the setting is false, or an absolute path", () => {
  const wanted = [undefined, true, false, " /run/a/../s ", "~/s"].map((setting) => wantedSocket(setting, "/peers"));
  assert.deepEqual(wanted, ["/peers/inbox.sock", "/peers/inbox.sock", undefined, "/run/s", join(homedir(), "s")]);
  for (const bad of ["", "here.sock", "false", 0, {}])
    assert.throws(() => wantedSocket(bad, "/peers"), /neither false/);
});

test("the launcher passes on odd paths and arguments as they are", () => {
  const folder = join(throwawayFolder(), "it's $HOME");
  mkdirSync(folder);
  writeFileSync(join(folder, "cli.js"), "console.log(process.argv.slice(2).join('|'))");
  const launcher = writeLauncher(join(folder, "bin"), [process.execPath, join(folder, "cli.js")]);
  assert.equal(execFileSync(launcher, ["two words", "*"], { encoding: "utf8", env: {} }), "two words|*\n");
});
