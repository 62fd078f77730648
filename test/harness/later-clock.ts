/** A preload that sets a process's clock forward by the `ms` in its URL, so that a test can let a night pass. */
import { syncBuiltinESMExports } from "node:module";
import threads from "node:worker_threads";

const ahead = Number(new URL(import.meta.url).searchParams.get("ms"));
const realNow = Date.now;
Date.now = () => realNow() + ahead;
globalThis.Date = new Proxy(Date, {
  construct: (target, args, newTarget) => Reflect.construct(target, args.length > 0 ? args : [Date.now()], newTarget),
});

// The gateway renews its leases in a worker with flags of its own. On the real clock, that worker would expire them.
threads.Worker = new Proxy(threads.Worker, {
  construct(target, [file, options], newTarget) {
    const execArgv = (options?.execArgv ?? options?.env) && [
      ...(options.execArgv ?? []),
      `--import=${import.meta.url}`,
    ];
    return Reflect.construct(target, [file, { ...options, execArgv }], newTarget);
  },
});
syncBuiltinESMExports();
