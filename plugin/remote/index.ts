export { findingsOf } from "./findings.ts";
export { Remote } from "./remote.ts";
export { readSettings } from "./settings.ts";
