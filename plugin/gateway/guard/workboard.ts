/**
 * Workboard is a bundled plugin on which one agent's card becomes the task of another's worker. The gateway does not say
 * where a worker's turn comes from, so a card is followed as a job is: by its text.
 */
import { BOARD } from "../../mail/provenance/jobs.ts";
import type { Peer } from "../../mail/sessions/directory.ts";
import { sdk } from "../sdk/sdk.ts";
import type { Call, Commit, GuardService, Params, ToolEvent } from "./call.ts";
import { authorsOf, guardHandover } from "./handover.ts";

/** A new card has no id yet, so it is judged now, as a handover to the worker that it names. */
export async function guardNewCards(call: Call): Promise<Commit> {
  const { tool, params, service } = call;
  const everyone = sdk.listAgentIds(service.directory.config());
  const agentOf = (card: Params): string | undefined => sdk.readStringParam(card, "agentId");
  const named =
    tool === "workboard_board_create"
      ? // The board would run this job whenever one of its workers ends.
        params.automationJobId
        ? everyone
        : []
      : tool === "workboard_create"
        ? [agentOf(params) ?? (await service.directory.find("main"))?.agent ?? everyone].flat()
        : ([params.children ?? []].flat() as Params[]).flatMap((card) => agentOf(card) ?? everyone);
  const workers = [...new Set(named)].map((agent) =>
    service.directory.predictSession({ agent, key: "subagent:workboard-new" }),
  );
  const receivers = (await Promise.all(workers)).map((session) => ({
    session,
    own: session.agent === call.caller.agent,
  }));
  return () => guardHandover(call, receivers);
}

/** Any agent can read any card, so the whole board has one set of marks. Whoever changes a card is judged when its worker starts. */
export function markBoard({ mail }: GuardService, caller: Peer, { toolName: tool, params }: ToolEvent): void {
  if (!tool.startsWith("workboard_")) return;
  mail.marks.addCarried(caller, mail.marks.jobs.all(BOARD), `read that with ${tool}`);
  if (!mail.policy.powersOfTool(tool).includes("write")) return;
  mail.marks.jobs.add(caller, { id: BOARD }, {});
  const card = sdk.readStringParam(params, "id") ?? sdk.readStringParam(params, "childId");
  if (card && !caller.key.includes(card))
    mail.marks.jobs.add(caller, { id: BOARD }, { text: `Card id: ${card}`, signed: authorsOf(mail, caller) });
}
