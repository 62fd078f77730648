/** Writes every generated file. With `--check`, writes nothing and fails if one is stale. */
import { existsSync, globSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import path from "node:path";
import { parseArgs } from "node:util";
import { bundles } from "./build/bundles.ts";
import { manifest } from "./build/manifest.ts";
import { schemaTypes } from "./build/schema-types.ts";

const { check } = parseArgs({ options: { check: { type: "boolean" } } }).values;
process.chdir(path.join(import.meta.dirname, ".."));

const wanted = new Map([...(await schemaTypes()), ["openclaw.plugin.json", manifest()], ...(await bundles())]);
const outdated = [...wanted].filter(([file, text]) => !existsSync(file) || readFileSync(file, "utf8") !== text);
const leftOver = globSync(["dist/**", "schemas/*.generated.d.ts"]).filter(
  (file) => statSync(file).isFile() && !wanted.has(file),
);

if (check) {
  const stale = [...outdated.map(([file]) => file), ...leftOver];
  for (const file of stale) console.error(`${file} is stale; run "npm run build"`);
  process.exitCode = stale.length > 0 ? 1 : 0;
} else {
  for (const file of [...leftOver, ...outdated.map(([file]) => file)]) rmSync(file, { force: true });
  for (const [file, text] of outdated) {
    mkdirSync(path.dirname(file), { recursive: true });
    writeFileSync(file, text, { mode: text.startsWith("#!") ? 0o755 : 0o644 });
  }
}
