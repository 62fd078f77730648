import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { checkout } from "../../harness/packed-plugin.ts";
import { throwawayFolder } from "../../harness/throwaway.ts";
import { openInbox } from "../../unit/socket/setup.ts";
import { FULL } from "../../unit/tools/setup.ts";

/** Runs the built command in a home of its own. */
function post(args, { input = "", home = throwawayFolder(), ...env } = {}): Promise<{ code: number; output: string }> {
  const command = [join(checkout, "dist/cli/openclaw-peers.js"), "post", ...args];
  return new Promise((resolve) => {
    const child = execFile(process.execPath, command, { env: { HOME: home, TMPDIR: home, ...env } }, (_, out, err) =>
      resolve({ code: child.exitCode!, output: out + err }),
    );
    child.stdin!.on("error", () => undefined).end(input);
  });
}

test("the exit code tells each outcome", async (t) => {
  const { add, socket } = await openInbox(t);
  add("calm");
  add("full", FULL);
  const at = ["--socket", socket];
  const cases = [
    [[...at, "--to", "calm", "hello"], {}, 0, /^queued \(class\)/],
    [[...at, "--to", "nobody", "hello"], {}, 1, /^refused \(unreachable\)/],
    [[...at, "hello"], { OPENCLAW_PEERS_TOKEN: "wrong" }, 1, /token is wrong/],
    [[...at, "--to", "calm"], { input: "x".repeat(3_000_000) }, 1, /a line may have/],
    [[...at, "--to", "calm"], { input: "x".repeat(17_000_000) }, 1, /the input is over/],
    [[...at, "hello"], {}, 2, /--to/],
    [[...at, "--to", "full", "hello"], {}, 3, /^held \(class\)/],
    [["--to", "calm", "hello"], {}, 4, /no gateway listens there/],
  ] as const;
  for (const [args, options, code, output] of cases) {
    const result = await post(args, options);
    assert.match(result.output, output);
    assert.equal(result.code, code);
  }
});

test("text that is not UTF-8 is refused, and nothing is posted", async (t) => {
  const { add, socket, mail } = await openInbox(t);
  add("calm");
  const args = ["--socket", socket, "--to", "calm", "--json"];
  const inputs = [
    Buffer.from("café au lait", "latin1"),
    Buffer.from("\uFEFFtests done", "utf16le"),
    Buffer.from("tests done", "utf16le"),
    Buffer.from("tests done", "utf16le").swap16(),
    Buffer.from("cut short 語").subarray(0, -1),
  ];
  const refusals = [...inputs.map((input) => post(args, { input })), post([...args, "caf\uFFFD"])];
  for (const { code, output } of await Promise.all(refusals)) {
    assert.match(output, /^error: .*UTF-8/);
    assert.equal(code, 1);
  }
  assert.deepEqual(mail.ledger.entries({ limit: 9 }), []);

  const input = `café \uFFFD ${"語".repeat(50_000)}`;
  assert.ok(mail.messages.text(JSON.parse((await post(args, { input })).output).id) === input);
});

test("a session's variables lead to it, and its token goes to no other socket", async (t) => {
  const [own, other] = [await openInbox(t), await openInbox(t)];
  other.add("calm");
  const env = { OPENCLAW_PEERS_SOCKET: own.socket, OPENCLAW_PEERS_TOKEN: own.tokens.issue(own.add("me", FULL)) };
  const { id, reason } = JSON.parse((await post(["--json"], { ...env, input: "\uFEFFtests\ndone\r\n" })).output);
  assert.deepEqual([reason, own.mail.messages.text(id)], ["own-child", "tests\ndone"]);
  assert.match((await post(["--socket", other.socket, "--to", "calm", "hi"], env)).output, /^queued \(class\)/);
});

test("with no variables it finds the socket in its usual place, which a session without a socket does not try", async (t) => {
  const home = throwawayFolder();
  const { add } = await openInbox(t, { places: [join(home, ".openclaw/peers/inbox.sock")] });
  add("calm");
  assert.equal((await post(["--to", "calm", "hello"], { home })).code, 0);

  const withoutSocket = { home, OPENCLAW_PEERS_SOCKET: "", OPENCLAW_PEERS_TOKEN: "" };
  for (const args of [["hello"], ["--to", "calm", "to the wrong gateway"]]) {
    const { code, output } = await post(args, withoutSocket);
    assert.match(output, /this session's gateway has no socket/);
    assert.equal(code, 4);
  }
});
