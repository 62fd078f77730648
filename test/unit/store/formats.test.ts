import assert from "node:assert/strict";
import { copyFileSync } from "node:fs";
import { test } from "node:test";
import { MIGRATIONS } from "../../../plugin/store/formats.ts";
import { keptFile, sessions, simulateSample } from "../../stores/sample.ts";

const { web, dev, ops, busy, shy } = sessions;

function open(format, policy) {
  const simulation = simulateSample(policy, "later");
  simulation.mail.stop();
  copyFileSync(keptFile(format), simulation.mail.store.file);
  simulation.restart();
  return simulation;
}

for (let format = 1; format <= MIGRATIONS.length; format++) {
  test(`a store of format ${format} opens whole, and its mail goes on`, async () => {
    using simulation = open(format, {});
    const { mail, host } = simulation;
    const given = ({ id }) =>
      host
        .transcript(id)
        .map(({ text }) => text)
        .join();
    const ids = [...new Set(mail.ledger.entries({ limit: 100 }).flatMap(({ id }) => id ?? []))];
    assert.deepEqual(
      ids.map((id) => [mail.messages.get(id).status, mail.messages.text(id)]),
      [
        ["delivered", "delivered ✓"],
        ["queued", "queued"],
        ["held", "held"],
        ["denied", "denied"],
        ["delivered", "trusted"],
        ["refused", undefined],
      ],
    );
    assert.equal(mail.ledger.entries({ status: "denied", limit: 1 })[0].by, "an operator");
    assert.equal((await mail.sender.send({ from: web, to: dev, text: "delivered ✓" })).reason, "repeat");
    assert.equal((await mail.sender.send({ from: web, to: shy, text: "again" })).layer, "session");

    await mail.holds.approve((await mail.holds.list())[0].id, { by: "an operator" });
    await simulation.tick();
    assert.equal((await mail.sender.send({ from: dev, to: ops, text: "again" })).reason, "trusted");
    assert.match(given(ops), /\nheld\n/);
    assert.match(given(busy), /\nqueued\n/);
    assert.match(given(dev), /idleSince/);
    host.beginTurn(web.id);
    assert.match(given(web), /ended as denied/);
  });

  test(`a store of format ${format} comes to have the tables of a new one`, () => {
    using kept = open(format, {});
    using fresh = simulateSample({}, "fresh");
    const tables = ({ mail }) => mail.store.all("SELECT name, sql FROM sqlite_schema ORDER BY name");
    assert.deepEqual(tables(kept), tables(fresh));
  });

  test(`a store of format ${format} still has the last valid policy`, async () => {
    using simulation = open(format, { raech: "all" });
    assert.equal((await simulation.mail.sender.send({ from: ops, to: dev, text: "hello" })).rule, "kept");
  });
}
