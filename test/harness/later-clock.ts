/** A preload that sets a process's clock forward by `CLOCK_AHEAD_MS`, so that a test can let a night pass. */
const ahead = Number(process.env.CLOCK_AHEAD_MS);
const realNow = Date.now;
Date.now = () => realNow() + ahead;
globalThis.Date = new Proxy(Date, {
  construct: (target, args, newTarget) => Reflect.construct(target, args.length > 0 ? args : [Date.now()], newTarget),
});
