import assert from "node:assert/strict";
import { remoteConfigs, startBroker } from "../../test/harness/broker.ts";
import { startGateway, type Gateway } from "../../test/harness/gateway.ts";
import { reaches } from "../../test/harness/mailroom.ts";
import type { Json } from "../../test/harness/tool-surface.ts";
import { line, scene, verdict, waiting } from "./narration.ts";

const broker = await waiting("Starting a throwaway NATS broker", startBroker());
const configs = remoteConfigs(broker, ["laptop", "desktop"]);
const start = (remote: object): Promise<Gateway> => startGateway({ policy: { reach: "all" }, plugin: { remote } });
const starting = Promise.all([start(configs.laptop), start(configs.desktop)]);
const [laptop, desktop] = await waiting("Starting two throwaway gateways with a scripted model", starting);

const planner = await laptop.session({ name: "planner", mode: "read-only" });
const reviewer = await desktop.session({ name: "reviewer", mode: "read-only" });
const deployer = await desktop.session({ name: "deployer", mode: "full" });
await waiting("Warming them up", Promise.all([laptop.turn(planner, "hello"), desktop.turn(reviewer, "hello")]));

const send = (to: string, message: string, more = {}): Promise<Json> =>
  laptop.call(planner, "peers_send", { to, message, ...more });

scene("1. A session on the laptop sees those on the desktop");
await laptop.until(async () => JSON.stringify(await laptop.rpc("peers.list")).includes("deployer@desktop"));
const { sessions } = await laptop.call(planner, "peers_list", { search: "@desktop" });
assert.ok(sessions.some(({ name }: Json) => name === "deployer@desktop"));
for (const { name, state } of sessions) line(`${name} (${state})`);

scene("2. It asks one of them");
desktop.model.script(reviewer, () => ({ say: "Yes, ship it." }));
const question = await send("reviewer@desktop", "Is the plan sound?", { timeoutSeconds: 60 });
assert.equal(question.reply, "Yes, ship it.");
line(`planner@laptop → reviewer@desktop: "Is the plan sound?"  ${verdict(question)}`);
line(`reviewer@desktop → planner@laptop: "${question.reply}"`);

scene("3. The desktop holds a message to a full-access session, until a person there approves it");
const request = await send("deployer@desktop", "Deploy it.");
line(`planner@laptop → deployer@desktop: "Deploy it."  ${verdict(await reaches(laptop, request, "held"))}`);
const [held] = (await desktop.rpc("peers.held")).messages;
assert.deepEqual(desktop.model.turns(deployer), []);
await desktop.chat(deployer, `/peers approve ${held.id}`);
line(`on the desktop: /peers approve ${held.id}`);
line(`the laptop's receipt: ${verdict(await reaches(laptop, request, "delivered"))}`);

scene("4. The broker dies and loses its store");
await broker.kill({ wipe: true });
const note = await send("reviewer@desktop", "It is deployed.");
assert.equal(note.status, "queued");
line(`planner@laptop → reviewer@desktop: "It is deployed."  ${verdict(note)}`);
await broker.start();
line(`with an empty broker in its place: ${verdict(await reaches(laptop, note, "delivered"))}`);

console.log();
await waiting(
  "Stopping",
  Promise.all([laptop.stop(), desktop.stop()]).then(() => broker.kill()),
);
