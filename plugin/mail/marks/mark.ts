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
  /** How the mark got here, starting at its source. */
  steps: Step[];
  /** A side session has this mark only because of the confined mail that it was given. */
  fromAsker?: true;
  /** Its source is someone who wrote to a session, and is not an owner. */
  stranger?: true;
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

/** Keeps the first mark of each name, but prefers a mark that is not `fromAsker`. It is a stranger's if any of them is. */
export function distinct(marks: Mark[]): Mark[] {
  return [...Map.groupBy(marks, ({ name }) => name).values()].map((same) => ({
    ...(same.find(({ fromAsker }) => !fromAsker) ?? same[0]!),
    ...(same.some(({ stranger }) => stranger) && { stranger: true }),
  }));
}
