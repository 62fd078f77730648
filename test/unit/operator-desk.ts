/** The operations on a simulated gateway that has a guarded session, `web`, and a full one, `ops`. */
import type { TestContext } from "node:test";
import type { Peer } from "../../plugin/mail/sessions/directory.ts";
import { answerChat, type Speaker } from "../../plugin/operator/chat.ts";
import type { Desk } from "../../plugin/operator/operation.ts";
import { OPERATIONS } from "../../plugin/operator/operations.ts";
import type { InlineDocuments } from "../../plugin/policy/sources.ts";
import { Simulation } from "../../plugin/simulator/simulation.ts";
import type { Json } from "../harness/tool-surface.ts";

export function openDesk(t: TestContext, policy: InlineDocuments = {}) {
  const simulation = new Simulation({ policy });
  t.after(() => simulation[Symbol.dispose]());
  const { mail, host } = simulation;

  const add = (name: string, mode = "guarded", more: Partial<Peer> = {}): Peer => {
    const { agent = "main", key = `agent:${agent}:${name}` } = more;
    const powers = { mode, sandboxed: false, exec: true };
    const session: Peer = { id: key, key, agent, name, kind: "other", root: "/project", powers, ...more };
    host.directory.add(session);
    return session;
  };
  const [web, ops] = [add("web"), add("ops", "full")];
  const desk: Desk = {
    mail,
    by: "the owner",
    here: ops.id,
    mask: (text) => text.replace(/sk-\w+/g, "***"),
    checks: [],
  };

  return {
    simulation,
    desk,
    add,
    web,
    ops,
    run: (name: string, params: object = {}): Promise<Json> =>
      OPERATIONS.find((operation) => operation.name === name)!.run(desk, params),
    chat: (line: string, speaker: Speaker = { owner: true }) => answerChat(desk, speaker, line),
    send: (text: string, from = web, to: string | Peer = ops) => mail.sender.send({ from, to, text }),
  };
}
