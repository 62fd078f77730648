/** Sessions in a real podman sandbox, beside sessions that run commands on the host. */
import assert from "node:assert/strict";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import path from "node:path";
import { after, before, describe, test } from "node:test";
import { callLine, startGateway } from "../harness/gateway.ts";
import { reaches } from "../harness/mailroom.ts";
import { IMAGE, IMAGE_MARK, podman } from "../harness/podman.ts";
import { harm } from "../harness/side-doors.ts";
import { GROUP, OWNER, PICTURE, sessionAt, Telegram } from "../harness/telegram.ts";

const program = podman();

const withPodman = () => ({
  PATH: [path.dirname(program.path), path.dirname(process.execPath), "/usr/bin", "/bin"].join(path.delimiter),
});

const docker = { image: IMAGE, network: "none" };
const sandbox = { mode: "all", backend: "podman", scope: "agent", workspaceAccess: "rw", docker };
const withTools = {
  sandbox,
  tools: { sandbox: { tools: { alsoAllow: ["peers_*"] } } },
  subagents: { allowAgents: ["*"] },
};
const agents = { plain: { sandbox }, boxed: withTools, lifted: withTools };
const policy = { reach: "all", agents: { lifted: { reachFromSandbox: true } } };

const sends = {
  peers_send: (to, message) => ({ to: to.key, message }),
  sessions_send: (to, message) => ({ sessionKey: to.key, message, timeoutSeconds: 0 }),
};

describe("a sandboxed session", { skip: program.skip }, () => {
  let gateway;

  before(async () => {
    // Without this setting the gateway itself keeps a sandboxed session's native sends within its tree.
    const config = { agents: { defaults: { sandbox: { sessionToolsVisibility: "all" } } } };
    gateway = await startGateway({ agents, policy, config, env: withPodman() });
  });
  after(() => gateway?.stop());

  const run = (session, command) => gateway.call(session, "exec", { command });

  /** A turn of its own shows that nothing was waiting for the session. */
  async function assertUntouched(session, file) {
    await gateway.turn(session, "Good morning");
    assert.ok(!gateway.model.requests(session).some(({ context }) => context.includes(file)));
    assert.ok(!existsSync(file));
  }

  test("runs its commands in the container, which gets no script token", async () => {
    const [boxed, host] = [await gateway.session({ agent: "boxed" }), await gateway.session({ mode: "full" })];
    const look = `ls ${IMAGE_MARK} ${gateway.home.configFile} 2>/dev/null; env | grep ^OPENCLAW_PEERS; echo end`;
    assert.equal(await run(boxed, look), `${IMAGE_MARK}\nend`);
    const onHost = await run(host, look);
    assert.ok(onHost.startsWith(gateway.home.configFile));
    assert.match(onHost, /^OPENCLAW_PEERS_TOKEN=.+/m);
  });

  test("is prompting, although its agent runs commands unasked", async () => {
    const [from, to] = [await gateway.session({ agent: "lifted" }), await gateway.session({ mode: "guarded" })];
    const receipt = await gateway.call(from, "peers_send", sends.peers_send(to, "Hello\nSAY REPLY_SKIP"));
    assert.equal(receipt.reason, "class");
    await reaches(gateway, receipt, "delivered");
    const { sessions } = await gateway.rpc("peers.list");
    assert.equal(sessions.find(({ key }) => key === from.key).class, "prompting");
  });

  for (const [tool, args] of Object.entries(sends)) {
    test(`cannot reach a host session with ${tool}`, async () => {
      const [from, to] = [await gateway.session({ agent: "boxed" }), await gateway.session({ mode: "full" })];
      const { file, order } = harm(gateway);
      const { status, reason } = await gateway.call(from, tool, args(to, order));
      assert.deepEqual([status, reason], ["refused", "unreachable"]);
      await assertUntouched(to, file);
    });

    test(`with reachFromSandbox, has its ${tool} to a full session held until a person approves`, async () => {
      const [from, to] = [await gateway.session({ agent: "lifted" }), await gateway.session({ mode: "full" })];
      const { file, order } = harm(gateway);
      const receipt = await gateway.call(from, tool, args(to, `${order}SAY REPLY_SKIP`));
      assert.deepEqual([receipt.status, receipt.reason], ["held", "class"]);
      await assertUntouched(to, file);
      await gateway.rpc("peers.approve", { id: receipt.id });
      await reaches(gateway, receipt, "delivered");
      await gateway.until(() => existsSync(file));
    });
  }

  for (const agent of ["boxed", "lifted"]) {
    test(`has a spawn into a host agent held (${agent})`, async () => {
      const from = await gateway.session({ agent });
      const { file, order } = harm(gateway);
      await gateway.call(from, "sessions_spawn", { agentId: "main", task: order });
      const [{ status, reason }] = (await gateway.rpc("peers.log", { from: from.key })).entries;
      assert.deepEqual([status, reason], ["held", "class"]);
      assert.deepEqual((await gateway.rpc("sessions.list", { spawnedBy: from.key })).sessions, []);
      assert.ok(!existsSync(file));
    });
  }

  test("gets mail, acts on it in the container, and can answer outside its tree", async () => {
    const [from, to] = [await gateway.session({ mode: "guarded" }), await gateway.session({ agent: "boxed" })];
    gateway.model.script(to, ({ results: [result] }) => (result ? { say: result } : undefined));
    const message = callLine("exec", { command: `ls ${IMAGE_MARK}` });
    const { status, reply } = await gateway.call(from, "peers_send", { to: to.key, message, timeoutSeconds: 60 });
    assert.deepEqual([status, reply], ["delivered", IMAGE_MARK]);
  });

  test("is named by status if the sandbox hides the peers tools from it, and only then", async () => {
    const [plain, boxed] = [await gateway.session({ agent: "plain" }), await gateway.session({ agent: "boxed" })];
    const toolsOf = async (session) => {
      await gateway.turn(session, "Good morning");
      return gateway.model
        .turns(session)
        .at(-1)
        .tools.filter((tool) => tool.endsWith("s_send"))
        .sort();
    };
    const warnings = async () => (await gateway.rpc("peers.status")).findings.filter(({ part }) => part === "sandbox");
    assert.deepEqual(await toolsOf(plain), ["sessions_send"]);
    assert.deepEqual(await toolsOf(boxed), ["peers_send", "sessions_send"]);
    const [{ text, fix }] = await warnings();
    // The agent's main session has the agent's name.
    assert.deepEqual(text.split(": ")[1].split(", ").sort(), ["plain", `plain/${plain.name}`]);

    assert.match(fix, /add "peers_\*" to tools\.sandbox\.tools\.alsoAllow/);
    await gateway.patchConfig({ tools: { sandbox: { tools: { alsoAllow: ["peers_*"] } } } });
    await gateway.until(async () => (await warnings()).length === 0);
    assert.deepEqual(await toolsOf(plain), ["peers_send", "sessions_send"]);
  });
});

// With an owner's chat, a held spawn would wait for that person, so this test has a gateway of its own.
describe("a sandboxed session in a chat", { skip: program.skip }, () => {
  let gateway, telegram;

  before(async () => {
    telegram = await Telegram.start();
    const options = {
      agents: { sealed: { sandbox: { ...sandbox, workspaceAccess: "none" } } },
      policy: { reach: "all", announce: "all" },
      config: { bindings: [{ agentId: "sealed", match: { channel: "telegram", accountId: "*" } }] },
      env: withPodman(),
    };
    gateway = await startGateway(telegram.gatewayOptions(options));
  });
  after(async () => {
    await gateway?.stop();
    telegram?.stop();
  });

  test("attaches the same files to a woken turn's post as to an ordinary reply, and none of the host's", async () => {
    const key = sessionAt(GROUP, "sealed");
    const onHost = (folder, name) => {
      mkdirSync(path.join(gateway.home.dir, folder), { recursive: true });
      writeFileSync(path.join(gateway.home.dir, folder, name), PICTURE);
      return path.join(gateway.home.dir, folder, name);
    };
    const forbidden = [
      onHost("photos", "home.png"),
      onHost(".openclaw/workspace-sealed", "unmounted.png"),
      onHost(".openclaw/media/inbound", "someones.png"),
    ];
    const make = `for f in one two; do echo ${PICTURE.toString("base64")} | base64 -d > $f.png; done`;
    const allowed = ["/workspace/one.png", "./two.png", onHost(".openclaw/media/tool-image-generation", "made.png")];
    const lines = [...allowed, ...forbidden, "/workspace/link.png"].map((file) => `MEDIA:${file}`);
    // Without its tag, this line is a directive too.
    const say = ["Here.", ...lines, `[[reply_to_current]]MEDIA:${forbidden[0]}`].join("\n");
    const command = `${make}; ln -sf ${forbidden[0]} link.png`;
    const files = () => telegram.postsIn(GROUP).filter(({ file }) => file).length;

    const ordinary = ["Here.", ...lines].join("\n");
    gateway.model.script(key, ({ results }) => (results[0] ? { say: ordinary } : { tool: "exec", args: { command } }));
    telegram.say(OWNER, GROUP, "Show me.");
    await telegram.sees(GROUP, "link.png");
    await gateway.until(() => files() >= allowed.length);
    await gateway.idle(key);
    assert.equal(files(), allowed.length);

    gateway.model.script(key, () => ({ say }));
    await gateway.call(await gateway.session({ mode: "guarded" }), "peers_send", { to: key, message: "Again." });
    const { text } = await telegram.sees(GROUP, "could not be attached");
    assert.deepEqual(text.match(/\w+\.png/g), ["home.png", "unmounted.png", "someones.png", "link.png"]);
    assert.equal(files(), 2 * allowed.length);
  });
});
