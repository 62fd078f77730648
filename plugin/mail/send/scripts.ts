/** A script's message, up to its receipt. */
import type { Session } from "../../policy/session.ts";
import type { Host } from "../host.ts";
import type { Ledger } from "../ledger/ledger.ts";
import type { Message } from "../message.ts";
import type { Provenance } from "../provenance/provenance.ts";
import { NO_SOURCES } from "../provenance/sources.ts";
import type { Directory, Peer } from "../sessions/directory.ts";
import { withFacts } from "../sessions/gather.ts";
import type { Found } from "../sessions/lookup.ts";
import { addressOf } from "../sessions/names.ts";
import { faultReceipt, receiptOf, type Receipt } from "../text/receipt.ts";
import type { Admission } from "./admission.ts";
import type { Drafts } from "./drafts.ts";
import { unresolved, type Recipients } from "./recipients.ts";

export interface PostRequest {
  to: string | Peer;
  text: string;
  /** The script proved that the receiver itself started it. */
  ownChild?: boolean;
}

interface Ports {
  refreshPolicy: (sessions: Session[]) => void;
  host: Pick<Host, "newId" | "warn">;
  directory: Directory;
  ledger: Ledger;
  provenance: Pick<Provenance, "sourcesOf">;
  recipients: Recipients;
  drafts: Drafts;
  admission: Admission;
}

export class Scripts {
  readonly #ports: Ports;

  constructor(ports: Ports) {
    this.#ports = ports;
  }

  /** It never rejects: a fault is a refusal. */
  post(request: PostRequest): Promise<Receipt> {
    const { directory, recipients, host } = this.#ports;
    return withFacts(
      directory,
      () => recipients.locate(request.to, recipients.scriptBarrier()),
      (found) => receiptOf(this.#commit(request, found)),
    ).catch((error: unknown) => faultReceipt(host, error));
  }

  #commit({ to, text, ownChild }: PostRequest, located: Found): Message {
    const { ledger, provenance, recipients, drafts, admission, refreshPolicy } = this.#ports;
    // A session's own script reaches it even where no peer can, as in a thread.
    const isOwn = ownChild && typeof to !== "string" && !to.archived;
    const found = isOwn ? located : recipients.checkTarget(located, recipients.scriptBarrier());
    if ("refusal" in found) return ledger.enter(drafts.fromScript(unresolved(to), NO_SOURCES), found.refusal);
    const { session } = found;
    refreshPolicy([session]);
    // A turn that a message caused cannot start a new chain by posting to itself.
    const draft = drafts.fromScript(addressOf(session), ownChild ? provenance.sourcesOf(session) : NO_SOURCES);
    if (!ownChild) return admission.admit({ draft, text, to: session });
    // A script that a session started has that session's powers and marks.
    const { sender: own, marks } = drafts.signatureOf(session, session);
    const sender = { ...draft.sender, powers: own.powers, marks: own.marks };
    return admission.admit({
      draft: { ...draft, sender, marks, pass: "own-child" },
      text,
      to: session,
      rateLimitKey: session.id,
    });
  }
}
