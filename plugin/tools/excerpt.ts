/** Makes one session's words fit for another's prompt: no scaffolding, no credentials, no structure, and not too long. */
import { asText } from "../mail/envelope.ts";
import { plainLine } from "../mail/plain-text.ts";
import type { Records, Row } from "./records.ts";
import { sanitize } from "./sanitizer.ts";

const CUT_MARK = "…(truncated)…";
const MAX_NAME_CHARS = 200;

export interface Excerpt {
  text: string;
  truncated: boolean;
  redacted: boolean;
}

/** Masking comes before the cut, which could leave half a credential that no pattern knows. */
export function excerptOf(records: Records, { role, text }: Row, maxChars: number): Excerpt {
  const said = role === "assistant" ? sanitize(text) : text;
  const masked = records.mask(said);
  const inert = asText(masked);
  const truncated = inert.length > maxChars;
  return {
    text: truncated ? inert.slice(0, maxChars).toWellFormed() + CUT_MARK : inert,
    truncated,
    redacted: !said.startsWith(masked.slice(0, maxChars)),
  };
}

/** Agents choose names, so a name is a peer's text too. */
export function inertName(name: string): string {
  return asText(plainLine(name, MAX_NAME_CHARS));
}

export function isoTime(at: number | undefined): string | undefined {
  return at ? new Date(at).toISOString() : undefined;
}
