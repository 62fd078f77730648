/** A plugin that stops a session's turn at a hook: it holds the turn there, or kills its own gateway. */
const traps = (globalThis[Symbol.for("crash-probe")] ??= new Map());

export default {
  id: "probe",
  register(api) {
    api.registerGatewayMethod("probe", ({ params: { key, trap }, respond }) => {
      if (trap) traps.set(key, trap);
      respond(true, { sprung: !traps.has(key) });
    });
    const springs = (trap, { sessionKey }) => traps.get(sessionKey) === trap && traps.delete(sessionKey);
    api.on("before_agent_run", (_event, run) =>
      springs("hold before the prompt is stored", run) ? new Promise(() => {}) : undefined,
    );
    api.on(
      "model_call_started",
      (_event, run) => void (springs("kill before the request", run) && process.kill(process.pid, "SIGKILL")),
      { priority: -1 },
    );
  },
};
