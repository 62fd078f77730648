/** The lines that the inbox writes back. */
import type { Receipt } from "../mail/text/receipt.ts";

/** Each error's code, and whether the connection goes on after it. These codes are public. */
export const ERRORS = {
  "bad-json": "stays open",
  "bad-line": "stays open",
  "bad-token": "closes",
  "line-too-long": "closes",
  timeout: "closes",
  busy: "closes",
  fault: "closes",
} as const;

export interface ErrorAnswer {
  type: "error";
  code: keyof typeof ERRORS;
  error: string;
}

export type Answer = ({ type: "receipt" } & Receipt) | ErrorAnswer;

export function failure(code: ErrorAnswer["code"], error: string): ErrorAnswer {
  return { type: "error", code, error };
}
