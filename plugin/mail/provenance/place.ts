/** Where a turn or a message stands in its task. */

/** One step on the way here: a message, a spawn, a held call or a request for an idle notice. */
export interface Cause {
  /** The id of the message, the sub-agent or the request. */
  id: string;
  /** The session to which its result comes back, and the run in which that session took the step. */
  by?: string;
  run?: string;
}

export interface Place {
  task: string;
  /** The steps that have yet to come back, oldest first, as in a call stack. A message's last cause is itself. */
  causes: Cause[];
}

export function placeAfter({ task, causes }: Place, cause: Cause): Place {
  return { task, causes: [...causes, cause] };
}

/** The place of a turn in `reader` that begins with what has this place. The reader's own steps have come back. */
export function arrivingAt(reader: string, { task, causes }: Place): Place {
  const own = causes.findIndex(({ by }) => by === reader);
  return { task, causes: own < 0 ? causes : [...causes.slice(0, own), ...causes.slice(own + 1).slice(-1)] };
}

/** The step of `session` that led here, if one did. */
export function stepOf(session: string, { causes }: Place): Cause | undefined {
  return causes.find(({ by }) => by === session);
}
