import type { Confinement } from "../confine/confinement.ts";
import type { Judge } from "../decision/judge.ts";
import type { Holds } from "../holds/holds.ts";
import type { Base } from "../ledger/ledger.ts";
import type { Marks } from "../marks/marks.ts";
import type { Questions } from "../questions/questions.ts";

export type SendPorts = Base & { questions: Questions; marks: Marks; confine: Confinement; judge: Judge; holds: Holds };
