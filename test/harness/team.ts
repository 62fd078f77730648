/** A gate under the recommended preset. `main` and `ops` run any command, and `research` and `desk` run none. */
import { Gate } from "./gate.ts";

const NO_SHELL = { tools: { exec: { mode: "deny" } } };

export class Team extends Gate {
  readonly main = this.session({ agent: "main", createdAt: 1 });
  readonly ops = this.session({ agent: "ops", createdAt: 1 });
  readonly research = this.session({ agent: "research", createdAt: 1 });
  readonly desk = this.session({ agent: "desk", createdAt: 1 });

  constructor() {
    const policy = { extends: "preset:recommended", limits: { maxBurst: 1000 } };
    super({ policy, agents: { ops: {}, research: NO_SHELL, desk: NO_SHELL } });
    this.mail.skipSyncs();
    this.simulation.host.model = () => undefined;
  }

  /** Begins a turn that mail did not start. */
  turn({ key }, by = "owner"): void {
    this.simulation.host.origins.set(key, { by, isPerson: by !== "job" });
    this.simulation.host.beginTurn(key);
  }

  async finish({ key }): Promise<void> {
    this.simulation.host.endTurn(key, "over");
    await this.simulation.tick();
  }

  /** Ends a session's turn, and begins another. */
  async again(session, by?): Promise<void> {
    await this.finish(session);
    this.turn(session, by);
  }

  /** Gives the session that reads the message. */
  async send(from, to, more = {}) {
    const request = { from: await this.directory.get(from.key), to: to.key, text: this.simulation.host.newId() };
    const { id } = await this.mail.sender.send({ ...request, ...more });
    await this.simulation.tick();
    return { key: this.mail.messages.get(id).reader ?? to.key, agent: to.agent };
  }

  /** The status of a command in this session. */
  async runs(session, command = "./check.sh"): Promise<string> {
    return (await this.use(session, "exec", { command })).status;
  }
}
