/** Gives the plugin's modules Windows' rules for paths and file URLs. Import it before them, and them dynamically. */
import { registerHooks } from "node:module";

const URLS = `
  import * as url from "node:url";
  export * from "node:url";
  export const fileURLToPath = (given) => url.fileURLToPath(given, { windows: true });`;

registerHooks({
  resolve(specifier, context, next) {
    if (!/\/plugin\/.*\.ts/.test(context.parentURL ?? "")) return next(specifier, context);
    if (specifier === "node:url")
      return { url: `data:text/javascript,${encodeURIComponent(URLS)}`, shortCircuit: true };
    return next(specifier === "node:path" ? "node:path/win32" : specifier, context);
  },
});
