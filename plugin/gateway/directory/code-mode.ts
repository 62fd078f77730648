export { scriptsRunOnNode } from "../../policy/config/models.ts";
