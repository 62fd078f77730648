/** The rule for files, on the paths of Windows and macOS. None of these files exists. */
import "../../../harness/windows-paths.ts";
import assert from "node:assert/strict";
import { test } from "node:test";

const { filesOf } = await import("../../../../plugin/gateway/guard/paths.ts");
const { objectionTo } = await import("../../../../plugin/policy/file-rule.ts");

const STATE = String.raw`C:\Users\Zoë\.openclaw`;
const [OWN, OTHER] = [`${STATE}\\workspace`, `${STATE}\\workspace-ops`];

const foldersIn = (gateway, own, other) => ({
  own: [own],
  others: [other],
  gateway: [gateway],
  promptsOfOthers: [other],
  promptsOfBypassing: [],
});

function written(path, mounts = []) {
  const directory = { stateDir: STATE, foldersOf: () => [{ workspace: OWN, cwd: OWN, agentDir: STATE, mounts }] };
  return filesOf({ directory }, {}, { toolName: "write", params: { path } });
}

for (const [path, expected] of [
  ["notes\\today.md", /^$/],
  ["c:/users/ZOË/.openclaw/workspace/notes.md", /^$/],
  ["file:///C:/Users/Zo%C3%AB/.openclaw/workspace/notes.md", /^$/],
  ["file:///C:/Users/Zo%C3%AB/.openclaw/openclaw.json", /gateway's config/],
  ["..\\openclaw.json", /gateway's config/],
  [`\\\\?\\${STATE}\\openclaw.json`, /gateway's config/],
  ["../workspace-ops/AGENTS.md", /another agent's workspace/],
  [`${OTHER}\\AGENTS.md::$DATA`, /another agent's workspace/],
  ["D:\\notes.md", /outside its workspace/],
  ["\\\\server\\share\\notes.md", /outside its workspace/],
]) {
  test(`on Windows, an untrusted session's write to ${path} meets ${expected}`, () => {
    const objections = written(path).map((file) => objectionTo(file, foldersIn(STATE, OWN, OTHER), true) ?? "");
    assert.ok(objections.length > 0);
    for (const objection of objections) assert.match(objection, expected);
  });
}

test("on Windows, a sandbox's path leads to the host's folder", () => {
  const [file] = written("/workspace/src/a.ts", [{ inside: "/workspace", host: OWN }]);
  assert.equal(file.path, `${OWN}\\src\\a.ts`);
});

for (const [path, expected] of [
  ["/users/zoe\u0308/.OpenClaw/workspace/notes.md", /^$/],
  ["/Users/Zoe\u0308/.openclaw/OPENCLAW.json", /gateway's config/],
  ["/System/Volumes/Data/Users/Zoë/.openclaw/openclaw.json", /gateway's config/],
  ["/Volumes/Backup/notes.md", /outside its workspace/],
]) {
  test(`on macOS, an untrusted session's write to ${path} meets ${expected}`, () => {
    const state = "/Users/Zoë/.openclaw";
    const folders = foldersIn(state, `${state}/workspace`, `${state}/workspace-ops`);
    assert.match(objectionTo({ access: "writes", path }, folders, true) ?? "", expected);
  });
}
