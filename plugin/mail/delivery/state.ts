/** Where a message is on its way to a model. Its public status says what was decided, and this says what is being done. */

/** The run that has a message. The host picks the run for a message that it carries, so that one is not known at first. */
export interface Placement {
  run?: string;
  /** The message was that run's prompt, and was not added to a turn that someone else started. */
  opens?: boolean;
  /** It went into a tool's result, where it can be cut: in an envelope at the end, or as the reply that a send returns. */
  inResult?: "envelope" | "reply";
}

/**
 * - `waiting`: policy, people and the clock still have a say.
 * - `offered`: a run was handed it, and only the host can tell what became of it.
 * - `reading`: a model call has it, and a crash could still cut that call off.
 * - `remote`: another gateway has it, and only that gateway's receipts change its status.
 * - `done`: nothing is left to do.
 */
export type Delivery =
  | { state: "waiting" }
  | ({ state: "offered" | "reading"; since: number } & Placement)
  | { state: "remote" }
  | ({ state: "done" } & Placement);

export const DELIVERY_MOVES: Record<Delivery["state"], readonly Delivery["state"][]> = {
  waiting: ["offered", "remote", "done"],
  offered: ["waiting", "offered", "reading", "done"],
  reading: ["offered", "done"],
  remote: [],
  done: [],
};

export function placementOf({ delivery }: { delivery: Delivery }): Placement {
  if (delivery.state === "waiting" || delivery.state === "remote") return {};
  const { run, opens, inResult } = delivery;
  return { run, opens, inResult };
}

export function isInFlight({ delivery }: { delivery: Delivery }): boolean {
  return delivery.state === "offered" || delivery.state === "reading";
}

export function isRemote({ delivery }: { delivery: Delivery }): boolean {
  return delivery.state === "remote";
}

export function isWaiting({ delivery }: { delivery: Delivery }): boolean {
  return delivery.state === "waiting";
}
