/** The operations on a simulated gateway that has a guarded session, `web`, and a full one, `ops`. */
import type { TestContext } from "node:test";
import type { Peer } from "../../../plugin/mail/sessions/directory.ts";
import { answerChat, type Speaker } from "../../../plugin/operator/chat.ts";
import type { OperationContext } from "../../../plugin/operator/operation.ts";
import { OPERATIONS } from "../../../plugin/operator/operations.ts";
import type { InlineDocuments } from "../../../plugin/policy/sources.ts";
import { Simulation } from "../../../plugin/simulator/simulation.ts";
import type { Json } from "../../harness/tool-surface.ts";

/** The policy that `confined` needs. */
export const CONFINING: InlineDocuments = {
  gateway: () => ({ reach: "all", rules: [{ id: "apart", to: { agent: "apart" }, inbound: "confine" }] }),
};

export function openContext(t: TestContext, policy: InlineDocuments = {}) {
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
  const desk: OperationContext = {
    mail,
    by: "the owner",
    admin: true,
    here: ops.id,
    mask: (text) => text.replace(/sk-\w+/g, "***"),
    checks: [],
  };

  /** As the owner on a phone, unless another speaker is given. */
  const answer = (line: string, speaker: Partial<Speaker> = {}) =>
    answerChat(desk, { owner: true, timeZone: "Asia/Tokyo", ...speaker }, line);

  return {
    simulation,
    desk,
    add,
    web,
    ops,
    run: (name: string, params: object = {}): Promise<Json> =>
      OPERATIONS.find((operation) => operation.name === name)!.run(desk, params),
    answer,
    /** As in the Control UI, unless another speaker is given. */
    chat: async (line: string, speaker: Partial<Speaker> = { scopes: ["operator.admin"] }) =>
      (await answer(line, speaker)).markdown,
    /** The id of a message that has gone to a side session. */
    async confined(): Promise<string> {
      const id = (
        await mail.sender.send({ from: web, to: add("kept apart", "full", { agent: "apart" }), text: "aside" })
      ).id;
      await simulation.tick();
      return id;
    },
    send: (text: string, from = web, to: string | Peer = ops) => mail.sender.send({ from, to, text }),
  };
}
