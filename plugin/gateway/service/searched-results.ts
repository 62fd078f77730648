/** Under Tool Search the gateway shows a model each result twice, with the tool's description. The plugin's own come once. */

interface Wrapped {
  tool?: { name?: string };
  result?: { details?: object };
}

/** What most rows of a list say. */
const USUAL: Record<string, string> = { kind: '"other"', relation: '"peer"', lastRun: '{"status":"done"}' };

/** `details` are those of a call of `tool_call`. It gives nothing for another plugin's tool. */
export function plainResultOf(details: unknown): string | undefined {
  const { tool, result } = (details ?? {}) as Wrapped;
  if (!/^peers_(list|send|history|status)$/.test(tool?.name ?? "") || !result?.details) return undefined;
  const withoutUsual = (key: string, value: unknown): unknown =>
    Object.hasOwn(USUAL, key) && USUAL[key] === JSON.stringify(value) ? undefined : value;
  return JSON.stringify(result.details, tool!.name === "peers_list" ? withoutUsual : undefined);
}
