/**
 * The sessions and mail that each kept store holds. `node test/stores/sample.ts` writes the file of a new format,
 * and refuses to replace one: a kept file stands for what users have on disk.
 */
import { fileURLToPath } from "node:url";
import { MIGRATIONS } from "../../plugin/store/formats.ts";
import { Simulation } from "../../plugin/simulator/simulation.ts";
import { FULL, peer } from "../unit/tools/setup.ts";

export const sessions = {
  web: peer("web"),
  dev: peer("dev"),
  ops: peer("ops", FULL),
  busy: peer("busy"),
  shy: peer("shy"),
};

export const keptFile = (format: number): string => fileURLToPath(new URL(`format-${format}.sqlite`, import.meta.url));

export function simulateSample(gateway: object, seed: string): Simulation {
  const simulation = new Simulation({ policy: { gateway: () => gateway }, seed });
  for (const session of Object.values(sessions)) simulation.host.directory.add(session);
  return simulation;
}

if (import.meta.main) {
  const { web, dev, ops, busy, shy } = sessions;
  using simulation = simulateSample({ rules: [{ id: "kept", from: { key: ops.key }, inbound: "refuse" }] }, "sample");
  const { mail, host } = simulation;
  host.beginTurn(busy.id);
  mail.sessionSettings.set(shy, "refuse");
  await mail.sender.send({ from: web, to: dev, text: "delivered ✓" });
  await mail.sender.send({ from: web, to: busy, text: "queued" });
  await mail.sender.send({ from: web, to: ops, text: "held" });
  await mail.holds.deny((await mail.sender.send({ from: web, to: ops, text: "denied" })).id, { by: "an operator" });
  await mail.holds.approve((await mail.sender.send({ from: dev, to: ops, text: "trusted" })).id, {
    by: "an operator",
    always: true,
  });
  await mail.sender.send({ from: web, to: shy, text: "refused" });
  mail.replies.watches.subscribe(dev, busy);
  await simulation.tick();

  const kept = keptFile(MIGRATIONS.length);
  mail.store.run("VACUUM INTO ?", kept);
  console.log(kept);
}
