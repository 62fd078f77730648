import { approve, deny, receipt } from "./operations/decide.ts";
import { explain } from "./operations/explain.ts";
import { held, show } from "./operations/held.ts";
import { inbound } from "./operations/inbound.ts";
import { list } from "./operations/list.ts";
import { log } from "./operations/log.ts";
import { reach } from "./operations/reach.ts";
import { status } from "./operations/status.ts";
import { trust } from "./operations/trust.ts";
import type { Operation } from "./operation.ts";

const byName = { list, status, explain, reach, held, show, approve, deny, log, receipt, inbound, trust };

export const OPERATIONS: Operation[] = Object.values(byName);

/** What the RPC method `peers.<name>` answers, as in `Results["held"]`. */
export type Results = { [Name in keyof typeof byName]: Awaited<ReturnType<(typeof byName)[Name]["run"]>> };
