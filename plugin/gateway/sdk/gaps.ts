/** What keeps the plugin from working whole on this gateway. Every copy of the plugin reports here, with or without a service. */
import { shared } from "./shared.ts";

export interface Gap {
  /** A phrase that names what is missing. */
  text: string;
  /** Whether the guard needs it. Guarded calls are then blocked, and mail is held. */
  closes: boolean;
  /** What to do, if not to change releases. */
  fix?: string;
}

const bySource = shared("gaps", () => new Map<string, Gap[]>());

/** Replaces what this source has reported before. Gaps stay in the order of their discovery, so a cause comes first. */
export function reportGaps(source: string, gaps: Gap[]): void {
  if (gaps.length > 0) bySource.set(source, gaps);
  else bySource.delete(source);
}

/** Several parts can fail for one cause, which closes if any of them does. */
export function allGaps(): Gap[] {
  const byText = Map.groupBy([...bySource.values()].flat(), ({ text }) => text);
  return [...byText].map(([text, gaps]) => ({
    text,
    closes: gaps.some(({ closes }) => closes),
    fix: gaps.find(({ fix }) => fix)?.fix,
  }));
}

/** Why the gateway cannot be guarded, if it cannot. */
export function whyUnguarded(): string | undefined {
  const texts = allGaps().flatMap(({ text, closes }) => (closes ? text : []));
  const more = texts.length > 1 ? `, and ${texts.length - 1} more things are missing` : "";
  return texts[0] && `the peers plugin cannot guard this gateway: ${texts[0]}${more}`;
}
