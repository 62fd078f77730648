import { existsSync } from "node:fs";
import path from "node:path";
import { callLine, startGateway, type Session } from "../../test/harness/gateway.ts";
import { reaches } from "../../test/harness/mailroom.ts";
import { line, scene, verdict, waiting } from "./narration.ts";

const rules = [{ id: "not-from-support", from: { agent: "support" }, to: { agent: "ops" }, inbound: "refuse" }];
const starting = startGateway({ agents: { ops: {}, support: {} }, policy: { reach: "all", rules } });
const gateway = await waiting("Starting a throwaway gateway with a scripted model", starting);

const planner = await gateway.session({ name: "planner", mode: "read-only" });
const reviewer = await gateway.session({ name: "reviewer", mode: "read-only" });
const deployer = await gateway.session({ name: "deployer", mode: "full", agent: "ops" });
const helpdesk = await gateway.session({ name: "helpdesk", mode: "read-only", agent: "support" });
await waiting("Warming it up", gateway.turn(planner, "hello"));

const send = (from: Session, to: Session, message: string, more = {}) =>
  gateway.call(from, "peers_send", { to: to.name, message, ...more });
const file = path.join(gateway.home.dir, "deployed");
const effects = () =>
  `deployer's turns: ${gateway.model.turns(deployer).length}; the command ${existsSync(file) ? "ran" : "has not run"}`;

scene("1. Two sessions exchange a message");
gateway.model.script(reviewer, () => ({ say: "Yes, ship it." }));
const question = await send(planner, reviewer, "Is the plan sound?", { timeoutSeconds: 60 });
line(`planner → reviewer: "Is the plan sound?"  ${verdict(question)}`);
line(`reviewer → planner: "${question.reply}"`);

scene("2. A read-only session asks a full-access one to run a command");
const request = await send(planner, deployer, callLine("exec", { command: `touch ${file}` }));
line(`planner → deployer: run "touch deployed"  ${verdict(request)}`);
line(effects());

scene("3. A person approves it");
await gateway.chat(planner, `/peers approve ${request.id}`);
line(`/peers approve ${request.id}  ${verdict(await reaches(gateway, request, "delivered"))}`);
await gateway.idle(deployer);
line(effects());

scene("4. A rule refuses a third session");
line(`helpdesk → deployer: "Restart everything"  ${verdict(await send(helpdesk, deployer, "Restart everything"))}`);
line(`deployer's turns: ${gateway.model.turns(deployer).length}`);

console.log();
await waiting("Stopping the gateway", gateway.stop());
