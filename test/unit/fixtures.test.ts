import assert from "node:assert/strict";
import { globSync, readFileSync } from "node:fs";
import path from "node:path";
import { describe, test } from "node:test";
import { explained } from "../../plugin/cli/explain.ts";
import { REASONS } from "../../plugin/mail/message.ts";
import { GOVERNED_TOOLS } from "../../plugin/policy/tool-names.ts";
import { readFixture } from "../../plugin/simulator/fixtures/read.ts";
import { runSteps } from "../../plugin/simulator/fixtures/run.ts";
import { simulatedDriver } from "../../plugin/simulator/fixtures/simulated-driver.ts";
import { Stage } from "../../plugin/simulator/fixtures/stage.ts";
import schema from "../../schemas/fixture.schema.json" with { type: "json" };
import { replaceFile } from "../harness/gateway-home.ts";
import { throwawayFolder } from "../harness/throwaway.ts";

const INBOUND = { queued: "accept", "handed-off": "accept", held: "hold", refused: "refuse" };
const DECIDED_BY = ["class", "setting", "rule", "family", "own-child", "trusted", "awaited", "policy-invalid"];

const folder = throwawayFolder();
const expected = new Set();
const met = new Set();
const explanations = { inGateway: 0, byCommand: 0 };

for (const file of globSync("fixtures/*.yaml")) {
  describe(file, () => {
    for (const { name, value, problems } of readFixture(file)) {
      test(name, async () => {
        assert.deepEqual(problems, []);
        using stage = new Stage(value, "fixtures");
        const driver = watched(stage, simulatedDriver(stage));
        assert.equal(await runSteps(value, driver), undefined);
        for (const { expect = {} } of value.steps) expected.add(expect.notices?.length ? "idle-notice" : expect.reason);
      });
    }
  });
}

/** Notes each status and reason that comes about, and checks each inbound decision against `explain`. */
function watched(stage, driver) {
  const note = ({ status, reason }) => met.add(`${status} ${reason}`);
  const seen = new Set();
  const listen = () =>
    stage.simulation.mail.events.on("message", (message, before) => {
      note(message);
      const { from, to, status, reason } = message;
      const kind = JSON.stringify([from.id, to.id, status, reason, stage.simulation.mail.policy.revision()]);
      if (!before && DECIDED_BY.includes(reason) && !message.notice && !seen.has(kind)) checkExplain(stage, message);
      seen.add(kind);
    });
  listen();
  return {
    ...driver,
    restart: (args) => driver.restart(args).then(listen),
    send: (args) => driver.send(args).then((receipt) => note(receipt) && receipt),
  };
}

/** A failure here is a listener's fault, which fails the step. */
function checkExplain(
  { simulation: { mail, host }, layers },
  { sender, via, pass, answer, to, status, reason, layer, rule, confined },
) {
  const receiver = host.directory.known.get(to.id) ?? mail.remote.get(to.id);
  const toMarks = mail.marks.namesOf(receiver);
  const agrees = ({ decision }) =>
    assert.deepEqual(
      [decision.inbound, decision.reason, decision.layer, decision.rule],
      [confined ? "confine" : INBOUND[status], reason, layer, rule],
    );
  agrees(
    mail.policy.explain({
      from: sender,
      to: receiver,
      toMarks,
      via,
      answer,
      pass: reason === "trusted" ? reason : pass,
    }),
  );
  explanations.inGateway++;

  // The command knows of no family, no pass and no earlier version of a layer.
  const valid = mail.policy.layers(receiver).every((each) => each.valid);
  if (
    !valid ||
    receiver.parent ||
    sender.ancestors ||
    sender.confined ||
    !["class", "setting", "rule"].includes(reason)
  )
    return;
  const documents = { managed: layers.managed(), policy: layers.gateway(), ...layers.folder(receiver.root) };
  const options = { session: layers.session(to.id)?.crossSessionInbound, via: via.map(described), answer };
  for (const [name, document = {}] of Object.entries(documents)) {
    replaceFile((options[name] = path.join(folder, `${name}.json`)), document);
  }
  const asReceiver = {
    ...mail.policy.partyOf(receiver),
    class: mail.policy.classOf(receiver).receives,
    powers: mail.policy.powersOf(receiver).receives,
    marks: toMarks,
  };
  agrees(explained(described(sender), described(asReceiver), options));
  explanations.byCommand++;
}

function described({ agent, key, kind, channel, project, gateway, doubted, class: name, powers = [], marks = [] }) {
  if (kind === "script") return "script";
  const mode = { bypassing: { mode: "full" }, unknown: { ownShell: true } }[name];
  const fields = { agent, key, kind, channel, project, gateway, trustClass: !doubted, ...mode };
  const typed = Object.entries(fields).flatMap(([field, value]) => (value ? `${field}=${value}` : []));
  return [...typed, `powers=${powers.join("+")}`, `marks=${marks.join("+")}`].join();
}

test("some case expects each reason code", () => {
  assert.deepEqual([...new Set(Object.values(REASONS).flat()).difference(expected)], []);
});

test("each status comes about with each of its reasons, and with no other", () => {
  const pairs = Object.entries(REASONS).flatMap(([status, reasons]) => reasons.map((reason) => `${status} ${reason}`));
  met.delete("undefined undefined");
  assert.deepEqual([...met].sort(), pairs.sort());
});

test("explain was asked about the decisions", () => {
  assert.ok(explanations.inGateway > 250 && explanations.byCommand > 200, JSON.stringify(explanations));
});

test("the schema knows the code's statuses, reasons and tools", () => {
  const { status, reason, tool } = schema.definitions;
  assert.deepEqual(new Set(status.enum), new Set(Object.keys(REASONS)));
  assert.deepEqual(new Set(reason.enum), new Set(Object.values(REASONS).flat()));
  assert.deepEqual(new Set(tool.enum), new Set(GOVERNED_TOOLS));
});

test("the page names every step and field", () => {
  const page = readFileSync("docs/fixtures.md", "utf8");
  const quoted = new Set(page.match(/`[^`\n]+`/g).flatMap((code) => code.match(/\w+/g) ?? []));
  const fieldsOf = ({ properties = {} }) =>
    Object.entries(properties).flatMap(([key, inner]) => [key, ...fieldsOf(inner)]);
  assert.deepEqual([...new Set(Object.values(schema.definitions).flatMap(fieldsOf)).difference(quoted)], []);
});
