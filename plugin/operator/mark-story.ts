import type { Mark } from "../mail/marks/mark.ts";
import { oneLine } from "./layout.ts";

/** Such as "untrusted: research called web_fetch at 09:12, then research wrote to home at 09:13." */
export function storyOf({ name, steps }: Mark, when?: (at: number) => string): string {
  const story = steps.map(
    ({ at, session, did }) => `${oneLine(session)} ${oneLine(did)}${when ? ` at ${when(at)}` : ""}`,
  );
  return `${oneLine(name)}: ${story.join(", then ")}.`;
}
