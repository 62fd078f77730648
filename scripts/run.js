// Runs one of the project's tasks, after getting a Node and the dependencies if they are missing.
// This file and setup/ are plain JavaScript without dependencies, because they start under Node 20 in a fresh clone.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { availableParallelism, constants } from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { installDependencies } from "./setup/dependencies.js";
import { findNode } from "./setup/node.js";

const root = fileURLToPath(new URL("..", import.meta.url));
const [task, ...args] = process.argv.slice(2);

const flags = args.filter((arg) => arg.startsWith("-"));
const files = args.filter((arg) => !arg.startsWith("-"));
// A file with a gateway takes a core and more than a gigabyte.
const test = ["node", "--import=tsx", "--test", `--test-concurrency=${Math.min(availableParallelism(), 4)}`, ...flags];
/** Packs the plugin once, then runs the named files, or else these folders. */
const suite = (folders) => [
  ...test,
  "--test-global-setup=./test/harness/packed-plugin.ts",
  ...(files.length > 0 ? files : [`test/{${folders}}/**/*.test.ts`]),
];

/** Each task's command. */
const tasks = {
  test: suite("broker,gateway,slow,unit"),
  "test:full": suite("broker,full,gateway,slow,unit"),
  "test:quick": [...test, "test/unit/**/*.test.ts"],
  demo: ["node", "scripts/demo.ts", ...args],
  bench: ["node", "scripts/bench.ts", ...args],
  soak: ["node", "scripts/soak.ts", ...args],
  peers: ["node", path.join(root, "dist/cli/openclaw-peers.js"), ...args],
  build: ["node", "scripts/build.ts", ...args],
  lint: ["eslint", ...args],
  format: ["prettier", "--log-level=warn", ...(args.length > 0 ? args : ["--write"]), "."],
  typecheck: ["tsc", ...args],
};

try {
  if (!Object.hasOwn(tasks, task)) throw new Error(`Name a task: ${Object.keys(tasks).join(", ")}.`);
  const programs = [path.dirname(findNode(root)), path.join(root, "node_modules/.bin")];
  process.env.PATH = [...programs, process.env.PATH].join(path.delimiter);
  if (task.startsWith("test")) process.env.NODE_COMPILE_CACHE ??= path.join(root, ".cache/compiled");
  // The CLI is a bundle, and takes paths from where the user stands. npm has left that folder, and names it INIT_CWD.
  if (task !== "peers") installDependencies(root);
  const cwd = task === "peers" ? process.env.INIT_CWD : root;
  process.exitCode = await run(tasks[task], cwd);
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}

/** Gives the command's exit code. A signal is passed on, so that the command can clean up before this process ends. */
async function run([program, ...args], cwd) {
  const child = spawn(program, args, { cwd, stdio: "inherit" });
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => child.kill(signal));
  const [code, signal] = await once(child, "exit");
  return code ?? 128 + constants.signals[signal];
}
