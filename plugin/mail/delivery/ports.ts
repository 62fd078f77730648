import type { Confinement } from "../confine/confinement.ts";
import type { Holds } from "../holds/holds.ts";
import type { Base } from "../ledger/ledger.ts";
import type { Marks } from "../marks/marks.ts";
import type { Questions } from "../questions/questions.ts";

export type Ports = Base & { questions: Questions; marks: Marks; confine: Confinement; holds: Holds };
