/** Makes one session's words fit for another's prompt: no scaffolding, no credentials, no structure, and not too long. */
import { asText } from "../mail/text/envelope.ts";
import type { Records, Row } from "./records.ts";
import { sanitize } from "./sanitizer.ts";

const CUT_MARK = "…(truncated)…";

export interface Excerpt {
  text: string;
  truncated: boolean;
  redacted: boolean;
}

/** Masking comes before the cut, which could leave half a credential that no pattern knows. */
export function excerptOf(records: Records, { role, text }: Row, maxChars: number): Excerpt {
  const said = role === "assistant" ? sanitize(text) : text;
  const masked = records.mask(said, maxChars);
  const inert = asText(masked);
  const truncated = inert.length > maxChars || (said.length > maxChars && masked.endsWith("…"));
  return {
    text: truncated ? inert.slice(0, maxChars).toWellFormed() + CUT_MARK : inert,
    truncated,
    redacted: !said.startsWith(masked.slice(0, maxChars)),
  };
}

export function isoTime(at: number | undefined): string | undefined {
  return at ? new Date(at).toISOString() : undefined;
}
