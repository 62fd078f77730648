/** A person's own message to one or several sessions. It needs no approval, but policy can still refuse it. */
import type { Session } from "../../policy/session.ts";
import type { Host } from "../host.ts";
import type { Ledger } from "../ledger/ledger.ts";
import type { Store } from "../ledger/store.ts";
import type { Address, Draft, Message } from "../message.ts";
import { NO_SOURCES } from "../provenance/sources.ts";
import type { Directory } from "../sessions/directory.ts";
import { withFacts } from "../sessions/gather.ts";
import { addressOf } from "../sessions/names.ts";
import { faultReceipt, receiptOf, type Receipt } from "../text/receipt.ts";
import type { Admission } from "./admission.ts";
import type { Broadcasts, Target, Targets } from "./broadcasts.ts";
import type { Drafts } from "./drafts.ts";
import { unresolved, type Recipients } from "./recipients.ts";

export interface PersonsRequest {
  to: string | string[];
  text: string;
  /** The person, as the log names them. */
  by: string;
}

interface Ports {
  store: Pick<Store, "transaction">;
  refreshPolicy: (sessions: Session[]) => void;
  host: Pick<Host, "newId" | "warn">;
  directory: Directory;
  ledger: Ledger;
  recipients: Recipients;
  broadcasts: Broadcasts;
  drafts: Drafts;
  admission: Admission;
}

export class People {
  readonly #ports: Ports;

  constructor(ports: Ports) {
    this.#ports = ports;
  }

  /** Gives a receipt for each receiver. It never rejects: a fault is a refusal. */
  send(request: PersonsRequest): Promise<Receipt[]> {
    const { directory, recipients, broadcasts, host } = this.#ports;
    return withFacts(
      directory,
      () => broadcasts.find(request.to, recipients.scriptBarrier()),
      (targets) => this.#commit(request, targets).map(receiptOf),
    ).catch((error: unknown) => [faultReceipt(host, error)]);
  }

  #commit(request: PersonsRequest, found: Targets): Message[] {
    const { store, host, ledger, refreshPolicy } = this.#ports;
    if ("refusal" in found) return [ledger.enter(this.#draft(request, unresolved(String(request.to))), found.refusal)];
    refreshPolicy(found.targets.flatMap(({ found }) => ("session" in found ? found.session : [])));
    const broadcast = found.several ? host.newId() : undefined;
    return store.transaction(() => found.targets.map((target) => this.#commitCopy(request, target, broadcast)));
  }

  #commitCopy(request: PersonsRequest, target: Target, broadcast?: string): Message {
    const { ledger, recipients, admission } = this.#ports;
    const found = recipients.checkTarget(target.found, recipients.scriptBarrier());
    if ("refusal" in found) return ledger.enter(this.#draft(request, unresolved(target.typed)), found.refusal);
    const draft = { ...this.#draft(request, addressOf(found.session)), broadcast };
    return admission.admit({ draft, text: request.text, to: found.session });
  }

  #draft({ by }: PersonsRequest, to: Address): Draft {
    const draft = this.#ports.drafts.fromScript(to, NO_SOURCES);
    return {
      ...draft,
      from: { id: "person", name: by },
      sender: { kind: "other", class: "unknown" },
      fromPerson: true,
    };
  }
}
