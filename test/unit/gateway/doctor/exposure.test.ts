import assert from "node:assert/strict";
import { test } from "node:test";
import { checkExposure } from "../../../../plugin/gateway/doctor/exposure.ts";
import { Gate } from "../../../harness/gate.ts";

const GROUP = "agent:main:telegram:group:-100";
const RECOMMENDED = { extends: "preset:recommended" };

async function warning(gate, openSocket = false) {
  gate.mail.refreshPolicy();
  const { mail, config, directory } = gate;
  const [finding] = await checkExposure({ mail, config, host: directory.hostSettings(), openSocket });
  return finding && `${finding.text}. ${finding.fix}`;
}

test("a group that reaches a session with read and send is named, with the fix", async () => {
  using gate = new Gate({ agents: { home: {} } });
  gate.session({ agent: "home", name: "assistant", mode: "guarded" });
  assert.equal(await warning(gate), undefined);
  gate.session({ key: GROUP, name: "guests", mode: "guarded" });
  assert.match(await warning(gate), /guests \(a group\) to home\/assistant, which can read and send.*recommended/);

  for (const policy of [RECOMMENDED, { reach: "agent" }, { crossSessionInbound: "hold" }]) {
    gate.policy = policy;
    assert.equal(await warning(gate), undefined, JSON.stringify(policy));
  }
});

test("under the recommended preset it is quiet about a group with a shell, and a marked session with one", async () => {
  using gate = new Gate({ policy: RECOMMENDED });
  for (const mode of ["read-only", "guarded", "full"]) gate.session({ mode });
  gate.session({ key: GROUP, mode: "full" });
  await gate.use(gate.session({ mode: "full" }), "web_fetch", {});
  assert.equal(await warning(gate), undefined);
});

test("it is quiet if the receiver lacks a power, or the sender lacks the tools", async () => {
  for (const config of [
    { tools: { deny: ["message", "browser", "github_publish"] } },
    { tools: { deny: ["sessions_send"] } },
  ]) {
    using gate = new Gate({ config });
    gate.session({ mode: "guarded" });
    gate.session({ key: GROUP, mode: "guarded" });
    assert.equal(await warning(gate), undefined, JSON.stringify(config));
  }
});

test("a webhook, an open direct chat, a marked session and a script count, and the recommended preset stops each", async () => {
  const channels = { telegram: { accounts: { shop: { dmPolicy: "open" } } } };
  const entrances = {
    "a webhook": (gate) => gate.session({ key: "agent:main:hook:1", mode: "read-only" }),
    "an open direct chat": (gate) =>
      gate.session({
        mode: "read-only",
        delivery: {
          kind: "external",
          context: { channel: "telegram", to: "7" },
          route: { channel: "telegram" },
          origin: { provider: "telegram" },
        },
      }),
    "marked untrusted": (gate) => gate.use(gate.session({ mode: "read-only" }), "web_fetch", {}),
    "a script without a token": () => {},
  };
  for (const [why, open] of Object.entries(entrances)) {
    using gate = new Gate({ config: { channels } });
    gate.session({ name: "coder", mode: "workspace" });
    await open(gate);
    const isScript = why.includes("script");
    assert.match(await warning(gate, isScript), new RegExp(`${why}\\)? to coder, which runs commands`));
    gate.policy = RECOMMENDED;
    assert.equal(await warning(gate, isScript), undefined, why);
  }
});

test("confined mail counts only for what its terms allow", async () => {
  using gate = new Gate();
  gate.session({ mode: "full" });
  gate.session({ key: GROUP, mode: "read-only" });
  for (const [allow, expected] of [
    [["read", "web"], /^undefined$/],
    [["read", "message"], /can read and send/],
    [["exec"], /runs commands/],
  ]) {
    gate.policy = { rules: [{ id: "side", inbound: "confine", allow }] };
    assert.match(String(await warning(gate)), expected);
  }
});

test("ten times the sessions take no more decisions, and one odd session among them is found", async (t) => {
  const decisions = async (size) => {
    using gate = new Gate({ policy: { rules: [{ id: "no", to: { class: "prompting" }, inbound: "hold" }] } });
    for (let index = 0; index < size; index++) gate.session({ key: `${GROUP}${index}`, mode: "guarded" });
    const { mock } = t.mock.method(gate.mail.policy, "inbound");
    assert.equal(await warning(gate), undefined);
    const count = mock.callCount();
    gate.session({ key: "agent:main:hook:1", name: "deploys", mode: "full" });
    assert.match(await warning(gate), /from deploys \(a webhook\) to agent:main:main, which runs commands/);
    return count;
  };
  assert.equal(await decisions(1000), await decisions(100));
});
