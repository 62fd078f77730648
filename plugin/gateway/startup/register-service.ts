/** Starts and stops the service and its parts, as the gateway asks. */
import type { OpenClawPluginApi, OpenClawPluginServiceContext } from "openclaw/plugin-sdk/plugin-entry";
import { messageOf } from "../../policy/document/diagnostic.ts";
import { bindGateway } from "../doctor/compatibility.ts";
import { reportGaps } from "../sdk/gaps.ts";
import { expectService, running, setRunning } from "../service/current-service.ts";
import { forgetProof } from "../service/hook-check.ts";
import { Service } from "../service/service.ts";
import type { PARTS } from "./parts.ts";

export function registerService(api: OpenClawPluginApi): void {
  let service: Service | undefined;
  // By default a config edit replaces the whole plugin, which the gateway refuses to do while any turn is running.
  const configPrefixes = [`plugins.entries.${api.id}.config`];
  api.registerReload?.({ hotPrefixes: configPrefixes });
  api.registerService({
    id: "peers",
    reload: { configPrefixes },
    async start(context) {
      const { started, parts } = await create(api, context);
      if (service) started.mail.provenance.takeOver(service.mail.provenance);
      service = started;
      setRunning(started);
      for (const [part, start] of Object.entries(parts)) {
        try {
          await start(started);
        } catch (error) {
          started.mail.host.warn(`starting the ${part}`, error);
          const text = `did not start: ${messageOf(error)}`;
          started.checks.push(() => [{ part, level: "error", text, fix: "Correct that, and restart the gateway." }]);
        }
      }
    },
    async stop() {
      if (running() === service) setRunning(undefined);
      await service?.stop();
    },
  });
  if (api.registrationMode === "full") {
    expectService(async () => api.runtime.gateway?.isAvailable());
    forgetProof(api);
  }
}

/** Unlike the service's stop, this hook comes only when the gateway ends, or replaces or removes the plugin. */
export function registerFinalStop(api: OpenClawPluginApi): void {
  api.on("gateway_stop", async () => {
    // The service must not see its side sessions archived, or it would end them.
    const service = running();
    setRunning(undefined);
    await service?.stop();
    await (await import("./parts.ts")).archiveSides(api);
  });
}

/** The gateway keeps the plugin's hooks when its service fails to start, and they are to say why. */
async function create(
  api: OpenClawPluginApi,
  context: OpenClawPluginServiceContext,
): Promise<{ started: Service; parts: typeof PARTS }> {
  try {
    await bindGateway(api);
    const { Service, PARTS: parts, restoreSides } = await import("./parts.ts");
    const started = new Service(api, context);
    const { background, confine } = started.mail;
    const hasNone = background.attempt("listing side sessions", () => confine.sides.all().length === 0);
    if (!hasNone) await background.attemptAsync("restoring side sessions", () => restoreSides(api));
    reportGaps("service", []);
    return { started, parts };
  } catch (error) {
    reportGaps("service", [{ text: `the service did not start: ${messageOf(error)}`, closes: true }]);
    setRunning(undefined);
    throw error;
  }
}
