import type { Confinement } from "../confine/confinement.ts";
import type { Judge } from "../decision/judge.ts";
import type { Base } from "../ledger/ledger.ts";

export type Ports = Base & { confine: Confinement; judge: Judge };
