import assert from "node:assert/strict";
import { renameSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { MAX_FOLDERS } from "../../../plugin/policy/live-layers.ts";
import { fileSources, inlineSources, systemFolder } from "../../../plugin/policy/sources.ts";
import { PolicyStack } from "../../../plugin/policy/stack.ts";
import { folder, memory, session, verdict, write } from "./setup.ts";

const host = () => ({ agentToAgent: true });
const says = (inbound) => `crossSessionInbound: ${inbound}\n`;

/** A stack over one folder that serves as config folder and project, with the system folder inside it. */
function onDisk(files, gateway, override) {
  const root = folder(files);
  const env = { HOME: root, OPENCLAW_PEERS_MANAGED_DIR: override && join(root, override) };
  const sources = fileSources({ gateway, configDir: root, env, platform: "linux", systemDir: join(root, "etc") });
  const policy = new PolicyStack({ sources, memory: memory(), host });
  const to = session("to", { root });
  return { policy, to, at: (name) => join(root, name), result: () => verdict(policy, session("from"), to) };
}

/** Moves the clock on, so that files count as settled and only their signatures can show a change. */
function later(t) {
  t.mock.timers.enable({ apis: ["Date"], now: Date.now() + 60_000 });
}

test("each platform has its system folder", () => {
  assert.equal(systemFolder("linux", {}), "/etc/openclaw/peers");
  assert.equal(systemFolder("darwin", {}), "/Library/Application Support/OpenClaw/peers");
  assert.equal(systemFolder("win32", { ProgramFiles: "D:\\Apps" }), "D:\\Apps\\OpenClaw\\peers");
});

test("managed.d follows managed in name order, and other files are left out", () => {
  const { policy, result, at } = onDisk({
    "etc/managed.yaml": says("accept"),
    "etc/managed.d/20.json": '{"crossSessionInbound": "hold"}',
    "etc/managed.d/10.yml": says("refuse"),
    "etc/managed.d/.30.yaml": "swap file",
    "etc/managed.d/40.yaml.bak": "backup",
  });
  assert.equal(result(), "hold setting managed");
  assert.deepEqual(
    policy.layers()[0].warnings.map((each) => each.file),
    [at("etc/managed.d/40.yaml.bak")],
  );
});

test("the override folder counts only while the system folder holds no policy", () => {
  const { policy, result, at } = onDisk({ "mine/managed.yaml": says("accept") }, undefined, "mine");
  assert.deepEqual([result(), policy.layers()[0].ignoredOverride], ["accept setting managed", undefined]);
  write(at("etc/managed.d/a.yaml"), "broken: [");
  policy.refresh();
  assert.deepEqual([result(), policy.layers()[0].ignoredOverride], ["refuse policy-invalid managed", at("mine")]);
});

test("the recommended preset is in force only while neither the config nor an admin gives a policy", () => {
  const isRecommended = ({ policy }) => policy.rules().some(({ id }) => id === "requests-go-up");
  const unset = onDisk({});
  assert.deepEqual([unset, onDisk({}, {}), onDisk({ "p.yaml": "" }, "p.yaml")].map(isRecommended), [
    true,
    false,
    false,
  ]);
  write(unset.at("etc/managed.yaml"), says("hold"));
  unset.policy.refresh();
  assert.equal(isRecommended(unset), false);
});

test("the gateway's policy is a document, a path or a preset", () => {
  const files = { "p.yaml": says("hold") };
  for (const given of ["p.yaml", "~/p.yaml", { extends: "./p.yaml" }])
    assert.equal(onDisk(files, given).result(), "hold setting gateway");
  assert.equal(onDisk({}, "preset:off").result(), "refuse setting gateway");
  for (const given of ["missing.yaml", "", 7, []])
    assert.equal(onDisk({}, given).result(), "hold policy-invalid gateway");
});

test("refresh sees writes in place, renames, and files that appear or vanish", (t) => {
  later(t);
  const { policy, result, at, to } = onDisk({ "p.yaml": "extends: base.yaml", "base.yaml": "" }, "p.yaml");
  const after = (edit) => (edit(), [policy.refresh([to]), policy.refresh(), result()].join());
  assert.equal(
    after(() => {}),
    "false,false,accept class",
  );
  assert.equal(
    after(() => write(at("base.yaml"), says("refuse"))),
    "true,false,refuse setting gateway",
  );
  assert.equal(
    after(() => (write(at("new"), says("accept")), renameSync(at("new"), at("base.yaml")))),
    "true,false,accept setting gateway",
  );
  assert.equal(
    after(() => write(at("base.yaml"), `# same\n${says("accept")}`)),
    "false,false,accept setting gateway",
  );
  assert.equal(
    after(() => write(at(".openclaw/peers.local.yaml"), says("hold"))),
    "true,false,hold setting local",
  );
  assert.equal(
    after(() => rmSync(at(".openclaw"), { recursive: true })),
    "true,false,accept setting gateway",
  );
  assert.equal(
    after(() => rmSync(at("base.yaml"))),
    "true,false,hold policy-invalid gateway",
  );
  assert.equal(
    after(() => write(at("etc/managed.d/a.yaml"), says("refuse"))),
    "true,false,refuse setting managed",
  );
});

test("a file that is being saved is not taken for an empty policy", (t) => {
  for (const startSaving of [
    (file) => (write(file, ""), file),
    (file) => (renameSync(file, `${file}~`), dirname(file)),
  ]) {
    const { policy, result, at } = onDisk({ "etc/managed.yaml": says("hold") });
    const changed = startSaving(at("etc/managed.yaml"));
    t.mock.timers.enable({ apis: ["Date"], now: statSync(changed).ctime });
    assert.deepEqual([policy.refresh(), result()], [false, "hold setting managed"]);
    t.mock.timers.tick(1000);
    assert.deepEqual([policy.refresh(), result()], [true, "accept class"]);
    t.mock.timers.reset();
  }
});

test("only so many folders are watched, and a forgotten one keeps its last valid version", () => {
  const asked = new Set();
  let project = { crossSessionInbound: "refuse" };
  const sources = inlineSources({ folder: (root) => (asked.add(root), root === "/0" ? { project } : undefined) });
  const policy = new PolicyStack({ sources, memory: memory(), host });
  for (let index = 0; index <= MAX_FOLDERS; index++) policy.layers(session("s", { root: `/${index}` }));
  asked.clear();
  policy.refresh();
  assert.equal(asked.size, MAX_FOLDERS);
  project = { typo: 1 };
  assert.equal(verdict(policy, session("a"), session("b", { root: "/0" })), "refuse setting project");
});
