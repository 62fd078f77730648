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

const build = ["node", "scripts/build.ts"];
const test = ["node", "--import=tsx", "--test"];
const flags = args.filter((arg) => arg.startsWith("-"));
const files = args.filter((arg) => !arg.startsWith("-"));
const atOnce = (...patterns) => [...test, `--test-concurrency=${availableParallelism()}`, ...flags, ...patterns];
const inTurn = (...patterns) => [...test, "--test-concurrency=1", ...flags, ...patterns];

/** Each task's commands, in order. */
const tasks = {
  test:
    files.length > 0
      ? [build, inTurn(...files)]
      : [
          build,
          atOnce("test/{unit,slow}/**/*.test.ts"),
          inTurn("test/broker/**/*.test.ts"),
          ["node", "scripts/gateway-tests.ts", ...flags],
        ],
  "test:full": [["node", "scripts/run.js", "test"], inTurn("test/full/**/*.test.ts")],
  "test:quick": [atOnce("test/unit/**/*.test.ts")],
  demo: [["node", "scripts/demo.ts", ...args]],
  bench: [["node", "scripts/bench.ts", ...args]],
  soak: [["node", "scripts/soak.ts", ...args]],
  peers: [["node", path.join(root, "dist/cli/openclaw-peers.js"), ...args]],
  build: [[...build, ...args]],
  lint: [["eslint", ...args]],
  format: [["prettier", "--log-level=warn", ...(args.length > 0 ? args : ["--write"]), "."]],
  typecheck: [["tsc", ...args]],
};

try {
  if (!Object.hasOwn(tasks, task)) throw new Error(`Name a task: ${Object.keys(tasks).join(", ")}.`);
  const programs = [path.dirname(findNode(root)), path.join(root, "node_modules/.bin")];
  process.env.PATH = [...programs, process.env.PATH].join(path.delimiter);
  if (task.startsWith("test")) process.env.NODE_COMPILE_CACHE ??= path.join(root, ".cache/compiled");
  // The CLI is a bundle, and takes paths from where the user stands. npm has left that folder, and names it INIT_CWD.
  if (task !== "peers") installDependencies(root);
  const cwd = task === "peers" ? process.env.INIT_CWD : root;
  for (const command of tasks[task]) process.exitCode ||= await run(command, cwd);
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
