/** The gateway's SDK, bound by feature when the service starts. The rest of the plugin calls it only through `sdk`. */
import type { SessionEntry } from "openclaw/plugin-sdk/session-store-runtime";
import { describeExport, loadModule, type ApprovalsFile, type Module, type ModuleName } from "./modules.ts";
import { OPTIONAL_EXPORTS, READS, REQUIRED_EXPORTS } from "./needs.ts";
import { shared } from "./shared.ts";

type Table = Partial<Record<ModuleName, readonly string[]>>;
type Intersection<Union> = (Union extends unknown ? (each: Union) => void : never) extends (all: infer All) => void
  ? All
  : never;

/** The exports that a table names, as one object. */
type Bound<T extends Table> = Intersection<
  {
    [Name in keyof T & ModuleName]: Pick<Module<Name>, NonNullable<T[Name]>[number] & keyof Module<Name>>;
  }[keyof T & ModuleName]
>;

type Store = { agentId: string; storePath: string };
type MaybeLater<T> = T | Promise<T>;

/** Await each of these: only on some releases do they answer at once. */
interface Reads extends Record<keyof typeof READS, unknown> {
  readEntry: (params: Store & { sessionKey: string }) => MaybeLater<SessionEntry | undefined>;
  listEntries: (params: Store & { readOnly: true }) => MaybeLater<{ sessionKey: string; entry: SessionEntry }[]>;
  readTranscript: (params: Store & { sessionKey: string; sessionId: string }) => MaybeLater<unknown[]>;
  readApprovals: () => MaybeLater<{ file: ApprovalsFile }>;
}

export type Sdk = Bound<typeof REQUIRED_EXPORTS> & Partial<Bound<typeof OPTIONAL_EXPORTS>> & Reads;

/** To use a required export that the gateway lacks is an error that names it. */
export const sdk = shared("sdk", () => ({}) as Sdk);

/** Binds `sdk` afresh, and names the required exports that this gateway lacks. It never rejects. */
export async function bindSdk(): Promise<string[]> {
  const each = (table: Table, required: boolean) =>
    Object.entries(table).flatMap(([module, names]) =>
      names.map((name) => ({ as: name, module: module as ModuleName, names: [name], required })),
    );
  const reads = Object.entries(READS).map(([as, read]) => ({ as, ...read, required: true }));
  const wanted = [...each(REQUIRED_EXPORTS, true), ...each(OPTIONAL_EXPORTS, false), ...reads];

  const missing: string[] = [];
  for (const [module, exports] of Map.groupBy(wanted, ({ module }) => module)) {
    const loaded = await loadModule(module);
    for (const { as, names, required } of exports) {
      const value = names.map((name) => loaded[name]).find(Boolean);
      const lack = required && !value && describeExport(module, names.join(" or "));
      if (lack) missing.push(lack);
      const fail = (): never => {
        throw new Error(`the gateway lacks ${lack}`);
      };
      Object.defineProperty(sdk, as, { configurable: true, get: lack ? fail : () => value });
    }
  }
  return missing;
}
