export type { Tools as Layer } from "../../policy/config/config.ts";
export { allows, names, sandboxList as sandboxLayer } from "../../policy/config/tools.ts";
