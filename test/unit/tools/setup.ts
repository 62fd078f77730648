/** A simulated gateway for the tests of the tools and the socket. */
import type { TestContext } from "node:test";
import type { Peer } from "../../../plugin/mail/sessions/directory.ts";
import { Simulation } from "../../../plugin/simulator/simulation.ts";
import { peersHistory } from "../../../plugin/tools/history.ts";
import { peersList } from "../../../plugin/tools/list.ts";
import type { Records, Row } from "../../../plugin/tools/records.ts";
import { peersSend } from "../../../plugin/tools/send.ts";
import { peersStatus } from "../../../plugin/tools/status.ts";
import type { Json } from "../../harness/tool-surface.ts";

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

/** Three sessions whose turns last until the test ends them. */
export function three(t: TestContext, policy = {}) {
  const world = withTools(t, policy);
  const { simulation, host, add } = world;
  host.model = () => undefined;
  const [a, b, c] = ["a", "b", "c"].map((name) => add(name));
  const read = ({ id }) =>
    host
      .transcript(id)
      .flatMap(({ kind, text }) => (kind === "answer" ? [] : text))
      .join("\n");
  const ask = async (from, to, more = {}) => {
    const { id } = await simulation.mail.sender.send({ from, to, text: "question", wantsReply: true, ...more });
    await simulation.settled();
    return id;
  };
  const finish = async ({ id }, text?) => {
    host.endTurn(id, text);
    await simulation.tick();
  };
  const nextTurnOf = (session) => (host.beginTurn(session.id), read(session));
  return { ...world, a, b, c, read, ask, finish, nextTurnOf };
}
