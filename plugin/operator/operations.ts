import type { Operation } from "./operation.ts";
import { approve, deny, pass, receipt } from "./operations/decide.ts";
import { digest } from "./operations/digest.ts";
import { explain } from "./operations/explain.ts";
import { held } from "./operations/held.ts";
import { inbound } from "./operations/inbound.ts";
import { list } from "./operations/list.ts";
import { log } from "./operations/log.ts";
import { marks } from "./operations/marks.ts";
import { reach } from "./operations/reach.ts";
import { replay } from "./operations/replay.ts";
import { send } from "./operations/send.ts";
import { show } from "./operations/show.ts";
import { status } from "./operations/status.ts";
import { pause, resume, stop } from "./operations/stop.ts";
import { suggest } from "./operations/suggest.ts";
import { tasks } from "./operations/tasks.ts";
import { trust } from "./operations/trust.ts";

export const OPERATIONS: Operation[] = [
  list,
  status,
  explain,
  reach,
  tasks,
  stop,
  pause,
  resume,
  held,
  show,
  approve,
  deny,
  pass,
  send,
  digest,
  log,
  replay,
  suggest,
  receipt,
  inbound,
  marks,
  trust,
];
