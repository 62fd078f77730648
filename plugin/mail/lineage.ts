/** A sub-agent's work and its report belong to the chain of the turn that spawned it, or a spawn would launder one. */
import type { Mail } from "./mail.ts";
import { expose } from "./native.ts";
import type { Turn } from "./turns.ts";

/** Records that a turn's causes have reached a sub-agent. */
export function bequeath(mail: Mail, { causes }: Turn, child: string): void {
  if (causes.length === 0) return;
  const { lineages } = mail.store;
  lineages.put([...new Set([...(lineages.get(child) ?? []), ...causes.map(({ id }) => id)])], child);
}

/** Joins a sub-agent's turn, or the turn that its report starts, to what has reached that sub-agent. */
export function inherit(mail: Mail, turn: Turn, child: string): void {
  const causes = mail.store.lineages.get(child)?.flatMap((id) => mail.store.messages.get(id) ?? []);
  if (causes) expose(mail, turn, causes);
}
