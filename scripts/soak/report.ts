export function report(figures: Record<string, string | number>): void {
  for (const [name, figure] of Object.entries(figures)) console.log(`  ${name}: ${figure}`);
}
