// Fails if the registry has an advisory for a package that is bundled into dist/. Those are development dependencies
// here, so a user's own audit never sees them. This is plain JavaScript, because CI starts it under Node 20.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";

const NO_ENDPOINT = [404, 405, 501];

const cwd = new URL("..", import.meta.url);
const read = (file) => readFileSync(new URL(file, cwd), "utf8");

const bundled = read("dist/THIRD-PARTY-NOTICES.txt").match(/(?<=^-{80}\n\n)\S+ \S+(?= \()/gm);
const { packages } = JSON.parse(read("package-lock.json"));
const audit = ["audit", "--json", "--package-lock-only", "--include=dev", "--no-update-notifier"];
const { stdout, stderr } = spawnSync("npm", audit, { cwd, encoding: "utf8" });
const { vulnerabilities, statusCode, message } = JSON.parse(stdout || "{}");

if (vulnerabilities) {
  const advisories = Object.values(vulnerabilities).filter(isBundled).flatMap(advisoriesOf);
  if (advisories.length > 0) fail(advisories.join("\n"));
  else console.log(`None of the ${bundled.length} bundled packages has an advisory.`);
} else if (NO_ENDPOINT.includes(statusCode)) {
  console.log(
    `SKIPPED the audit of ${bundled.length} bundled packages: the registry has no audit endpoint (${statusCode}).`,
  );
} else {
  fail(`The bundled packages could not be audited: ${message ?? stderr}`);
}

/** Another version of a bundled package may be installed too, for a tool. */
function isBundled({ name, nodes }) {
  return nodes.some((folder) => bundled.includes(`${name} ${packages[folder].version}`));
}

/** A mere name in `via` is a dependency, which has an entry of its own. */
function advisoriesOf({ name, via }) {
  return via.filter(({ title }) => title).map(({ severity, title, url }) => `${name}: ${title} (${severity}) ${url}`);
}

function fail(text) {
  console.error(text);
  process.exitCode = 1;
}
