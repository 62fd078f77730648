import { sdk } from "../sdk/sdk.ts";

/** Room for a credential that the cut has made unrecognizable. */
const CUT_MARGIN = 1024;

/** A private key is longer than the margin, and the gateway knows one only by both of its ends. */
const PRIVATE_KEY = /(?<=PRIVATE KEY-----)[^]*/;

/**
 * Hides credentials by the gateway's own patterns and the operator's. No setting turns this off.
 * Some of those patterns take quadratic time, so a caller says how much it will show. Of a much longer text only the
 * beginning comes back, with an ellipsis.
 */
export function mask(text: string, maxChars = 4000): string {
  if (!sdk.redactToolPayloadText) return "(hidden, because this gateway cannot mask credentials)";
  const beginning = text.slice(0, maxChars + CUT_MARGIN);
  const masked = sdk.redactToolPayloadText(beginning);
  if (beginning.length === text.length) return masked;
  return `${masked.slice(0, -CUT_MARGIN).replace(PRIVATE_KEY, "").toWellFormed()}…`;
}
