/**
 * The gateway loads this plugin several times, each in a fresh copy of the module: the service runs in one copy, and
 * tools and hooks in others. This gives every copy the same value for a name.
 */
export function shared<T extends object>(name: string, create: () => T): T {
  const slots = globalThis as Record<symbol, T | undefined>;
  return (slots[Symbol.for(`openclaw-peers.shared.${name}`)] ??= create());
}
