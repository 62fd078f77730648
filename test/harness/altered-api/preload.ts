/** Runs in the gateway's process, ahead of the gateway. It changes only what the plugin imports and is given. */
import { createHash } from "node:crypto";
import { existsSync, writeFileSync } from "node:fs";
import Module, { createRequire, type ResolveHookSync } from "node:module";
import path from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import type { Json } from "../tool-surface.ts";
import { viewOf } from "./api-view.ts";
import { currentChanges } from "./changes.ts";
import { laterReads } from "./later-reads.ts";

const PLUGIN_FILE = /\/dist\/plugin\/[^/]+\.js$/;
const LATER_READS = "openclaw-peers.test.later-reads";
Object.assign(globalThis, { [LATER_READS]: laterReads });

const resolve: ResolveHookSync = (specifier, context, next) => {
  if (!specifier.startsWith("openclaw/") || !PLUGIN_FILE.test(context.parentURL ?? "")) return next(specifier, context);
  const subpath = specifier.slice("openclaw/".length);
  const changes = currentChanges();
  if (changes.without?.includes(subpath)) {
    const message = `Package subpath './${subpath}' is not defined by "exports"`;
    throw Object.assign(new Error(message), { code: "ERR_PACKAGE_PATH_NOT_EXPORTED" });
  }
  const real = next(specifier, context);
  const gone = (changes.without ?? []).filter((name) => name.startsWith(`${subpath}#`));
  const gains = changes.laterReads ? laterReads[subpath] : undefined;
  if (gone.length === 0 && !gains) return real;

  const exported = createRequire(import.meta.url)(fileURLToPath(real.url));
  const kept = Object.keys(exported).filter((name) => !gone.includes(`${subpath}#${name}`));
  const added = Object.keys(gains?.(exported) ?? {}).filter((name) => !gone.includes(`${subpath}#${name}`));
  const url = moduleWith(`
    import * as real from "${real.url}";
    export { ${kept} } from "${real.url}";
    ${added.length > 0 ? `export const { ${added} } = globalThis["${LATER_READS}"]["${subpath}"](real);` : ""}`);
  return { url, format: "module", shortCircuit: true };
};

/** The file is named after its source, because Node loads each file only once. */
function moduleWith(source: string): string {
  const file = path.join(import.meta.dirname, `${createHash("sha256").update(source).digest("hex")}.mjs`);
  if (!existsSync(file)) writeFileSync(file, source);
  return pathToFileURL(file).href;
}

// The newest hook runs first, and the gateway's own hooks answer for the SDK. So this one moves ahead of each.
const { registerHooks } = Module;
let registered: ReturnType<typeof registerHooks> | undefined;
Module.registerHooks = (hooks) => {
  registered?.deregister();
  const theirs = registerHooks(hooks);
  registered = registerHooks({ resolve });
  return theirs;
};

// The gateway loads a plugin's entry with `require`.
const loader: Json = Module;
const load = loader._load;
const wrapped = new WeakSet();
loader._load = (request: string, ...rest: unknown[]) => {
  const exported = load.call(loader, request, ...rest);
  const entry = PLUGIN_FILE.test(request) ? exported.default : undefined;
  if (entry?.register && !wrapped.has(entry)) {
    const { register } = entry;
    entry.register = (api: object) => register.call(entry, viewOf(api));
    wrapped.add(entry);
  }
  return exported;
};
