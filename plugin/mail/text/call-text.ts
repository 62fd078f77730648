import { stringify } from "yaml";

/** A held call's arguments as a person reads them. Unlike JSON, YAML leaves the quotes and lines of a command as they are. */
export function readableArguments(json: string): string {
  return json && stringify(JSON.parse(json), { lineWidth: 0, blockQuote: "literal" }).trimEnd();
}
