/** fast-check's settings for a parser's property test: quick and always the same, unless `npm run soak` asks for more. */
export function fuzzing(numRuns: number): { seed: number; numRuns: number } {
  const { FUZZ_SEED = 1, FUZZ_TIMES = 1 } = process.env;
  return { seed: Number(FUZZ_SEED), numRuns: numRuns * Number(FUZZ_TIMES) };
}
