/** `openclaw-peers explain`: what a message from one session to another would meet, and why. */
import { sentence } from "../operator/layout.ts";
import { configuredOf } from "../policy/config/configured.ts";
import { hasTool } from "../policy/config/tools.ts";
import type { Diagnostic } from "../policy/document/diagnostic.ts";
import { describeTerms, type Explanation, type LayerAccount } from "../policy/explain.ts";
import { parseTask, TASK_FORM } from "../policy/own-tests.ts";
import { fold } from "../policy/pattern.ts";
import type { Decision } from "../policy/policy.ts";
import { describeRemedy, type Remedy } from "../policy/remedy/remedy.ts";
import { selects } from "../policy/selector.ts";
import { checkSend, type Stop } from "../policy/send-checks.ts";
import type { Party } from "../policy/session.ts";
import { describedSession, type Described } from "./described-session.ts";
import { policyOf, type LayerOptions } from "./given-policy.ts";
import { exitWith, print, printDiagnostics, printJson, printTable, WrongUse } from "./output.ts";
import { readConfig } from "./survey/config.ts";
import { assumptionsOf, turnedOff } from "./survey/plugin-state.ts";

const SCRIPT: Party = { kind: "script", class: "unknown" };
const COLOURS = { accept: "green", confine: "cyan", hold: "yellow", refuse: "red" } as const;

export interface ExplainOptions extends LayerOptions {
  via?: string[];
  answer?: boolean;
  task?: string;
  direct?: boolean;
  json?: boolean;
}

export interface Explained extends Explanation {
  /** What would refuse a `peers_send` before the inbound decision is reached. */
  stop?: Stop;
  /** The smallest change that would get the message through, or stop it. It is also the last of `changes`. */
  remedy?: Remedy;
  /** What the answer assumes of the config. */
  notes: string[];
  errors: Diagnostic[];
}

export function explain(from: string, to: string, options: ExplainOptions): void {
  const result = explained(from, to, options);
  exitWith(result.errors.length === 0);
  if (options.json) return printJson(result);

  const { sender, receiver, decision, stop, changes, notes, errors } = result;
  printDiagnostics({ errors });
  printTable([
    ["sender", from, sender.class, sender.why],
    ["receiver", to, receiver.class, receiver.why],
  ]);
  print();
  for (const [who, { powers, marks }] of Object.entries({ sender, receiver })) {
    print(
      `The ${who} has the powers: ${powers.join(", ") || "none"}${marks.length > 0 ? `; and the marks: ${marks.join(", ")}` : ""}.`,
    );
  }
  print();
  printTable(receiver.layers.map((layer) => [layer.layer, layer.value ?? "-", sourceOf(layer)]));
  print();
  print(`Result: ${decision.inbound}, ${groundsOf(decision)}.`, COLOURS[decision.inbound]);
  if (decision.terms) print(describeTerms(decision.terms));
  if (stop) print(`But peers_send is refused before that, as ${stop.reason}: ${stop.why}.`, "red");
  for (const note of notes) print(note, "dim");
  print();
  print("What would change it:");
  for (const change of changes) print(`- ${change}`);
}

export function explained(fromText: string, toText: string, options: ExplainOptions): Explained {
  const read = options.config === undefined ? undefined : readConfig(options.config);
  const policy = policyOf(options, read?.config ?? {});
  const senderOf = (text: string, id: string): Described | undefined => {
    const session = fold(text) === "script" ? undefined : describedSession(text, id, read?.config);
    return session?.kind === "script" ? undefined : session;
  };

  const from = senderOf(fromText, "sender");
  const to = senderOf(toText, "receiver");
  if (!to || to.gateway) throw new WrongUse("the receiver must be a session of this gateway, whose policy decides");
  // Only the sender is sure to have had a turn.
  const partyOf = (one?: Described, own = one && policy.lastingMarksOf(one)): Party =>
    one ? { ...policy.partyOf(one), marks: [...new Set([...(one.marks ?? []), ...own!])] } : SCRIPT;
  const receiver = partyOf(to, policy.marksOf(to));
  const via = (options.via ?? []).map((text) => partyOf(senderOf(text, "earlier")));
  const { answer } = options;
  if (answer && !from) throw new WrongUse("a script is never asked, so it cannot answer");
  // An answer follows from a question, so the asker counts as an earlier sender.
  if (answer) via.push(receiver);
  const task = parseTask(options.task ?? (from ? "by=owner" : "by=stranger"));
  if (!task) throw new WrongUse(TASK_FORM);
  const query = { from: partyOf(from), to, toMarks: receiver.marks, via, answer, task, direct: options.direct };
  const publish = read?.config.plugins?.entries?.peers?.config?.remote?.publish ?? [];
  const unpublished = read && !publish.some((one) => selects(one)(policy.partyOf(to)));
  const withheld = read && from && !from.gateway && !hasTool(configuredOf(read.config, from), "peers_send");
  const send = { from, answer, automatic: answer, withheld };
  const stop = checkSend({ policy, remote: { publishes: () => !unpublished } }, send)(to);
  const hasKey = (key: string): boolean => [from, to].some((one) => one?.key === key && one.hasKey);
  const remedy = policy.remedy({ query, from, unpublished, hasKey });
  const { changes, ...explanation } = policy.explain(query, from && policy.classOf(from).why);
  const assumed = read ? assumptionsOf(read.config, explanation.decision.inbound === "confine") : [];
  // Advice on a hold or a layer is of no use for a message that never gets that far.
  const advice = changes.filter((change) => !stop || change.startsWith("If the message"));
  return {
    ...explanation,
    stop,
    remedy,
    changes: [...advice, ...(remedy ? [describeRemedy(remedy, options.config)] : [])],
    notes: [
      ...(read ? turnedOff(options.config!, read.config).map(({ message }) => sentence(message)) : []),
      ...assumed,
    ],
    errors: [...(read?.hidden ?? []), ...policy.layers(to).flatMap(({ problems }) => problems)],
  };
}

function sourceOf({ rules, setting, observing, invalid }: LayerAccount): string {
  const parts = [
    ...rules.map(({ id, inbound, expires }) => `rule ${id}: ${inbound}${expires ? ` for ${expires}` : ""}`),
    setting && `crossSessionInbound: ${setting}`,
    observing && "only observing",
    invalid && "invalid",
  ];
  return parts.filter(Boolean).join("; ");
}

function groundsOf({ reason, layer, rule, detail }: Decision): string {
  if (reason === "cannot-confine") return `as cannot-confine: ${detail}`;
  if (reason === "rule") return `by the rule ${rule} in the ${layer} layer`;
  if (reason === "setting") return `by crossSessionInbound in the ${layer} layer`;
  return reason === "policy-invalid" ? `because the ${layer} layer is invalid` : "by the class table";
}
