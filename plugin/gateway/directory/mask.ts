import { sdk } from "../sdk/sdk.ts";

/** The gateway masks a longer text in pieces, and misses a credential that lies across two of them. */
const MAX_MASKED_CHARS = 32_768;

/** Room for a credential that the cut has made unrecognizable, such as the first half of a private key. */
const CUT_MARGIN = 8_192;

/**
 * Hides credentials by the gateway's own patterns and the operator's. No setting turns this off.
 * Of a text over the limit only the beginning comes back, with an ellipsis.
 */
export function mask(text: string): string {
  if (!sdk.redactToolPayloadText) return "(hidden, because this gateway cannot mask credentials)";
  const masked = sdk.redactToolPayloadText(text.slice(0, MAX_MASKED_CHARS));
  return text.length > MAX_MASKED_CHARS ? `${masked.slice(0, -CUT_MARGIN).toWellFormed()}…` : masked;
}
