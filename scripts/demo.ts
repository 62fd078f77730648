/** Shows the plugin at work on throwaway real gateways. Only the model is scripted, and each claim is checked first. */
import { parseArgs } from "node:util";

const { values } = parseArgs({ options: { remote: { type: "boolean" }, screenshot: { type: "string" } } });
if (values.remote) await import("./demo/remote.ts");
else await (await import("./demo/local.ts")).showPlantedInstruction(values.screenshot);
