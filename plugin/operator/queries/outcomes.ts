/** What became of holds that have ended: who decided, whether a call ran, and what its session said then. */
import type { AuditEntry } from "../../mail/ledger/ledger.ts";
import type { Verdict } from "../../mail/message.ts";
import { defineOperation, type OperationContext } from "../operation.ts";

const SAID_CHARS = 2000;

export interface Ending extends Pick<Verdict, "status" | "reason">, Pick<AuditEntry, "by" | "outcome"> {
  id: string;
  /** Only an admin is told. */
  said?: string;
  /** Nothing more will be learnt of it. */
  isFinal: boolean;
}

export const outcomes = defineOperation({
  name: "outcomes",
  scope: "operator.approvals",
  summary: "Say what became of holds",

  async run(context, { ids }) {
    const endings: Ending[] = [];
    for (const id of ids) endings.push(...(await endingOf(context, id)));
    return { endings };
  },
});

async function endingOf({ mail, admin, mask }: OperationContext, id: string): Promise<Ending[]> {
  const [message, entries] = [mail.messages.get(id), mail.ledger.entries({ id, limit: 50 })];
  if (!message || !entries.some(({ status }) => status === "held")) return [];
  const { status, reason, call } = message;
  const { by } = entries.findLast((entry) => entry.by !== undefined || entry.status === "held")!;
  const { outcome, run } = entries.findLast((entry) => entry.outcome) ?? {};
  const session = admin && run ? await mail.directory.get(run.session) : undefined;
  const result =
    session && (await mail.background.attemptAsync("reading a turn", () => mail.host.resultOf(session, run!.id)));
  const said = result?.kind === "done" && result.text ? mask(result.text, SAID_CHARS) : undefined;
  const isFinal = call
    ? reason !== "approved" || (outcome !== undefined && result?.kind !== "pending")
    : status !== "queued";
  return [{ id, status, reason, by, outcome, said, isFinal }];
}
