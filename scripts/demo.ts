/** Shows the plugin at work on a throwaway real gateway. Only the model is scripted. */
import { parseArgs } from "node:util";

const { values } = parseArgs({ options: { remote: { type: "boolean" } } });
await import(values.remote ? "./demo/remote.ts" : "./demo/local.ts");
