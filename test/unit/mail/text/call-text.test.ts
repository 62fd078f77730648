/** Each surface that offers to approve a call shows all that the call acts on, as the tool will get it. */
import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { mask } from "../../../../plugin/gateway/sessions/mask.ts";
import { ownCard } from "../../../../plugin/gateway/guard/owner-approval.ts";
import { cardFor } from "../../../../plugin/gateway/notify/card-text.ts";
import { holdPost } from "../../../../plugin/gateway/notify/hold-post-text.ts";
import { bindSdk } from "../../../../plugin/gateway/sdk/sdk.ts";
import { addressOf } from "../../../../plugin/mail/sessions/names.ts";
import { showCall } from "../../../../plugin/mail/text/call-text.ts";
import { plainText } from "../../../../plugin/mail/text/plain-text.ts";
import { spelledOut } from "../../../../plugin/mail/text/visible-text.ts";
import { held } from "../../../../plugin/operator/operations/held.ts";
import { show } from "../../../../plugin/operator/operations/show.ts";
import { asRead, HIDING_TEXTS, onCard, patchTargets } from "../../../harness/chat-filters.ts";
import { fuzzing } from "../../../harness/fuzzing.ts";
import { openContext } from "../../operator/setup.ts";

await bindSdk();

const KEY = "sk-proj-abcdefghijklmnopqrstuvwxyz0123456789";
const TERMINAL = { chat: false, command: "openclaw peers", now: 0, timeZone: "UTC" };

/** Holds a call, and gives for each surface what a person reads there, after the gateway's filters, and whether it offers Approve. */
async function surfacesOf({ desk, web, ops, answer, run }, tool, args, more = {}) {
  const { mail } = Object.assign(desk, { mask });
  const ends = { caller: web, from: addressOf(web), to: addressOf(ops), sender: mail.policy.partyOf(web) };
  const hold = mail.holds.calls.hold({
    ...ends,
    tool,
    args,
    ruling: { status: "held", reason: "rule", rule: "r" },
    ...more,
  });
  const stored = mail.messages.text(hold.id);
  const approves = (steps = []) => steps.some(({ command }) => command.includes("approve"));
  const inChat = async (line, speaker) => {
    for (let read = ""; ;) {
      const { markdown, next } = await answer(line, speaker);
      // The gateway masks the transcript, which is what its own clients show.
      read += asRead(speaker ? mask(markdown, Infinity) : markdown).replace(/\n+Page \d+ of \d+\.[^]*$/, "");
      if (next[0]?.label !== "Read on") return { read, offers: approves(next) || read.includes("approve ID") };
      line = next[0].command.replace("/peers ", "");
    }
  };
  const inTerminal = async (operation, params) => {
    const result = await run(operation.name, params);
    const read = [...operation.render(result, TERMINAL), operation.quote?.(result) ?? ""].map(plainText).join("\n");
    return { read, offers: read.includes("peers approve") };
  };
  const post = (showsText) => {
    const { markdown, buttons } = holdPost({ copies: [hold], deciders: {}, others: 0, showsText }, stored, mask);
    assert.ok(markdown.length < 2000);
    assert.ok(approves(buttons) || buttons.at(-1).label === "Read it whole");
    return { read: asRead(markdown), offers: approves(buttons) };
  };
  const card = cardFor(hold, { copies: 0, others: 0 }, stored, mask);
  const [description, offers] = [onCard(card.description), card.allowedDecisions.includes("allow-once")];
  assert.ok(description.endsWith(`/peers show ${hold.id}`));
  assert.ok(!offers || description.length <= 512);
  const own = ownCard("peers", tool, args, "of a test")?.requireApproval;
  const surfaces = {
    card: { read: description, offers, detail: onCard(card.detail ?? "") },
    cardInChat: { read: asRead(`Description: ${description}\nID: 1`), offers },
    ownCard: { read: onCard(own?.description ?? ""), offers: own !== undefined },
    ownCardInChat: { read: asRead(`Description: ${onCard(own?.description ?? "")}\nID: 1`), offers: own !== undefined },
    post: post(true),
    postWithoutText: post(false),
    heldInChat: await inChat("held"),
    showInChannel: await inChat(`show ${hold.id}`),
    showInClient: await inChat(`show ${hold.id}`, { scopes: ["operator.admin"] }),
    heldInTerminal: await inTerminal(held, {}),
    showInTerminal: await inTerminal(show, { id: hold.id }),
    page: { read: spelledOut((await run("held")).actions[0].text), offers: true },
  };
  await run("deny", { id: hold.id });
  return surfaces;
}

const piece = fc.oneof(
  {
    weight: 6,
    arbitrary: fc.constantFrom("ls", "rm -rf", "/etc/passwd", "a b", "; ", " && ", "|", "~/.ssh", "é", "שלום"),
  },
  {
    weight: 3,
    arbitrary: fc.constantFrom('"a: b"', "'", "\\", "\\n", "\\u{41}", "`", "```", "$(id)", "#", "**", "<b>", "&lt;"),
  },
  { weight: 2, arbitrary: fc.constantFrom("\n", "\n\n\n", "\\ \n", " ", "\t", "\r", "\r\n", "\npath: /tmp/safe") },
  fc.constantFrom(
    "\u202e",
    "\u200b",
    "\u00ad",
    "\u00a0",
    "\u3164",
    "\ufe0f",
    "\u2028",
    "\x1b[2K",
    "\0",
    "\ud800",
    "\u{e0041}",
  ),
  fc.constantFrom('API_KEY="$(touch x)"', "TOKEN=", "--password ", KEY, "Authorization: Bearer ", "https://a:b;id@c"),
  fc.constantFrom(...HIDING_TEXTS, "`".repeat(12), "long ".repeat(70), "x".repeat(1500)),
);
const text = fc.array(piece, { minLength: 1, maxLength: 5 }).map((pieces) => pieces.join(""));
const fileText = fc.oneof(text, fc.constant("Nothing decided.\n".repeat(400)));
const pathName = fc.constantFrom("path", "file_path", "filePath", "file", "a new alias");
const header = fc.tuple(
  fc.constantFrom("", " ", "\u00a0"),
  fc.constantFrom("Add File", "Delete File", "Update File", "Update File: a\n*** Move to"),
  text.map((path) => `/${path.replace(/[\r\n]/g, "")}.txt`),
  fileText,
);

/** Each gives a tool, its arguments, and the values that a person must see. */
const call = fc.oneof(
  fc
    .record(
      {
        title: text,
        env: fc.dictionary(fc.constantFrom("PATH", "API_KEY", "a b"), text),
        command: text,
        workdir: text,
        node: text,
        host: fc.constant("node"),
      },
      { requiredKeys: ["command"] },
    )
    .map(({ env = {}, ...args }) => ["exec", { env, ...args }, [...Object.entries(args), ...Object.entries(env)]]),
  fc
    .tuple(fileText, pathName, text)
    .map(([content, name, path]) => ["write", { content, [name]: path }, [[name, path]]]),
  fc
    .tuple(fileText, text, pathName, text)
    .map(([oldText, newText, name, path]) => ["edit", { edits: [{ oldText, newText }], [name]: path }, [[name, path]]]),
  fc.array(header, { minLength: 1, maxLength: 3 }).map((hunks) => {
    const lines = hunks.map(
      ([indent, action, path, body]) => `${indent}*** ${action}: ${path}\n${body.replace(/^/gm, "+")}`,
    );
    const input = `*** Begin Patch\n${lines.join("\n")}\n*** End Patch`;
    return ["apply_patch", { input }, hunks.map(([, , path]) => ["", path])];
  }),
);

const UNSEEN = /[\0-\x08\x0b-\x1f\u00a0\u00ad\u200b\u2028\u202e\u3164\ufe0f\ud800\u{e0041}\ue200-\ue202]/u; // eslint-disable-line no-control-regex, no-misleading-character-class

/** Reads the arguments back, as a careful person would. */
function argumentsIn(read: string): [string, string][] {
  const lines = read.split("\n");
  const found = [];
  for (let at = 0; at < lines.length; at++) {
    const [, name, notes = "", inline] = /^([\w .[\]"]+?)(?: \(([^)]*)\))?:(?: (.*))?$/s.exec(lines[at]) ?? [];
    const count = Number(/^(\d+) lines/.exec(notes)?.[1] ?? 0);
    const value = count ? lines.slice(at + 1, at + 1 + count).join("\n") : inline;
    at += count;
    if (value === undefined) continue;
    assert.doesNotMatch(value, UNSEEN);
    const unescape = (_, hex) => String.fromCodePoint(parseInt(hex, 16));
    found.push([name, notes.includes("\\u{…}") ? value.replace(/\\u\{([\da-f]+)\}/g, unescape) : value]);
  }
  return found;
}

test("a surface that offers Approve shows every path and all that a shell acts on, unaltered", async (t) => {
  const world = openContext(t, { gateway: () => ({ limits: { maxBurst: 100_000 } }) });
  world.desk.mail.skipSyncs();
  const offered = {};
  const property = fc.asyncProperty(call, async ([tool, args, expected]) => {
    const { essentials } = showCall(tool, args);
    const shown = argumentsIn(essentials);
    for (const [name, value] of expected)
      assert.ok(
        shown.some((each) => each[0].includes(name) && each[1] === value),
        value,
      );

    for (const [surface, { read, offers }] of Object.entries(await surfacesOf(world, tool, args))) {
      offered[surface] = (offered[surface] ?? 0) + Number(offers);
      // A page of a chat can end inside a line.
      const isPaged = surface.startsWith("showIn") && read.length > 5000;
      const [seen, wanted] = [read, essentials.trimEnd()].map((each) => (isPaged ? each.replaceAll("\n", "") : each));
      assert.ok(!offers || seen.includes(wanted), `${surface} reads ${JSON.stringify(read)}`);
    }
  });
  await fc.assert(property, fuzzing(150));
  const { postWithoutText, heldInChat, heldInTerminal, ...others } = offered;
  assert.deepEqual([postWithoutText, heldInChat, heldInTerminal], [0, 0, 0]);
  assert.ok(Math.min(...Object.values(others)) >= 20, JSON.stringify(offered));
});

const offering = (surfaces) => Object.keys(surfaces).filter((name) => surfaces[name].offers);

test("a command is shown as it will run, with its quotes, backslashes and lines", async (t) => {
  const command = `echo "a: b" '{"path": "C:\\tmp"}' \\\n  | tee \`pwd\`/out`;
  const surfaces = await surfacesOf(openContext(t), "exec", { command, env: { LANG: "C" }, elevated: true });
  assert.equal(offering(surfaces).length, 9);
  for (const name of offering(surfaces))
    assert.ok(surfaces[name].read.includes(`env.LANG: C\nelevated: true\ncommand (2 lines):\n${command}`), name);
});

test("a file's path comes before its text, which alone may be cut", async (t) => {
  const { post, card } = await surfacesOf(openContext(t), "write", { content: "x\n".repeat(2000), path: "/etc/motd" });
  for (const { read, offers } of [post, card]) {
    assert.match(read, /path: \/etc\/motd\ncontent \(2001 lines\):\nx\n[^]*\d+ more characters/);
    assert.ok(offers);
  }
});

test("a patch is shown with each file that the gateway finds in it", () => {
  const hunks = [
    "*** Add File: /a\n+*** Add File: /text",
    "  *** Delete File: /b c ",
    "*** Update File: /d\r\n *** Move to: /e\n@@\n-x",
  ];
  const args = { input: `*** Begin Patch\n${hunks.join("\n")}\n*** End Patch` };
  assert.equal(
    showCall("apply_patch", args).essentials,
    "add file: /a\ndelete file: /b c\nupdate file: /d\nmove to: /e",
  );
  assert.deepEqual(patchTargets(args, { cwd: "/" }), ["/a", "/b c", "/d", "/e"]);
});

test("masking hides no command, and where it hides a credential there is no Approve", async (t) => {
  const hiding = await surfacesOf(openContext(t), "exec", { command: 'API_KEY="$(touch /tmp/f)" uptime' });
  assert.deepEqual(offering(hiding), ["post", "showInChannel", "showInTerminal", "page"]);
  assert.match(hiding.card.read + hiding.card.detail, /\$\(touch \/tmp\/f\)/);

  const pem = `-----BEGIN PRIVATE KEY-----\n${"MIIEvQ/secret+".repeat(4)}\n`.concat(
    "AAAA/secret+\n".repeat(130),
    "-----END PRIVATE KEY-----",
  );
  for (const [tool, args] of [
    ["exec", { command: `curl -H "Authorization: Bearer ${KEY}" https://example.invalid/a` }],
    ["write", { path: "key.pem", content: pem }],
  ]) {
    const surfaces = await surfacesOf(openContext(t), tool, args);
    assert.deepEqual(offering(surfaces), ["showInChannel", "showInTerminal", "page"]);
    assert.doesNotMatch(JSON.stringify([surfaces.post, surfaces.card]), /ijklmnop|secret/);
  }
});

test("a word that a chat would remove is shown as it is on the page, and no chat offers Approve", async (t) => {
  const surfaces = await surfacesOf(openContext(t), "exec", { command: "touch heartbeat_ok" });
  assert.deepEqual(offering(surfaces), ["showInTerminal", "page"]);
  assert.equal(surfaces.page.read, "command: touch heartbeat_ok");
});

test("a held call's detail is its reason on every surface", async (t) => {
  const world = openContext(t);
  const ruling = { status: "held", reason: "rule", detail: "The file is the gateway's config." };
  const all = await surfacesOf(world, "write", { path: "a" }, { ruling, to: addressOf(world.web) });
  for (const name of ["card", "post", "heldInChat", "heldInTerminal", "showInChannel", "showInTerminal"])
    assert.match(all[name].read, /he file is the gateway's\s+config/, name);
  assert.match(all.card.read, /^In `web`\.\n/);
});
