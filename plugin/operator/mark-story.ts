import type { Mark } from "../mail/marks/mark.ts";
import { oneLine } from "./layout.ts";
import { localTime } from "./narrow.ts";

/** Such as "untrusted: research called web_fetch at 09:12, then research wrote to home at 09:13." */
export function storyOf({ name, steps }: Mark, timeZone: string): string {
  const story = steps.map(
    ({ at, session, did }) => `${oneLine(session)} ${oneLine(did)} at ${localTime(at, timeZone)}`,
  );
  return `${oneLine(name)}: ${story.join(", then ")}.`;
}
