/** What must be so for each status and reason to be the truth. */
import type { AuditRow } from "../../../plugin/mail/ledger/ledger.ts";
import { mayBeHeld, verdictsOn, type Letter } from "./letter.ts";
import type { Reality } from "./reality.ts";

const SHORTEST_DEADLINE_MS = 5 * 60_000;
const PASSING_FAULT_MS = 60_000;
const ATTEMPTS = 5;

export function whyUntrue(world: Reality, letter: Letter, { status, reason }: AuditRow): string | undefined {
  const unless = (so: unknown, otherwise: string) => (so ? undefined : otherwise);
  const to = world.exists(letter.receiver) ? letter.receiver : undefined;
  if (status === "failed" && world.time - (letter.untracedSince ?? Infinity) >= PASSING_FAULT_MS)
    letter.mayHaveArrived = true;
  if (status === "failed" && letter.mayHaveArrived) return undefined;
  // A deleted session takes its transcript along, and with it the only proof of a delivery that was not yet recorded.
  if (letter.given && status !== "delivered" && to) return "it was given";

  if (!to && (status === "queued" || status === "held" || status === "refused") && letter.isAdmitted)
    return "its receiver is gone";

  if (letter.isForPerson) return unless(status === "expired" && letter.statuses.length === 0, "it has no receiver");

  switch (status) {
    case "handed-off":
    case "queued": {
      const approved = letter.approvedFor || letter.decision === "approve" || letter.decision === "always";
      return unless(reason !== "approved" || approved, "nobody approved it");
    }
    case "delivered":
      return unless(letter.given, "no model was given it");
    case "denied":
      return unless(letter.decision === "deny", "nobody denied it");
    case "dropped":
      return unless(letter.statuses.at(-1) === "held", "it was not held");
    case "failed":
      return unless(
        letter.handOvers >= ATTEMPTS || letter.statuses.at(-1) === "handed-off",
        "it was not tried often enough",
      );
    case "expired":
      return reason === "timeout"
        ? unless(world.elapsed - letter.sentAt >= SHORTEST_DEADLINE_MS, "no deadline has passed")
        : unless(!to || to.archived, "its receiver is still there");
    case "held":
      return unless(world.faults.struck || mayBeHeld(world, letter), "policy does not hold it");
    case "refused": {
      const byPolicy = reason === "setting" || reason === "rule" || reason === "policy-invalid";
      return unless(
        !byPolicy || letter.notice || verdictsOn(world, letter).includes("refuse"),
        "policy does not refuse it",
      );
    }
  }
}
