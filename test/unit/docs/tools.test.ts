import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { REASONS } from "../../../plugin/mail/message.ts";
import { ERRORS } from "../../../plugin/socket/answer.ts";
import { LINE_WAIT_MS, MAX_CONNECTIONS } from "../../../plugin/socket/serve.ts";
import { guidanceFor } from "../../../plugin/tools/guidance.ts";
import schema from "../../../schemas/tools.schema.json" with { type: "json" };
import { withTools } from "../tools/setup.ts";

const read = (page) => readFileSync(new URL(`../../../docs/${page}`, import.meta.url), "utf8");
const [tools, scripts] = [read("tools.md"), read("cli.md")];

/** The rows of the first table whose first column has this title, as cells without their backticks. */
function table(text, title) {
  const [lines] = new RegExp(`^\\| ${title} +\\|.*\\n(\\|.*\\n)+`, "m").exec(text)!;
  const cellsOf = (line) => line.replaceAll("`", "").split("|").slice(1, -1);
  return lines
    .trim()
    .split("\n")
    .slice(2)
    .map((line) => cellsOf(line).map((cell) => cell.trim()));
}

test("each tool's arguments are those of its schema", () => {
  for (const [name, { properties, required = [] }] of Object.entries(schema.properties)) {
    const rows = table(tools.split(`\n## ${name}\n`)[1], "argument");
    assert.deepEqual(
      rows.map(([argument, type, meaning]) => [argument, type, meaning.startsWith("required")]),
      Object.entries(properties).map(([argument, { type, anyOf }]) => [
        argument,
        type ?? anyOf.map((one) => one.type).join(" or "),
        required.includes(argument),
      ]),
    );
  }
});

test("the statuses and their reasons are those that a message can have", () => {
  const expand = (reason) =>
    reason.startsWith("any that ") ? table(tools, reason.slice(9)).map(([code]) => code) : reason;
  const documented = table(tools, "status").map(([status, , reasons]) => [status, reasons.split(", ").flatMap(expand)]);
  assert.deepEqual(Object.fromEntries(documented), REASONS);
});

test("the envelope is the one that a receiver gets", async (t) => {
  const { add, call, host, simulation } = withTools(t);
  const ops = add("ops");
  const { id } = await call(add("web"), "peers_send", { to: "ops", message: "Is the deploy done?" });
  await simulation.settled();
  const prompt = host.transcript(ops.id)[0]!.text.replaceAll(id, "k7m2xq9fw4hcde");
  assert.ok(tools.includes(prompt.replace(/sent=".*?"/, 'sent="2026-01-05T09:30:00.000Z"')), prompt);
});

test("the guidance is the one that a model gets", () => {
  assert.ok(tools.includes(`\n${guidanceFor(["peers_send", "peers_list"])}\n\`\`\``));
});

test("the socket's errors and limits are those that it has", () => {
  const rows = table(scripts, "code");
  assert.deepEqual(Object.fromEntries(rows), ERRORS);
  assert.match(rows.join(), new RegExp(`in ${LINE_WAIT_MS / 1000} s.*${MAX_CONNECTIONS} connections`));
});
