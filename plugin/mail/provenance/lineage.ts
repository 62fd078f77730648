/** A sub-agent's work and its report belong to the chain of the turn that spawned it, or a spawn would launder one. */
import type { Mail } from "../mail.ts";
import { expose } from "../native/sends.ts";
import type { Turn } from "./turns.ts";

/** The turn that inherits: the sub-agent's first one, or the one that its report starts. */
type Heir = "task" | "report";

export function bequeath(mail: Mail, { causes }: Turn, child: string, heir: Heir): void {
  const ids = causes.map(({ id }) => id);
  if (ids.length > 0) mail.store.lineages.put(ids, child, heir);
}

export function inherit(mail: Mail, turn: Turn, child: string, heir: Heir): void {
  const { lineages, messages } = mail.store;
  const causes = lineages.get(child, heir)?.flatMap((id) => messages.get(id) ?? []);
  if (!causes) return;
  // A parent's own words, coming back to it, borrow nothing.
  const borrowed = turn.borrowed || causes.some(({ reason, via }) => reason !== "family" || via.length > 0);
  expose(mail, turn, causes, { borrowed });
  if (heir === "task") lineages.delete(child, heir);
}
