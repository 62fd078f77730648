/** A simulated gateway for the tests of the tools and the socket. */
import type { TestContext } from "node:test";
import type { Peer } from "../../plugin/mail/sessions/directory.ts";
import { Simulation } from "../../plugin/simulator/simulation.ts";
import { peersHistory } from "../../plugin/tools/history.ts";
import { peersList } from "../../plugin/tools/list.ts";
import type { Records, Row } from "../../plugin/tools/records.ts";
import { peersSend } from "../../plugin/tools/send.ts";
import { peersStatus } from "../../plugin/tools/status.ts";
import type { Json } from "../harness/tool-surface.ts";

export const FULL = { powers: { mode: "full", sandboxed: false, exec: true } };

export function peer(name: string, fields: Partial<Peer> = {}): Peer {
  const { agent = "main" } = fields;
  const key = `agent:${agent}:${name}`;
  const powers = { mode: "guarded", sandboxed: false, exec: true };
  return {
    id: key,
    key,
    agent,
    name,
    label: name,
    kind: "other",
    sessionId: `first-${key}`,
    startedAt: 0,
    powers,
    ...fields,
  };
}

export function simulate(t: TestContext, policy: object = { visibility: "all" }) {
  const simulation = new Simulation({ policy: { gateway: () => policy } });
  t.after(() => simulation[Symbol.dispose]());
  const add = (name: string, fields?: Partial<Peer>): Peer => {
    const session = peer(name, fields);
    simulation.host.directory.add(session);
    return session;
  };
  return { simulation, add, mail: simulation.mail, host: simulation.host };
}

/** Adds the four tools, over transcripts that a test fills. `reads` names each transcript that was read. */
export function withTools(t: TestContext, policy?: object) {
  const world = simulate(t, policy);
  const transcripts = new Map<Peer, Row[]>();
  const reads: string[] = [];
  const records: Records = {
    transcript(session, { limit, offset = 0 }) {
      reads.push(session.name!);
      const rows = transcripts.get(session) ?? [];
      const end = Math.max(rows.length - offset, 0);
      return { rows: rows.slice(Math.max(end - limit, 0), end), more: end > limit };
    },
    mask: (text) => text.replace(/sk-\w{20}/g, "***"),
    tasks: () => [],
    inbox: () => ({ none: "it is simulated" }),
  };
  const tools = [peersList(records), peersSend, peersHistory(records), peersStatus(records)];
  const call = async (caller: Peer, name: string, args = {}, maxResultChars?: number): Promise<Json> => {
    const tool = tools.find((each) => each.name === name)!;
    return JSON.parse(JSON.stringify(await tool.run({ mail: world.mail, caller, maxResultChars }, args)));
  };
  return { ...world, transcripts, reads, tools, call };
}
