/** A search for a word in a small store and in a large one. */
import assert from "node:assert/strict";
import { activity } from "../../plugin/operator/queries/activity.ts";
import { throwawayFolder } from "../../test/harness/throwaway.ts";
import { compared, interleave, type Row, type Side } from "./figures.ts";
import { filledMail } from "./store.ts";

/** One word is in a single text, and one in all. */
const WORDS = { "a rare word": "n4321", "a word in every text": "message" };

export async function benchSearch(): Promise<Row[]> {
  const [small, large] = [await filledMail(throwawayFolder(), 10_000), await filledMail(throwawayFolder(), 100_000)];
  const rows: Row[] = [];
  for (const [what, text] of Object.entries(WORDS)) {
    const searching =
      ({ mail }: typeof small): Side =>
      async () => {
        const start = performance.now();
        const context = { mail, by: "an operator", admin: true, mask: (shown: string) => shown, checks: [] };
        const { exchanges } = await activity.run(context, { text });
        assert.ok(exchanges[0]!.parts.some(({ preview }) => preview!.includes(text)));
        return performance.now() - start;
      };
    const took = await interleave({ large: searching(large), small: searching(small) }, { rounds: 21, warmUp: 3 });
    rows.push(compared(`A search of 100,000 messages for ${what}`, took.large, ["10,000 messages", took.small], 2));
  }
  for (const { mail } of [small, large]) mail.stop();
  return rows;
}
