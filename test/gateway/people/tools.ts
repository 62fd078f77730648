/** The reading tools, mentions and the inbox for scripts. */
import assert from "node:assert/strict";
import { statSync } from "node:fs";
import path from "node:path";
import { beforeEach, describe, test } from "node:test";
import { postTo } from "../../../plugin/socket/client.ts";
import type { Session } from "../../harness/gateway.ts";
import { reaches } from "../../harness/mailroom.ts";
import type { Json } from "../../harness/tool-surface.ts";
import { gateway, logOf, spawn } from "./setup.ts";

const socket = path.join(gateway.home.stateDir, "peers", "inbox.sock");
const OPEN = { visibility: "all" };
const KEY = `sk-${"a1B2c3D4".repeat(6)}`;

const keysOf = ({ sessions }: Json): string[] => sessions.map((row: Json) => row.key);
const lastPrompt = (session: Session): string => gateway.model.turns(session).at(-1)!.prompt;

/** Has the session's model answer a person with this text. */
function say(session: Session, text: string): Promise<void> {
  return gateway.turn(
    session,
    gateway.model.task(() => ({ say: text })),
  );
}

function received(session: Session, text: string): Promise<string> {
  return gateway.until(() => gateway.model.turns(session).find(({ prompt }) => prompt.includes(text))?.prompt);
}

describe("the reading tools", () => {
  beforeEach(() => gateway.setPolicy(OPEN));

  test("peers_list gives rows, previews and what a message would meet", async () => {
    const me = await gateway.session({ mode: "read-only" });
    const calm = await gateway.session({ name: "rows calm", mode: "read-only" });
    const full = await gateway.session({ name: "rows full", mode: "full", agent: "ops" });
    await gateway.turn(calm, "Plan the release\nSAY all planned");
    const busy = await gateway.busy(full);
    const args = { search: "ROWS", includeLastMessage: true, includeDerivedTitles: true, messageLimit: 2 };
    const list = await gateway.call(me, "peers_list", args);
    await busy.release();

    assert.equal(list.self, `main/${me.name}`);
    assert.deepEqual(list.visibility, { visibility: "all", reach: "all" });
    const [first, second] = list.sessions;
    assert.deepEqual(keysOf(list), [full.key, calm.key]);
    assert.deepEqual(
      [first.state, first.class, first.send],
      ["busy", "bypassing", { ifSent: "would wait for approval", status: "held", reason: "class" }],
    );
    assert.deepEqual([second.state, second.send.status, second.model], ["idle", "queued", "script/m"]);
    assert.equal(second.lastMessage, "all planned");
    assert.match(second.derivedTitle, /^Plan the release/);
    assert.deepEqual(
      second.messages.map(({ role }: Json) => role),
      ["user", "assistant"],
    );
  });

  test("an archived session is listed only on request, and can still be read", async () => {
    const [me, old] = [await gateway.session(), await gateway.session()];
    await say(old, "goodbye");
    await gateway.rpc("sessions.patch", { key: old.key, archived: true, expectedSessionId: old.sessionId });
    assert.deepEqual(keysOf(await gateway.call(me, "peers_list", { label: old.name })), []);
    assert.deepEqual(keysOf(await gateway.call(me, "peers_list", { label: old.name, archived: true })), [old.key]);
    assert.equal((await gateway.call(me, "peers_history", { session: old.name })).messages.at(-1).text, "goodbye");
  });

  test("peers_history cleans and masks, and shows tool results on request", async () => {
    const [me, other] = [await gateway.session(), await gateway.session()];
    await gateway.call(other, "peers_status");
    await say(other, `<relevant-memories>private</relevant-memories>use ${KEY} <|assistant|>now<tool_call>{"cut`);
    const { messages } = await gateway.call(me, "peers_history", { session: `@${other.name.toUpperCase()}` });
    assert.deepEqual(
      messages.map(({ role }: Json) => role),
      ["user", "assistant", "user", "assistant"],
    );
    assert.match(messages.at(-1).text, /^use \S+ now$/);
    assert.ok(!messages.at(-1).text.includes(KEY));

    const page = await gateway.call(me, "peers_history", {
      session: other.key,
      includeTools: true,
      limit: 1,
      offset: 3,
    });
    assert.deepEqual([page.messages[0].tool, page.nextOffset], ["peers_status", 4]);
  });

  test("peers_status gives the card, and a receipt to those whom it concerns", async () => {
    const web = await gateway.session({ mode: "read-only" });
    const ops = await gateway.session({ mode: "full" });
    const { id } = await gateway.call(web, "peers_send", { to: ops.name, message: "restart it" });
    const card = await gateway.call(ops, "peers_status");
    assert.deepEqual([card.key, card.model, card.held, card.queued], [ops.key, "script/m", 1, 0]);
    assert.deepEqual([card.class.receives, card.inbound, card.inbox], ["bypassing", { value: "by class" }, { socket }]);

    assert.equal((await gateway.call(web, "peers_status", { messageId: id })).status, "held");
    const unseen = await gateway.call(ops, "peers_status", { messageId: id });
    assert.deepEqual(unseen, await gateway.call(ops, "peers_status", { messageId: "none" }));
  });

  test("the card has the route of a session that a chat channel feeds", async () => {
    const session = await gateway.session();
    const origin = { originatingChannel: "telegram", originatingTo: "telegram:42" };
    await gateway.rpc("chat.send", {
      sessionKey: session.key,
      message: "hello",
      idempotencyKey: session.key,
      ...origin,
    });
    await received(session, "hello");
    await gateway.idle(session);
    const { route } = await gateway.call(await gateway.session(), "peers_status", { session: session.key });
    assert.deepEqual(Object.keys(route), ["origin", "deliveryContext"]);
    assert.deepEqual([route.deliveryContext.channel, route.deliveryContext.to], ["telegram", "telegram:42"]);
  });

  test("an origin that is not stored comes from the key", async () => {
    const { key } = await gateway.session({ key: "agent:main:slack:channel:c9" });
    const { route } = await gateway.call(await gateway.session(), "peers_status", { session: key });
    assert.equal(route.origin.provider, "slack");
  });

  test("the card has cache counters, from the transcript until the turn has stored them", async () => {
    const me = await gateway.session();
    const usage = { prompt_tokens: 900, completion_tokens: 40, prompt_tokens_details: { cached_tokens: 600 } };
    await (await gateway.busy(me)).release({ tool: "peers_status", args: {}, usage });
    const counted = { input: 300, output: 40, cacheRead: 600, cacheWrite: 0, total: 900 };
    assert.partialDeepStrictEqual(JSON.parse(gateway.model.requests(me).at(-1)!.results[0]!).usage, counted);

    const other = await gateway.session();
    await (await gateway.busy(other)).release({ say: "done", usage });
    assert.partialDeepStrictEqual((await gateway.call(me, "peers_status", { session: other.key })).usage, counted);
  });

  test("peers_history says that a session was reset, and when", async () => {
    const [me, other] = [await gateway.session(), await gateway.session()];
    const history = () => gateway.call(me, "peers_history", { session: other.sessionId });
    await say(other, "before");
    assert.equal((await history()).resetAt, undefined);
    const start = Date.now();
    await gateway.rpc("sessions.reset", { key: other.key });
    const { messages, resetAt, next } = await history();
    assert.deepEqual(messages, []);
    assert.ok(Date.parse(resetAt) >= start, resetAt);
    assert.match(next, /was reset/);
  });

  test("peers_list tells a finished child and a failed turn from a session that has not run", async () => {
    const [me, broken, unused] = [await gateway.session(), await gateway.session(), await gateway.session()];
    gateway.model.script(broken, () => ({ httpError: 400 }));
    await assert.rejects(gateway.turn(broken, "hello"));
    await gateway.idle(broken);
    const lastRunOf = async ({ key }: { key: string }) =>
      (await gateway.call(me, "peers_list", { search: key })).sessions[0].lastRun;
    const child = await spawn(await gateway.session(), { tool: "peers_list", args: {} });
    const failed = await lastRunOf(broken);
    assert.deepEqual(
      [(await lastRunOf(child)).status, failed.status, await lastRunOf(unused)],
      ["done", "failed", undefined],
    );
    assert.match(failed.error, /\w/);
  });

  test("a session outside the visibility cannot be read", async () => {
    const [me, other] = [await gateway.session(), await gateway.session()];
    gateway.setPolicy({ visibility: "self" });
    for (const tool of ["peers_history", "peers_status"])
      assert.equal((await gateway.call(me, tool, { session: other.key })).reason, "unreachable");
  });

  test("namesakes are listed under names that tell them apart", async () => {
    const me = await gateway.session();
    await gateway.session({ name: "Twin" });
    await gateway.session({ name: "twin", agent: "ops" });
    const { sessions } = await gateway.call(me, "peers_list", { label: "twin" });
    assert.equal(sessions.length, 2);
    assert.equal((await gateway.call(me, "peers_history", { session: "twin" })).reason, "ambiguous");
    for (const { name, key } of sessions)
      assert.equal((await gateway.call(me, "peers_status", { session: name })).key, key);
  });

  test("a session has one name in receipts, envelopes, lists and the log, which tells its agent", async () => {
    const me = await gateway.session();
    for (const agent of ["main", "ops"]) await gateway.session({ agent, name: "worker" });
    for (const name of ["fresh", "main/worker", "ops/worker"]) {
      const sent = await gateway.call(me, "peers_send", { to: name, message: "Who are you?" });
      await reaches(gateway, sent, "delivered");
      const [{ to: key, toName }] = await logOf(sent);
      await gateway.idle(key);
      const { self } = await gateway.call(key, "peers_list", { limit: 1 });
      const { sessions } = await gateway.rpc("peers.list", { search: key });
      await gateway.call(key, "peers_send", { to: me.key, message: `I am ${key}` });
      const from = /from="(.*?)"/.exec(await received(me, `I am ${key}`))?.[1];
      await gateway.idle(me);
      assert.deepEqual([sent.to, toName, self, sessions[0].name, from], Array(5).fill(name));
    }
  });

  test("an agent's display name is an address, and is searchable", async () => {
    const me = await gateway.session();
    assert.equal((await gateway.call(me, "peers_status", { session: "safe keeper" })).key, "agent:vault:main");
    assert.ok(keysOf(await gateway.call(me, "peers_list", { search: "keeper" })).includes("agent:vault:main"));
    assert.ok(keysOf(await gateway.rpc("peers.list", { search: "keeper" })).includes("agent:vault:main"));
  });

  test("a tool that is denied in the middle of a turn is refused at the call", async () => {
    const me = await gateway.session();
    const busy = await gateway.busy(me);
    gateway.setPolicy({ tools: { deny: ["peers_history"] } });
    await busy.release({ tool: "peers_history", args: { session: "current" } });
    assert.match(gateway.model.requests(me).at(-1)!.results[0]!, /the gateway policy/);
  });

  test("wrong arguments get an error that names them", async () => {
    const me = await gateway.session();
    const wrong = async (tool: string, args: object) => {
      await gateway.call(me, tool, args);
      return gateway.model.requests(me).at(-1)!.results[0]!;
    };
    assert.match(await wrong("peers_list", { limit: "many" }), /limit: must be integer/);
    assert.match(await wrong("peers_list", { kinds: ["robot"] }), /kinds\W+0: must be/);
    assert.match(await wrong("peers_history", { sessionKey: "main" }), /session: must have required/);
    assert.match(await wrong("peers_status", { session: { key: "main" } }), /session: must be string/);
    assert.equal((await gateway.call(me, "peers_status", { session: null, messageId: null })).key, me.key);
  });

  test("a person's mention names a session within reach, and a peer's does not", async () => {
    gateway.setPolicy({ reach: "agent" });
    const me = await gateway.session();
    const notes = await gateway.session({ name: "Release Notes" });
    const far = await gateway.session({ agent: "ops" });
    await gateway.chat(me, `Ask @"release notes" and @${far.name}, then write to me@${notes.key}.`);
    assert.deepEqual(lastPrompt(me).match(/\[peers\].*/g), [
      `[peers] @"release notes" is the session "main/Release Notes" (key "${notes.key}").`,
    ]);
    await gateway.call(me, "peers_send", { to: notes.name, message: `ping @${me.name}` });
    assert.doesNotMatch(await received(notes, "ping @"), /is the session/);
  });
});

describe("the inbox for scripts", () => {
  beforeEach(() => gateway.setPolicy(OPEN));

  const PRINT_TOKEN = { tool: "exec", args: { command: 'echo "<$OPENCLAW_PEERS_TOKEN>"' } };
  const tokenIn = (output: string): string => /<(\w{64})>/.exec(output)?.[1] ?? assert.fail(`no token in ${output}`);
  const tokenOf = async (session: Session) => tokenIn(await gateway.call(session, PRINT_TOKEN.tool, PRINT_TOKEN.args));
  const shell = (session: Session, command: string): Promise<string> =>
    gateway.call(session, "exec", { command: `${command}; echo "exit $?"` });
  const outcomeOf = async (token: string, text: string): Promise<string> => {
    const answer = await postTo(socket, { token, text });
    return answer.type === "receipt" ? answer.reason : answer.code;
  };

  test("a session's own child is delivered", async () => {
    const session = await gateway.session({ mode: "full" });
    assert.match(
      await shell(session, 'echo tests finished | "$OPENCLAW_PEERS_BIN" post'),
      /queued \(own-child\)[^]*exit 0/,
    );
    await gateway.until(async () =>
      (await gateway.history(session)).some(({ text }) => text.includes('from="script"')),
    );
    assert.equal(statSync(socket).mode & 0o777, 0o600);
  });

  test("without a token a script is unknown; with one it sends as its session", async () => {
    const [from, full] = [await gateway.session({ mode: "full" }), await gateway.session({ mode: "full" })];
    const post = `"$OPENCLAW_PEERS_BIN" post --to ${full.name}`;
    assert.match(await shell(from, `OPENCLAW_PEERS_TOKEN= ${post} stranger`), /held \(class\)[^]*exit 3/);
    assert.match(await shell(from, `${post} colleague`), /queued \(class\)[^]*exit 0/);
    assert.match(await received(full, "colleague"), new RegExp(`from="main/${from.name}"`));
    assert.ok(gateway.model.requests(full).every(({ context }) => !context.includes("stranger")));
  });

  test("a message of full size arrives whole, and one character more is refused", async () => {
    const session = await gateway.session({ mode: "guarded" });
    const text = "word ".repeat(300_000).slice(0, 1_048_574);
    assert.partialDeepStrictEqual(await postTo(socket, { to: session.key, text: `${text}!` }), { reason: "too-large" });
    assert.partialDeepStrictEqual(await postTo(socket, { to: session.key, text }), { status: "queued" });
    await gateway.until(() => gateway.model.turns(session).length === 1);
    assert.ok(lastPrompt(session).includes(`\n${text}\n</peer-message`));
  });

  test("a sub-agent has a token of its own", async () => {
    const parent = await gateway.session({ mode: "full" });
    const token = await tokenOf(parent);
    const child = await spawn(parent, PRINT_TOKEN);
    assert.notEqual(tokenIn(child.result), token);
    const receipt: Json = await postTo(socket, { token: tokenIn(child.result), text: "for the child" });
    assert.equal(receipt.to, `main/kid-${parent.name}`);
  });

  const endings: Record<string, (session: Session) => Promise<unknown>> = {
    "reset by RPC": ({ key }) => gateway.rpc("sessions.reset", { key }),
    "reset in chat": (session) => gateway.chat(session, "/reset"),
    deleted: ({ key }) => gateway.rpc("sessions.delete", { key }),
  };
  for (const [ending, end] of Object.entries(endings)) {
    test(`a token dies when its session is ${ending}`, async () => {
      const session = await gateway.session({ mode: "full" });
      const token = await tokenOf(session);
      assert.equal(await outcomeOf(token, " "), "empty");
      await end(session);
      await gateway.until(async () => (await outcomeOf(token, " ")) === "bad-token");
      if (ending !== "deleted") assert.equal(await outcomeOf(await tokenOf(session), "again"), "own-child");
    });
  }

  test("a token outlives a reload, and a bad or false setting only takes the socket away", async () => {
    const session = await gateway.session({ mode: "full" });
    const token = await tokenOf(session);
    const inboxWith = async (setting: unknown, expected: RegExp) => {
      await gateway.patchConfig({ plugins: { entries: { peers: { config: { socket: setting } } } } });
      await gateway.until(async () =>
        expected.test(JSON.stringify((await gateway.call(session, "peers_status")).inbox)),
      );
      assert.match(JSON.stringify(await gateway.rpc("peers.status")), expected);
    };
    await inboxWith(7, /7 is neither false nor an absolute path/);
    await inboxWith(false, /turned off/);
    assert.match(await shell(session, 'echo "<$OPENCLAW_PEERS_TOKEN$OPENCLAW_PEERS_SOCKET>"'), /<>/);
    await inboxWith(null, /inbox\.sock/);
    assert.equal(await outcomeOf(token, "after the reload"), "own-child");
  });
});
