import type { Mark } from "../../mail/marks/mark.ts";
import { SCRIPT, senderOf, signerOf } from "../../mail/send/drafts.ts";
import { forecast, type Forecast } from "../../mail/send/forecasts.ts";
import { findRecipient } from "../../mail/send/recipients.ts";
import type { Peer } from "../../mail/sessions/directory.ts";
import { addressOf, fold } from "../../mail/sessions/names.ts";
import { describeTerms, type Explanation, type LayerAccount, type ReceiverAccount } from "../../policy/explain.ts";
import { parseTask, sampleTask, TASK_FORM } from "../../policy/own-tests.ts";
import type { InboundQuery } from "../../policy/policy.ts";
import { describeRemedy, type Remedy } from "../../policy/remedy/remedy.ts";
import { grounds, oneLine, sentence } from "../layout.ts";
import { endsOf, sessionNamed, type Ends } from "../lookup.ts";
import { storyOf } from "../mark-story.ts";
import { localTime } from "../narrow.ts";
import { BadRequest, defineOperation, type OperationContext } from "../operation.ts";

export interface Explained extends Ends, Forecast {
  /** The inbound decision, layer by layer, if the message gets that far. */
  inbound?: Omit<Explanation, "changes">;
  /** Where each of the sender's marks came from. */
  senderMarks?: Mark[];
  /** The smallest change that would get the message through, or stop it. */
  remedy?: Remedy;
  /** Sentences that say what would change the outcome. The last is the remedy, if there is one. */
  changes: string[];
}

type Terms = Pick<InboundQuery, "via" | "answer" | "task" | "direct">;

const CHANGES: Partial<Record<Forecast["reason"], string>> = {
  "tool-denied": "Allow peers_send for the sender, in the policy's tools and in the gateway's own tool policy.",
  unreachable: "If the session exists, widen the sender's reach. For a remote sender, add it to remote.publish.",
  ambiguous: "Name the receiver by its key.",
  "thread-target": `Set "threads: allow" in the policy, or send to the thread's parent if it has a session.`,
  "leaves-machine":
    "A person can approve the message. It is held because isolatePeerMachines is set or a layer is invalid.",
  forwarded: "The other gateway's policy decides. Run explain there.",
};

export const explain = defineOperation({
  name: "explain",
  scope: "operator.read",
  summary: "Say what a message from one session to another would meet, and why",
  words: ["from", "to"],

  async run({ mail }, params): Promise<Explained> {
    const from = fold(params.from) === "script" ? undefined : await sessionNamed(mail, params.from);
    const { answer } = params;
    if (answer && !from) throw new BadRequest("a script is never asked, so it cannot answer");
    const target = await findRecipient(mail, { from, to: params.to, answer });
    // The question led to its answer, so the asker is an earlier sender.
    const via = answer && "session" in target ? [mail.policy.partyOf(target.session)] : [];
    const task = typeof params.task === "string" ? parseTask(params.task) : sampleTask(params.task);
    if (!task) throw new BadRequest(TASK_FORM);
    // A script without a token begins a stranger's task.
    if (!from && !params.task) task.by = "stranger";
    const terms = { via, answer, task, direct: params.direct };
    const [result, to] = forecast(mail, from, target, { ...terms, taskFacts: task });
    const ends = endsOf({
      from: from ? addressOf(from) : { id: "script", name: "script" },
      to: to ? addressOf(to) : { id: params.to, name: params.to },
    });
    const meant = to ?? (await sessionNamed(mail, params.to).catch(() => undefined));
    const remedy = meant && remedyOf(mail, from, meant, result, terms);
    const last = remedy ? [describeRemedy(remedy)] : [];
    if (!to || to.gateway) {
      const advice = remedy && !to ? undefined : CHANGES[result.reason];
      return { ...ends, ...result, remedy, changes: [...(advice ? [advice] : []), ...last] };
    }
    const { changes, ...inbound } = explainInbound(mail, from, to, result, terms);
    const senderMarks = from && mail.marks.of(from);
    return { ...ends, ...result, inbound, senderMarks, remedy, changes: [...changes, ...last] };
  },

  render({ fromName, toName, outcome, detail, inbound, changes, senderMarks, ...verdict }, screen) {
    const why = outcome === verdict.reason ? "" : ` (${grounds(verdict)})`;
    return [
      `A message from ${oneLine(fromName)} to ${oneLine(toName)}: ${outcome}${why}`,
      ...(detail ? [`Cause: ${sentence(detail)}`] : []),
      ...(outcome === "confined" && inbound?.decision.terms ? [describeTerms(inbound.decision.terms)] : []),
      ...(inbound
        ? [`The sender is ${inbound.sender.class}: ${inbound.sender.why}`, describePowers(inbound.sender)]
        : []),
      ...(senderMarks ?? []).map((mark) => `  ${storyOf(mark, (at) => localTime(at, screen.timeZone))}`),
      ...describeReceiver("The receiver", inbound?.receiver),
      ...describeReceiver("Its root session", inbound?.root),
      ...(changes.length > 0 ? ["", "To change that:", ...changes.map((change) => `- ${change}`)] : []),
    ];
  },
});

function explainInbound(
  mail: OperationContext["mail"],
  from: Peer | undefined,
  to: Peer,
  { reason }: Forecast,
  terms: Terms,
): Explanation {
  const query = { to, pass: reason === "trusted" ? reason : undefined, toMarks: mail.marks.namesOf(to) };
  if (!from) return mail.policy.explain({ ...query, ...terms, from: { kind: "script", class: "unknown" } });
  const signer = signerOf(from, to);
  const sender = senderOf(mail, from, signer);
  const { sends, why } = mail.policy.classOf(signer);
  return mail.policy.explain({ ...query, ...terms, from: sender }, sender.class === sends ? why : undefined);
}

/** Nothing, if what settles the message is not in the policy or the config. */
function remedyOf(
  mail: OperationContext["mail"],
  from: Peer | undefined,
  to: Peer,
  { reason, layer }: Forecast,
  terms: Terms,
): Remedy | undefined {
  if (["self", "ambiguous", "policy-invalid"].includes(reason) || (reason === "setting" && !layer)) return undefined;
  if (to.incognito || to.id === from?.id || (to.gateway && (!from || from.gateway))) return undefined;
  const query: InboundQuery = {
    from: from ? senderOf(mail, from, signerOf(from, to)) : SCRIPT.sender,
    to,
    toMarks: mail.marks.namesOf(to),
    pass: reason === "trusted" ? reason : undefined,
    ...terms,
    via: terms.answer ? [mail.policy.partyOf(to)] : [],
  };
  return mail.policy.remedy({
    query,
    from: from?.gateway ? undefined : from,
    unpublished: from?.gateway !== undefined && !mail.directory.remote?.publishes?.(to),
    hasKey: (key) => !/:cron:.*:run:/.test(key),
  });
}

function describePowers({ powers, marks }: { powers: readonly string[]; marks: string[] }): string {
  return `  Its powers: ${powers.join(", ") || "none"}. Its marks: ${oneLine(marks.join(", ")) || "none"}.`;
}

function describeReceiver(who: string, account?: ReceiverAccount): string[] {
  return account
    ? [`${who} is ${account.class}: ${account.why}`, describePowers(account), ...account.layers.map(describeLayer)]
    : [];
}

function describeLayer({ layer, value, rules, observing, invalid }: LayerAccount): string {
  const notes = [
    ...rules.map(({ id, inbound }) => `rule ${oneLine(id)} says ${inbound}`),
    ...(observing ? ["only observing"] : []),
    ...(invalid ? ["invalid"] : []),
  ];
  return `  ${layer.padEnd(8)} ${value ?? "sets nothing"}${notes.length > 0 ? ` (${notes.join("; ")})` : ""}`;
}
