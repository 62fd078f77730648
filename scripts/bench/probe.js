// Takes the place of the plugin's entry in a copy of the packed plugin, and times each handler that the plugin registers.
import { randomUUID } from "node:crypto";
import plugin from "./dist/plugin/index.js";

/** Milliseconds by handler. The gateway loads several copies of this module. */
const spent = (globalThis[Symbol.for("openclaw-peers.bench")] ??= new Map());

function timed(name, handler) {
  return (...args) => {
    const start = performance.now();
    const stop = () => spent.set(name, (spent.get(name) ?? 0) + performance.now() - start);
    const result = handler(...args);
    if (result instanceof Promise) return result.finally(stop);
    stop();
    return result;
  };
}

function overlay(base, changes) {
  return new Proxy(changes, { get: (_, key) => changes[key] ?? base[key] });
}

/** Times what the service does for a turn. What its timers do is the same with or without one. */
async function start(service, context) {
  const { gatewayEvents } = context;
  const onSessionsChanged = (listener) => gatewayEvents.onSessionsChanged(timed("session events", listener));
  await service.start(overlay(context, { gatewayEvents: overlay(gatewayEvents, { onSessionsChanged }) }));
  const { mail } = globalThis[Symbol.for("openclaw-peers.shared.service")].service;
  const background = mail.background.bind(mail);
  mail.background = (doing, work) => background(doing, doing === "sending idle notices" ? timed(doing, work) : work);
}

function timing(api) {
  const onAgentEvent = (listener) => api.runtime.events.onAgentEvent(timed("agent events", listener));
  return overlay(api, {
    on: (hook, handler, options) => api.on(hook, timed(hook, handler), options),
    registerTool: (factory, options) => api.registerTool(timed("tool factory", factory), options),
    registerAgentToolResultMiddleware: (handler, options) =>
      api.registerAgentToolResultMiddleware(timed("middleware", handler), options),
    registerTrustedToolPolicy: (policy) =>
      api.registerTrustedToolPolicy({ ...policy, evaluate: timed("guard", policy.evaluate) }),
    registerService: (service) => api.registerService({ ...service, start: (context) => start(service, context) }),
    runtime: overlay(api.runtime, { events: overlay(api.runtime.events, { onAgentEvent }) }),
  });
}

export default {
  ...plugin,
  register(api) {
    plugin.register(timing(api));
    api.registerGatewayMethod("bench.spent", ({ respond }) => {
      respond(true, Object.fromEntries(spent));
      spent.clear();
    });
    api.registerGatewayMethod("bench.addSessions", async ({ params: { labels }, respond }) => {
      for (const label of labels) {
        const entry = { sessionId: randomUUID(), updatedAt: Date.now(), label };
        await api.runtime.agent.session.upsertSessionEntry({
          agentId: "main",
          sessionKey: `agent:main:${randomUUID()}`,
          entry,
        });
      }
      respond(true, {});
    });
  },
};
