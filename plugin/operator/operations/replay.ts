import { setImmediate as yieldThread } from "node:timers/promises";
import type { AuditRow } from "../../mail/ledger/ledger.ts";
import { checkSource } from "../../policy/check.ts";
import { formatDiagnostic } from "../../policy/document/diagnostic.ts";
import { compileLayer } from "../../policy/layer.ts";
import { endsOf, maskedPreview, timeOf, type Ends } from "../lookup.ts";
import { BadRequest, defineOperation } from "../operation.ts";
import { Replay, type Replayed } from "../replay/replay.ts";
import { reportOf } from "../replay/report.ts";
import { decidedSince, runsUnasked, type Decided } from "../suggest/decisions.ts";

const ENTRIES_AT_ONCE = 200;

export const replay = defineOperation({
  name: "replay",
  scope: "operator.admin",
  summary: "Say which logged decisions a draft of the policy would change",
  words: ["policy"],

  async run(context, { policy, layer = "gateway", since: typed }): Promise<Replayed> {
    const { mail } = context;
    if (typeof policy === "string" && !/^preset:/i.test(policy))
      throw new BadRequest("give a document or preset:NAME; to replay a file, use a terminal or the Peers page");
    const value = typeof policy === "string" ? { extends: policy } : policy;
    const origin = { name: "draft", value, folder: mail.policy.folderOf(layer) };
    const { errors, document } = checkSource(() => ({ origins: [origin] }), layer);
    if (!document) throw new BadRequest(errors.map(formatDiagnostic).join("\n"));

    const run = new Replay(layer, document);
    const since = timeOf(typed, mail.host.now());
    const last = mail.ledger.entries({ limit: 1 })[0]?.seq ?? 0;
    for (let after = 0; after < last; await yieldThread()) {
      const rows = mail.ledger.entries({ since, after, limit: ENTRIES_AT_ONCE });
      for (const row of rows) run.add(row, endsOfRow);
      after = rows.at(-1)?.seq ?? last;
    }
    const result = run.result();
    for (const change of result.changed)
      change.preview = change.id && !context.here ? maskedPreview(context, change.id) : undefined;
    const draft = compileLayer(layer, document);
    const isFreed = (one: Decided): boolean =>
      one.message.call !== undefined && one.layer === layer && runsUnasked(draft, one);
    const freed = (await decidedSince(mail, since)).filter(isFreed);
    return {
      ...result,
      calls: { unasked: freed.length, denied: freed.filter(({ isApproved }) => !isApproved).length },
    };
  },

  render: reportOf,
});

function endsOfRow({ from, to }: AuditRow): Ends {
  return endsOf({ from: from!, to: to! });
}
