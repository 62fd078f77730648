/** A mark says what a session's context holds. It travels with all that the session writes. */

/** The first step and the latest ones are kept. */
const MAX_STEPS = 5;

/** One thing that a session did, such as "called web_fetch". */
export interface Step {
  at: number;
  session: string;
  did: string;
}

export interface Mark {
  name: string;
  /** How it came here, from its source on. */
  steps: Step[];
  /** A side session has it only from the confined mail that it was given. */
  lent?: true;
}

export function withStep(marks: Mark[], step: Step): Mark[] {
  return marks.map(({ steps, ...mark }) => ({
    ...mark,
    steps: [...steps, step].toSpliced(1, Math.max(0, steps.length + 1 - MAX_STEPS)),
  }));
}

export function fromSource(names: string[], step: Step): Mark[] {
  return names.map((name) => ({ name, steps: [step] }));
}

/** Of several marks with one name, the first stays, though one that is only lent gives way. */
export function distinct(marks: Mark[]): Mark[] {
  return [...Map.groupBy(marks, ({ name }) => name).values()].map((same) => same.find(({ lent }) => !lent) ?? same[0]!);
}
