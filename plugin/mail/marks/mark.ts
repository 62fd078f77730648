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
}

export function withStep(marks: Mark[], step: Step): Mark[] {
  return marks.map(({ name, steps }) => ({
    name,
    steps: [...steps, step].toSpliced(1, Math.max(0, steps.length + 1 - MAX_STEPS)),
  }));
}

export function fromSource(names: string[], step: Step): Mark[] {
  return names.map((name) => ({ name, steps: [step] }));
}

/** Of several marks with one name, the first stays. */
export function distinct(marks: Mark[]): Mark[] {
  return marks.filter((mark, index) => marks.findIndex(({ name }) => name === mark.name) === index);
}
