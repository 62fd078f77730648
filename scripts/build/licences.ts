import { readdirSync, readFileSync } from "node:fs";
import path from "node:path";

/** The licence of each package that one of the bundled `sources` belongs to. */
export function licenceNotices(sources: string[]): string {
  const packages = new Set(sources.flatMap((file) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file) ?? []));
  const notices = [...packages].sort().map(notice);
  return ["The bundles in this folder include these packages.", ...notices].join(`\n\n${"-".repeat(80)}\n\n`) + "\n";
}

function notice(folder: string): string {
  const read = (file: string) => readFileSync(path.join(folder, file), "utf8").replaceAll("\r\n", "\n").trim();
  const { name, version, license } = JSON.parse(read("package.json"));
  const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
  return [`${name} ${version} (${license})`, ...files.sort().map(read)].join("\n\n");
}
