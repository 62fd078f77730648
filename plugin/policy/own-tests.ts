/** Runs the `tests` of a policy. */
import type { SampleSession, SampleTask, TestDocument } from "../../schemas/policy.generated.d.ts";
import { classOf, partyOf } from "./classes.ts";
import { contextOf } from "./confinement.ts";
import { oneOf, show } from "./document/diagnostic.ts";
import { decide } from "./inbound.ts";
import type { Layer, Layers } from "./layer.ts";
import { fold, listOf } from "./pattern.ts";
import type { Decision } from "./policy.ts";
import { powersOf } from "./powers.ts";
import type { Party, PermissionClass, Powers, Session, TaskFacts } from "./session.ts";

/**
 * Says how the test fails, or nothing. The layer is judged alone and enforced. A test may hold with its observing rules
 * or without them, so that neither adding such a rule nor observing an old one makes the layer invalid.
 */
export function failureOf(test: TestDocument, layer: Layer): string | undefined {
  return failureWith(test, layer, undefined) && failureWith(test, layer, "all");
}

function failureWith(test: TestDocument, layer: Layer, tried: Layer["tried"]): string | undefined {
  const enforced = layer.trial ?? layer;
  const layers = [{ ...enforced, tried, document: { ...enforced.document, classes: "enforce" as const } }];
  const query = {
    from: sampleParty(test.from ?? {}, "sender", layers),
    to: sampleSession(test.to ?? {}, "receiver"),
    via: listOf(test.via).map((sample) => sampleParty(sample, "earlier", layers)),
    answer: test.answer,
    task: sampleTask(test.task),
    direct: test.direct,
    toMarks: test.to?.marks?.map(fold),
  };
  const decision = decide(query, () => layers);
  const expected = listOf(test.expect);
  const context = decision.terms && contextOf(decision.terms);
  const isElsewhere = test.context && context && test.context !== context;
  if (expected.includes(decision.inbound) && (test.rule ?? decision.rule) === decision.rule && !isElsewhere)
    return undefined;
  const subject = test.name ? `the test ${show(test.name)}` : "this test";
  if (isElsewhere)
    return `${subject} expects the context ${test.context}, but it is ${context}; change the policy or the test`;
  const wanted = oneOf(expected) + (test.rule === undefined ? "" : ` by the rule ${show(test.rule)}`);
  return `${subject} expects ${wanted}, but ${causeOf(decision)} gives ${decision.inbound}; change the policy or the test`;
}

function causeOf({ reason, rule }: Decision): string {
  if (reason === "rule") return `the rule ${show(rule)}`;
  return reason === "setting" ? "crossSessionInbound" : "the class table";
}

const POWERS_OF_CLASS: Record<PermissionClass, Powers> = {
  bypassing: { mode: "full", sandboxed: false, exec: true },
  prompting: { mode: "guarded", sandboxed: false, exec: true },
  unknown: { opaque: "its class is given as unknown", sandboxed: false, exec: true },
};

function sampleSession(sample: SampleSession, id: string): Session {
  const { agent = "main", kind = "other", project = "shared", channel, gateway } = sample;
  const { mode = "guarded", sandboxed = false, exec = true, bypassAvailable } = sample;
  const powers = sample.class ? POWERS_OF_CLASS[sample.class] : { mode, sandboxed, exec, bypassAvailable };
  return {
    id,
    agent,
    key: sample.key ?? `agent:${agent}:${id}`,
    kind,
    channel,
    gateway,
    project,
    powers: { ...powers, given: sample.powers },
  };
}

function sampleParty(sample: SampleSession, id: string, layers: Layers): Party {
  if (sample.kind === "script") return { kind: "script", class: "unknown" };
  const session = sampleSession(sample, id);
  const { sends } = classOf({ ...session, gateway: undefined }, session.gateway === undefined ? layers : []);
  const party = partyOf(session, sends, powersOf(session, layers).sends, layers);
  return { ...party, marks: [...party.marks!, ...(sample.marks ?? []).map(fold)] };
}

export function sampleTask({ by = "owner", mark, marks = [] }: SampleTask = {}): TaskFacts {
  return { by, marks: [...listOf(mark), ...marks].map(fold) };
}

/** For a command line: `by=stranger,marks=untrusted+private`. It gives nothing for any other form. */
export function parseTask(text: string): TaskFacts | undefined {
  const fields = text.split(",").map((field) => field.split("=").map(fold));
  const {
    by = "owner",
    mark,
    marks = mark,
    ...others
  } = Object.fromEntries(fields) as Record<string, string | undefined>;
  const origin = (["owner", "job", "stranger"] as const).find((each) => each === by);
  const isValid = origin && fields.every(({ length }) => length === 2) && Object.keys(others).length === 0;
  return isValid ? { by: origin, marks: marks?.split("+").map(fold) ?? [] } : undefined;
}

export const TASK_FORM = "describe a task as in by=stranger,marks=untrusted, where by is owner, job or stranger";
