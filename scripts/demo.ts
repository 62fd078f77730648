/** Shows the plugin at work on throwaway real gateways. Only the model is scripted, and each claim is checked first. */
import { parseArgs } from "node:util";

const { values } = parseArgs({ options: { remote: { type: "boolean" } } });
await import(values.remote ? "./demo/remote.ts" : "./demo/local.ts");
