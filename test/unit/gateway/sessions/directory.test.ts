import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, symlinkSync } from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { conversationOf } from "../../../../plugin/gateway/sessions/conversation.ts";
import { channelOf } from "../../../../plugin/gateway/sessions/keys.ts";
import { projectOf } from "../../../../plugin/gateway/sessions/project.ts";
import { activeBranch } from "../../../../plugin/gateway/sessions/transcript-events.ts";
import { throwawayFolder } from "../../../harness/throwaway.ts";

test("a repository, its worktrees and links to it are one project, and a folder that only claims so is not", () => {
  const home = throwawayFolder();
  const [repo, tree, link, copy, gone] = ["repo", "tree", "link", "copy", "gone"].map((name) => path.join(home, name));
  const git = (...args) => execFileSync("git", args, { env: { PATH: process.env.PATH, HOME: home }, stdio: "ignore" });
  git("init", repo);
  git(
    "-C",
    repo,
    "-c",
    "user.name=test",
    "-c",
    "user.email=test@example.com",
    "commit",
    "--allow-empty",
    "-m",
    "Start",
  );
  git("-C", repo, "worktree", "add", tree);
  symlinkSync(tree, link);
  mkdirSync(copy);
  copyFileSync(path.join(tree, ".git"), path.join(copy, ".git"));
  assert.deepEqual([repo, tree, link, copy, gone].map(projectOf), [repo, repo, repo, copy, gone]);
});

test("the active branch leaves out what a rewind or a reset left behind", () => {
  const said = (id, parentId, more = {}) => ({ type: "message", id, parentId, ...more });
  const ids = (...events) => activeBranch(events).flatMap((event) => (event.type === "message" ? event.id : []));
  const start = [said("a", null), said("b", "a")];
  assert.deepEqual(ids(...start, said("c", "a")), ["a", "c"]);
  assert.deepEqual(ids(...start, { type: "leaf", id: "l", parentId: "b", targetId: "a" }), ["a"]);
  assert.deepEqual(ids(...start, said("c", "b", { appendMode: "side" })), ["a", "b"]);
  assert.deepEqual(ids(...start, { type: "reset", id: "r", parentId: "b" }, said("c", "r")), ["c"]);
});

test("a conversation's usage is that of its last counted call since the reset", () => {
  const call = (id, input) => ({ type: "message", id, message: { role: "assistant", usage: { input, cacheRead: 5 } } });
  const usage = { input: 20, output: 0, cacheRead: 5, cacheWrite: 0, total: 25 };
  const reset = { type: "reset", id: "r", timestamp: "1970-01-01T00:00:01Z" };
  assert.deepEqual(conversationOf([call("a", 10), call("b", 20), call("c", 0)]), { usage });
  assert.deepEqual(conversationOf([call("a", 10), reset]), { resetAt: 1000 });
});

test("the key of a chat names its channel, and no other key does", () => {
  const chats = ["slack:channel:c1:thread:7", "slack:work:direct:u1", "slack:dm:u1"];
  for (const rest of chats) assert.equal(channelOf(`agent:ops:${rest}`), "slack");
  for (const rest of ["main", "direct:u1", "cron:group:1", "hook:x:dm:1"])
    assert.equal(channelOf(`agent:ops:${rest}`), undefined);
});
