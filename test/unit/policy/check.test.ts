import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { globSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { checkPolicyFile } from "../../../plugin/policy/check.ts";
import { formatDiagnostic } from "../../../plugin/policy/document/diagnostic.ts";
import { MAX_TOKENS } from "../../../plugin/policy/document/yaml.ts";
import { parseDuration } from "../../../plugin/policy/duration.ts";
import { folder } from "./setup.ts";

/** Checks the first of the files. */
function check(files, root = folder(files)) {
  const { errors, warnings, document } = checkPolicyFile(join(root, Object.keys(files)[0]));
  const lines = (diagnostics) => diagnostics.map((each) => formatDiagnostic(each).replace(`${root}/`, ""));
  return { errors: lines(errors), warnings: lines(warnings), document };
}

const refusal = (files, root) => check(files, root).errors.join("\n");
const many = (count, make) => Array.from({ length: count }, (_, index) => make(index));

test("durations", () => {
  const good = {
    "90s": 90_000,
    "5 min": 300_000,
    "5M": 300_000,
    " 2h ": 7_200_000,
    "1.5d": 129_600_000,
    "1h 30m": 5_400_000,
    "0s": 0,
    Never: Infinity,
  };
  for (const [text, expected] of Object.entries(good)) assert.equal(parseDuration(text), expected);
  for (const text of ["", "5", "m", "-5m", "5 months", "5m!", "1h30", `${"9".repeat(30)}d`])
    assert.equal(parseDuration(text), undefined);
});

test("every error at once, at its line and column in each format", () => {
  assert.deepEqual(
    check({ "p.yaml": "raech: all\ndialogExpiry: 300\nrules:\n  - { id: a, inbound: reject }\n  - { id: b, id: c }\n" })
      .errors,
    [
      'p.yaml:1:1: "raech" is not a known key; did you mean reach?',
      "p.yaml:2:15: 300 is not a duration; give a number with a unit, as in 90s, 10m, 2h or 1d, or never",
      'p.yaml:4:23: "reject" is not an inbound value; use accept, confine, hold or refuse',
      'p.yaml:5:5: the key "inbound" is missing here; add it',
      'p.yaml:5:14: the key "id" is given twice; keep one',
    ],
  );
  assert.deepEqual(check({ "p.json": '{\r\n  "reach": "all",\r\n  "reach": "far"\r\n}' }).errors, [
    'p.json:3:3: the key "reach" is given twice; keep one',
    'p.json:3:12: "far" is not a scope; use self, tree, agent or all',
  ]);
  assert.deepEqual(check({ "p.json5": "// note\n{ tests: [{ expect: ['hold', 'no'] }] }" }).errors, [
    'p.json5:2:30: "no" is not an inbound value; use accept, confine, hold or refuse',
  ]);
});

test("a file as people save it gives the clean result", () => {
  const saved = [
    { "p.yaml": "\ufeff# note\r\ncrossSessionInbound: Hold\r\n" },
    { "p.YML": "---\r$schema: x\rcrossSessionInbound: ' hold '\r" },
    { "p.json": '\ufeff{ /* note */ "crossSessionInbound": "HOLD", } // end' },
  ];
  for (const files of saved) assert.deepEqual(check(files).document, { crossSessionInbound: "hold" });
  for (const files of [
    { "p.yaml": "" },
    { "p.yaml": "# none\n" },
    { "p.json": " \n" },
    { "p.json5": "// none\n/* yet */" },
  ]) {
    assert.deepEqual(check(files).document, {});
  }
});

test("what cannot be read gets a message that names the cause", () => {
  const cases = [
    [{ "p.yaml": Buffer.from("\ufeffreach: all", "utf16le") }, /UTF-16/],
    [{ "p.json": Buffer.from("{}", "utf16le") }, /UTF-16/],
    [{ "p.yaml": "tools:\n\tprofile: full" }, /:2:1: .*tab/],
    [{ "p.yaml": "rules:\n  - from: { agent: * }" }, /:2:20: .*needs quotes/],
    [{ "p.yaml": "rules:\n  - from: { agent: *-bot }" }, /in quotes/],
    [{ "p.yaml": "reach: all\n---\nreach: self" }, /more than one document/],
    [{ "p.yaml": "rules: [{ id: a, inbound: accept, from: }]" }, /from has no value/],
    [{ "p.yaml": "rules: [{ id: a, inbound: accept, from: !!set { x } }]" }, /tag/],
    [{ "p.yaml": "agents: { Ops: {}, ops: {} }" }, /"ops" is given twice/],
    [{ "p.yaml": "- reach" }, /a list is not a whole document/],
    [{ "p.json": '{"reach": "all"\n"x": 1}' }, /:2:1: .*missing comma/],
    [{ "p.json": '{"__proto__": {}}' }, /"__proto__" is not a known key/],
    [{ "p.json": '{"reach": "\\u001b[2J\\u009b"}' }, /"\\u001b\[2J\\u009b"/],
    [{ "p.toml": "" }, /end it in .yaml/],
  ];
  for (const [files, cause] of cases) assert.match(refusal(files), cause);
});

test("input past a limit is refused", () => {
  const laughs = many(25, (level) => `a${level + 1}: &a${level + 1} [*a${level}, *a${level}]`).join("\n");
  const chain = (length) =>
    Object.fromEntries(
      many(length + 1, (index) => [`${index}.yaml`, index < length ? `extends: ${index + 1}.yaml` : ""]),
    );
  const rules = (count) => ({
    "p.json": JSON.stringify({ rules: many(count, (index) => ({ id: `r${index}`, inbound: "hold" })) }),
  });
  const cases = [
    [{ "p.yaml": `a: ${"[".repeat(5000)}${"]".repeat(5000)}` }, /nested more than 32/],
    [{ "p.json": "[".repeat(50_000) }, /nested more than 32/],
    [{ "p.yaml": "agents: &a { x: *a }" }, /nested more than 32/],
    [{ "p.yaml": `a0: &a0 [x]\n${laughs}` }, /aliases/],
    [{ ".openclaw/peers.yaml": `tools: { deny: [&a peers_send, ${"*a,".repeat(51)}] }` }, /more than 50 aliases/],
    [{ ".openclaw/peers.yaml": "#".repeat(65_537) }, /65537 bytes, and the limit is 65536/],
    [{ ".openclaw/peers.json": `{"rules": [${"1,".repeat(5000)}]}` }, /more than 5000 values/],
    [{ "a.yaml": "extends: b.yaml", "b.yaml": "extends: [./a.yaml]" }, /^b.yaml:1:11: .*cycle/],
    [chain(9), /more than 8 extends deep/],
    [{ "a.yaml": `extends: [${"b.yaml,".repeat(256)}]`, "b.yaml": "" }, /more than 256 documents/],
    [rules(20_001), /more than 20000 rules/],
  ];
  for (const [files, cause] of cases) assert.match(refusal(files), cause);
  for (const files of [chain(8), rules(10_000), { ".openclaw/peers.yaml": "#".repeat(65_536) }])
    assert.equal(refusal(files), "");
});

test("text that would grow in memory is refused before it does", () => {
  const aliased = (length, times) =>
    `tests: [{ expect: accept, name: &a ${"x".repeat(length)} }${", { expect: accept, name: *a }".repeat(times)}]`;
  const keys = many(2000, (index) => `k${index}: 1`);
  const big = JSON.stringify({ $schema: "x".repeat(6_000_000) });
  const cases = [
    [{ "p.yaml": `rules: ${"[".repeat(3_000_000)}` }, /nested more than 32/],
    [{ "p.yaml": "- ".repeat(100_000) }, /nested more than 32/],
    [{ "p.yaml": "a: ".repeat(100_000) }, /nested more than 32/],
    [{ "p.json5": "{a:".repeat(1_000_000) }, /nested more than 32/],
    [{ "p.yaml": "\n".repeat(MAX_TOKENS + 1) }, /more than 2000000 words, marks and lines/],
    [{ "p.json": `[${"1,".repeat(3_000_000)}]` }, /more than 1000000 values/],
    [{ "p.json": `[${"[[[[[]]]]],".repeat(700_000)}]` }, /more than 1000000 values/],
    [{ "p.json": `${"/**/".repeat(100_000)}{}` }, /too many comments/],
    [{ "p.yaml": aliased(700_000, 999) }, /more than 8388608 characters, counting what aliases repeat/],
    [{ ".openclaw/peers.yaml": aliased(2000, 50) }, /more than 65536 characters/],
    [{ "p.yaml": `a: &a { ${keys} }\nb: [${"{ <<: *a },".repeat(999)}]` }, /^p.yaml:2:\d+: .*more than 1000000 values/],
    [{ "a.yaml": "extends: [b.json, b.json, b.json]", "b.json": big }, /larger than 2 files/],
    [{ "a.yaml": `extends: [${"preset:none,".repeat(1000)}]` }, /more than 256 documents/],
  ];
  for (const [files, cause] of cases) assert.match(refusal(files), cause);

  const brackets = "[{".repeat(40);
  for (const files of [
    { "p.yaml": aliased(8000, 999) },
    { "a.yaml": "extends: [b.json, b.json]", "b.json": big },
    {
      "p.json5": `// ${brackets}\n/* ${brackets} */ { $schema: '\\'${brackets}', tests: [{ expect: "accept", name: "\\"${brackets}" }] }`,
    },
    { "p.yaml": `# ${brackets}\n$schema: a${brackets}` },
  ])
    assert.equal(refusal(files), "");
  for (const name of ["p.yaml", "p.json"]) {
    const nested = (depth) => refusal({ [name]: `${"[".repeat(depth)}1${"]".repeat(depth)}` });
    assert.doesNotMatch(nested(32), /nested/);
    assert.match(nested(33), /nested/);
  }
  assert.doesNotMatch(refusal({ "p.yaml": `${"- ".repeat(32)}1` }), /nested/);
});

test("a file with a great many faults gets a short report, with places", () => {
  const agents = Object.fromEntries(many(5000, (index) => [`*${index}`, {}]));
  const reports = [
    check({ "p.json": `{"rules": [${"1,".repeat(50_000)}]}` }).errors,
    check({ "p.yaml": "a: 1\n".repeat(5000) }).errors,
    check({ "p.json": JSON.stringify({ rules: many(5000, () => ({ id: "a", inbound: "hold" })) }) }).errors,
    check({ "p.json": JSON.stringify({ agents }) }).warnings,
  ];
  for (const lines of reports) assert.equal(lines.filter((line) => /^p\.\w+:\d+:\d+: /.test(line)).length, 100);
  assert.deepEqual(
    reports.map(({ length }) => length),
    [100, 100, 100, 100],
  );
});

test("a line with a great many syntax errors gets one message, and later errors keep their stack traces", () => {
  for (const text of [`rules: [${",".repeat(50_000)}]`, `reach: "${"\\q".repeat(50_000)}"`]) {
    assert.match(check({ "p.yaml": text }).errors.join("\n"), /^p\.yaml:1:\d+: .*quotes and brackets$/);
  }
  assert.match(refusal({ "p.yaml": "- ".repeat(100) }), /nested more than 32/);
  assert.match(new Error().stack, /check\.test/);
});

test("a project file may be no pipe, and no link out of its folder", { skip: process.platform === "win32" }, () => {
  const name = ".openclaw/peers.yaml";
  const attempt = (make) => {
    const root = folder({ "outside/peers.yaml": "", ".openclaw/real.yaml": "" });
    make(join(root, name), root);
    return refusal({ [name]: "" }, root);
  };
  assert.match(
    attempt((file) => execFileSync("mkfifo", [file])),
    /a pipe/,
  );
  assert.match(
    attempt((file) => mkdirSync(file)),
    /a folder/,
  );
  assert.match(
    attempt((file) => symlinkSync("../outside/peers.yaml", file)),
    /link out of its folder/,
  );
  assert.equal(
    attempt((file) => symlinkSync("real.yaml", file)),
    "",
  );
  const root = folder({ "outside/peers.yaml": "" });
  symlinkSync("outside", join(root, ".openclaw"));
  assert.match(refusal({ [name]: "" }, root), /link out of its folder/);
});

test("extends: later values win, and rules, tests and deny lists add up", () => {
  const base =
    "reach: self\nlimits: { maxHeld: 1, maxChain: 1 }\ntools: { deny: [subagents], allow: ['*'] }\nrules: [{ id: base, inbound: hold }]";
  const top =
    "extends: [sub/left.yaml, base.yaml]\nreach: all\nlimits: { maxHeld: 2 }\npermissions: { deny: [ListAgents] }\ntools: { allow: [peers_send] }";
  assert.deepEqual(
    check({ "p.yaml": top, "sub/left.yaml": "extends: ../base.yaml\ntests: [{ expect: hold }]", "base.yaml": base })
      .document,
    {
      reach: "all",
      limits: { maxHeld: 2, maxChain: 1 },
      tools: { deny: ["subagents", "subagents", "ListAgents"], allow: ["peers_send"] },
      rules: [{ id: "base", inbound: "hold" }],
      tests: [{ expect: "hold" }],
    },
  );
  assert.match(
    refusal({ "p.yaml": "extends: base.yaml\nrules: [{ id: base, inbound: accept }]", "base.yaml": base }),
    /^p.yaml:2:15: another rule/,
  );
  assert.match(refusal({ "p.yaml": "extends: preset:teem" }), /did you mean team\?/);
});

test("a failing test makes the layer invalid, and observing fails none", () => {
  assert.deepEqual(check({ "p.yaml": "tests:\n  - { to: { mode: full }, expect: accept }" }).errors, [
    "p.yaml:2:35: this test expects accept, but the class table gives hold; change the policy or the test",
  ]);
  assert.match(
    refusal({ "p.yaml": "crossSessionInbound: hold\ntests: [{ expect: hold, rule: r }]" }),
    /by the rule "r"/,
  );
  assert.equal(
    refusal({ "p.yaml": "enforcement: observe\nclasses: observe\ntests: [{ to: { mode: full }, expect: hold }]" }),
    "",
  );
});

test("warnings: ignored keys, names that match nothing, and overridden rules", () => {
  const project = check({
    ".openclaw/peers.local.yaml": "extends: missing.yaml\nagents: { a: { class: prompting, reach: self } }",
  });
  assert.deepEqual(project.document, { agents: { a: { reach: "self" } } });
  assert.deepEqual(
    project.warnings.map((line) => /:(\d+:\d+): "(\w+)" is ignored in the local/.exec(line).slice(1).join()),
    ["1:1,extends", "2:16,class"],
  );

  const idle = check({
    "p.yaml": "tools: { deny: [peers_sned] }\nrules: [{ id: a, from: { kind: gruop }, inbound: refuse, expires: 1m }]",
  });
  assert.match(idle.warnings.join("\n"), /did you mean peers_send.*\n.*expires has no effect.*\n.*did you mean group/);

  const rules = [
    { id: "wide", via: { agent: ["web-*", "x"] }, inbound: "refuse" },
    { id: "inside", from: { agent: ["web-eu-*", "x"] }, to: { agent: "ops" }, inbound: "hold" },
    { id: "partly", from: { agent: ["web-eu", "dev"] }, inbound: "hold" },
    { id: "remote", from: { agent: "web-eu", gateway: "*" }, inbound: "accept" },
    { id: "equal", from: { agent: "x" }, inbound: "refuse" },
  ];
  const { warnings } = check({ "p.json": JSON.stringify({ rules }) });
  assert.deepEqual(
    warnings.map((line) => /"(\w+)" never decides, because "(\w+)"/.exec(line).slice(1)),
    [["inside", "wide"]],
  );
});

test("a policy's tests and the search for overridden rules tell answers from other messages", () => {
  const rules = [
    { id: "questions", answer: false, inbound: "hold" },
    { id: "answers", answer: true, inbound: "accept" },
    { id: "both", from: { agent: "dev" }, inbound: "accept" },
    { id: "dev-asks", from: { agent: "dev" }, answer: false, inbound: "accept" },
    { id: "web", from: { agent: "web" }, inbound: "refuse" },
    { id: "web-answers", from: { agent: "web" }, answer: true, inbound: "hold" },
  ];
  const tests = [{ expect: "hold" }, { answer: true, expect: "accept", rule: "answers" }];
  const { errors, warnings } = check({ "p.json": JSON.stringify({ rules, tests }) });
  assert.deepEqual(errors, []);
  assert.deepEqual(
    warnings.map((line) => /"([\w-]+)" never decides, because "(\w+)"/.exec(line).slice(1).join()),
    ["dev-asks,questions", "web-answers,web"],
  );
  const wrong = JSON.stringify({ rules, tests: [{ answer: true, expect: "hold" }] });
  assert.match(refusal({ "p.json": wrong }), /expects hold, but the rule "answers" gives accept/);
});

test("a rule is overridden only by one that covers its powers, marks and gains", () => {
  const overridden = (wide, narrow) => {
    const rules = [
      { id: "wide", inbound: "hold", ...wide },
      { id: "narrow", inbound: "confine", allow: ["web"], ...narrow },
    ];
    const { errors, warnings } = check({ "p.json": JSON.stringify({ rules }) });
    assert.deepEqual(errors, []);
    return warnings.length > 0;
  };
  const pairs = [
    [{ to: { power: ["commands", "write"] } }, { to: { power: "commands" } }],
    [{ from: { mark: ["untrusted", "pay*"] } }, { from: { mark: "payroll" } }],
    [{ via: { mark: "untrusted" } }, { from: { mark: "untrusted" } }],
    [{ gains: ["commands", "admin"] }, { gains: ["commands"] }],
    [{}, { gains: ["commands"] }],
    [{ from: { agent: "web" } }, { from: { agent: "web", mark: "untrusted" } }],
  ];
  for (const [wide, narrow] of pairs)
    assert.deepEqual([overridden(wide, narrow), overridden(narrow, wide)], [true, false], JSON.stringify(wide));
  assert.equal(overridden({ gains: ["commands"] }, { to: { power: "commands" } }), false);
});

test("each preset and example is clean and has tests of its own", () => {
  const files = globSync(join(import.meta.dirname, "../../../policies/**/*.yaml"));
  assert.equal(files.length, 8);
  for (const file of files) {
    const { errors, warnings, document } = checkPolicyFile(file);
    assert.deepEqual([...errors, ...warnings], []);
    assert.ok(document.tests.length > 0);
  }
});

test("omit leaves out a preset's rule with the tests that need it, and names an id that is no such rule", () => {
  const omitting = (ids) => check({ "p.yaml": `extends: preset:recommended\nomit: [${ids}]\n` });
  const [whole, { errors, document }] = [
    check({ "p.yaml": "extends: preset:recommended" }).document,
    omitting("Fresh-Text-Asks"),
  ];
  assert.deepEqual(
    [errors, document.rules.length, document.tests.length],
    [[], whole.rules.length - 1, whole.tests.length - 1],
  );
  assert.match(
    omitting("fresh-text-ask").warnings.join(),
    /is no rule that extends brought; did you mean fresh-text-asks/,
  );
});

test("check warns of a rule that cannot decide, an allow entry that names nothing, and an agent that does not exist", () => {
  const rules = [
    { id: "empty", from: { agent: "web", not: { agent: "*" } }, inbound: "hold" },
    {
      id: "typo",
      to: { agent: "opps" },
      inbound: "confine",
      allow: ["raed", { tool: "exec", args: { command: "ls" } }],
    },
  ];
  const file = join(folder({ "p.json": JSON.stringify({ rules }) }), "p.json");
  const warnings = checkPolicyFile(file, "gateway", ["web", "ops"]).warnings.map(formatDiagnostic);
  assert.equal(warnings.length, 3, warnings.join("\n"));
  for (const words of [
    /"empty" never decides/,
    /"raed" names no power.*did you mean read/,
    /no agent "opps"; did you mean ops/,
  ])
    assert.match(warnings.join("\n"), words);
});
