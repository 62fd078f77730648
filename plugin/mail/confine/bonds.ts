/** Which confined mail each session has been given in a task, and so on which terms it works for the rest of that task. */
import { allOf } from "../../policy/confinement.ts";
import type { Party } from "../../policy/session.ts";
import type { KeyValueTable } from "../../store/key-value-table.ts";
import type { Base } from "../ledger/ledger.ts";
import { distinct } from "../marks/mark.ts";
import type { Address, Message } from "../message.ts";
import type { Peer } from "../sessions/directory.ts";
import type { Bond } from "../task.ts";

const MAX_MESSAGES = 20;

/** A message, or other text that policy has confined: a spawn's, a job's or a report's. */
export type Confined = Pick<Bond, "from" | "sender" | "marks" | "layer" | "rule" | "terms"> & { id?: string };

export class Bonds {
  readonly #ports: Base;
  /** By session and author, confined text that the host will put into the session's next prompt. */
  readonly #coming: KeyValueTable<Confined>;

  constructor(ports: Base) {
    this.#ports = ports;
    this.#coming = ports.store.table("coming-bonds", { expires: true });
  }

  of(session: string, task?: string): Bond | undefined {
    return task ? this.#ports.tasks.get(task)?.bonds?.[session] : undefined;
  }

  /** The bond of a session's turn. A sub-agent whose spawn is still being reported has the one that it is about to get. */
  now({ id, parent }: Pick<Peer, "id" | "parent">): Bond | undefined {
    const { provenance } = this.#ports;
    const taskOf = (session: string): string | undefined => provenance.placeOf(provenance.current(session))?.task;
    const task = taskOf(id);
    if (task || !parent || provenance.spawnOf(id)) return this.of(id, task);
    return this.#forChild(parent.id, id, taskOf(parent.id));
  }

  /** Call it in the commit that hands these messages to a run. A task's record that has gone is made again. */
  addFrom(session: string, messages: Message[]): void {
    for (const message of messages.filter(({ confined, inPlace, call }) => (confined ?? inPlace) && !call)) {
      this.#ports.tasks.open(message.task, { session: message.from, origin: { by: "stranger" } }).keep([]);
      // A confined sender signs in its agent's name, but works for those who wrote to it.
      const writers = [message.causes.at(-1)?.by, message.author?.id, message.from.id];
      const behind = writers.flatMap((writer) => (writer && this.of(writer, message.task)?.agents) || []);
      this.add(session, message.task, { ...message, terms: message.inPlace && message.terms }, behind);
    }
  }

  add(
    session: string,
    task: string,
    { id, from, sender, marks, layer, rule, terms }: Confined,
    behind: string[] = [],
  ): void {
    this.#join(session, task, {
      terms,
      messages: id ? [id] : [],
      agents: [...new Set([senderAgentOf(sender), ...behind])].sort(),
      from,
      sender,
      marks,
      layer,
      rule,
    });
  }

  expectText(session: string, { from, sender, marks, layer, rule, terms }: Confined): void {
    this.#coming.put({ from, sender, marks, layer, rule, terms }, session, from.id);
  }

  /** A turn is starting, and reads the text that was expected for its session. */
  turnStarts(session: Address): void {
    const { store, tasks } = this.#ports;
    for (const confined of this.#coming.all(session.id)) {
      store.transaction(() => {
        const { task } = tasks.begin(session);
        this.add(session.id, task, confined);
        tasks.noteMarks(session.id, confined.sender.marks ?? []);
        this.#coming.delete(session.id, confined.from.id);
      });
    }
  }

  /** Policy lets a spawn into this agent go ahead on terms. The sub-agent has no id yet. */
  expectChild(parent: string, agent: string, task: string, confined: Confined): void {
    this.add(childOf(parent, agent), task, confined);
  }

  /** A sub-agent works on the terms of its parent, and on those of its spawn. */
  noteSpawn(parent: string, child: string, task?: string): void {
    const bond = this.#forChild(parent, child, task);
    if (bond) this.#join(child, task!, bond);
  }

  #forChild(parent: string, child: string, task?: string): Bond | undefined {
    const bonds = [this.of(parent, task), this.of(childOf(parent, child.split(":")[1]!), task)];
    return bonds.reduce((first, second) => (first && second ? joined(first, second) : (first ?? second)));
  }

  #join(session: string, task: string, bond: Bond): void {
    this.#ports.tasks.change(task, ({ bonds = {} }) => ({
      bonds: { ...bonds, [session]: bonds[session] ? joined(bonds[session], bond) : bond },
    }));
  }
}

/** A sender as a remembered approval names it. */
export function senderAgentOf({ agent, gateway }: Party): string {
  return [agent ?? "a script", gateway].filter(Boolean).join("@");
}

function childOf(parent: string, agent: string): string {
  return `a child of ${parent} in ${agent}`;
}

function joined(earlier: Bond, later: Bond): Bond {
  const terms = [earlier, later].flatMap((bond) => bond.terms ?? []);
  return {
    ...later,
    terms: terms.length > 0 ? allOf(...terms) : undefined,
    messages: [...new Set([...earlier.messages, ...later.messages])].slice(-MAX_MESSAGES),
    agents: [...new Set([...earlier.agents, ...later.agents])].sort(),
    marks: distinct([...(earlier.marks ?? []), ...(later.marks ?? [])]),
  };
}
