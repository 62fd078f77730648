/** The report of a sub-agent in another agent is judged as an answer, and can confine the turn that reads it. */
import type { Run } from "../../mail/host.ts";
import { distinct } from "../../mail/marks/mark.ts";
import { verdictOf } from "../../mail/message.ts";
import type { Peer } from "../../mail/sessions/directory.ts";
import { addressOf } from "../../mail/sessions/names.ts";
import { UNKNOWN_TASK } from "../../policy/session.ts";
import { sdk } from "../sdk/sdk.ts";
import type { RunContext } from "../service/run-hooks.ts";
import { isReport } from "../sessions/origin.ts";
import type { GuardService } from "./call.ts";
import { runOf } from "./tasks.ts";

/** For a turn that is starting. One that sums up several reports is not told whose they are. */
export async function judgeReports(service: GuardService, parent: Peer, context: RunContext): Promise<void> {
  const { mail, directory } = service;
  const { provenance, tasks } = mail;
  const [origin, run] = [context.inputProvenance, runOf(mail, context)];
  if (!origin || !isReport(origin) || !run) return;
  const source = directory.idOf(origin.sourceSessionKey ?? parent.key, parent.agent);
  const isOwn = (child: string): boolean => provenance.spawnOf(child)?.causes.at(-1)?.by === parent.id;
  const summed =
    origin.sourceTool === "subagent_settle" ? tasks.allOpen().flatMap(({ subagents = [] }) => subagents) : [];
  const children = [...new Set([...summed.filter(isOwn), source])].filter((id) => id !== parent.id);
  if (!provenance.placeOf(run) && children.length > 0) provenance.noteReport(run, children.at(-1)!);
  for (const child of children) await judgeReport(service, parent, child);
}

/** The gateway can put a report into a turn that is under way, with no hook, so it is also judged as its sub-agent ends. */
export function followReports(service: GuardService): void {
  const { events, background, provenance, directory } = service.mail;
  events.on("turn-end", ({ session: child }) => {
    background.start("judging a report", async () => {
      // A visible sub-agent has an ordinary key, and reports once.
      if (!sdk.isSubagentSessionKey(child) && provenance.hasReported(child)) return;
      const place = provenance.spawnOf(child);
      const parent = await directory.get(place?.causes.at(-1)?.by ?? "");
      if (!place || !parent) return;
      await judgeReport(service, parent, child, () => place.task);
      if (provenance.current(parent.id)) await judgeReport(service, parent, child);
    });
  });
}

/** The result of a job that had less power than its reader is judged as an answer, for the reader's next turn. */
export function judgeJobResult({ mail }: GuardService, reader: Peer, author: Peer, run: Run): void {
  const { provenance, policy, judge, confine } = mail;
  const marks = mail.marks.of(author);
  const sender = {
    ...provenance.asSender(author.id, policy.partyOf(author), run),
    marks: marks.map(({ name }) => name),
  };
  if (sender.class === "bypassing" || policy.classOf(reader).receives !== "bypassing") return;
  const taskFacts = { by: "job" as const, marks: sender.marks };
  const ruling = judge.report({ sender, via: provenance.sourcesOfRun(run).via, taskFacts }, reader);
  if (ruling.terms) confine.bonds.expectText(reader.id, { ...ruling, from: addressOf(author), sender, marks });
}

/** `taskOf` gives the task in which the parent reads it, which by default is that of its turn. */
export async function judgeReport(
  { mail }: GuardService,
  parent: Peer,
  id: string,
  taskOf = (): string => mail.tasks.begin(addressOf(parent)).task,
): Promise<void> {
  const { provenance, policy, tasks, confine, judge, ledger } = mail;
  const [agent, spawnedFor] = [id.split(":")[1]!, provenance.spawnOf(id)?.task];
  const inPlace = confine.bonds.of(id, spawnedFor)?.terms;
  if (agent === parent.agent && !inPlace) return;
  // The sub-agent may have been deleted already.
  const child = await mail.directory.get(id);
  const marks = distinct([...(child ? mail.marks.of(child) : []), ...mail.marks.everOf(id)]);
  const party = child ? policy.partyOf(child) : ({ agent, key: id, kind: "other", class: "unknown" } as const);
  const sender = { ...party, marks: marks.map(({ name }) => name), inPlace };
  const record = spawnedFor === undefined ? undefined : tasks.get(spawnedFor);
  const { via } = provenance.sourcesOfLastWords(id);
  const ruling = judge.report({ sender, via, taskFacts: record ? tasks.factsOf(record) : UNKNOWN_TASK }, parent);
  if (!ruling.terms) return;
  const from = child ? addressOf(child) : { id, key: id, name: id };
  mail.transaction(() => {
    const task = taskOf();
    const isNew = confine.bonds.of(parent.id, task)?.from.id !== id;
    confine.bonds.add(parent.id, task, { ...ruling, from, sender, marks });
    tasks.noteMarks(parent.id, sender.class === "bypassing" ? [] : sender.marks, task);
    if (isNew)
      ledger.log({ event: "report", task, from, to: addressOf(parent), ...verdictOf(ruling), status: "handed-off" });
  });
}
