/** Addresses a new message: who it is from, and the chain that it joins. */
import type { Policy } from "../../policy/policy.ts";
import { rootOf, type Party } from "../../policy/session.ts";
import { settingOf } from "../decision/communication.ts";
import type { Host } from "../host.ts";
import { distinct } from "../marks/mark.ts";
import type { Marks } from "../marks/marks.ts";
import type { Address, Draft } from "../message.ts";
import type { Provenance } from "../provenance/provenance.ts";
import type { Sources } from "../provenance/sources.ts";
import type { Peer } from "../sessions/directory.ts";
import { addressOf } from "../sessions/names.ts";
import type { Chains } from "./chains.ts";

export const SCRIPT = { from: { id: "script", name: "script" }, sender: { kind: "script", class: "unknown" } } as const;

interface Ports {
  policy: Pick<Policy, "partyOf" | "threads">;
  host: Pick<Host, "now" | "newId">;
  provenance: Pick<Provenance, "asSender">;
  marks: Pick<Marks, "of">;
  chains: Chains;
}

export class Drafts {
  readonly #ports: Ports;

  constructor(ports: Ports) {
    this.#ports = ports;
  }

  fromSession(
    author: Peer,
    signer: Peer,
    to: Address,
    sources: Sources,
    { asks = false, writtenSince }: { asks?: boolean; writtenSince?: number } = {},
  ): Draft {
    const replyAddress = this.replyAddressOf(signer, { asks });
    return {
      ...this.fromScript(to, sources),
      from: addressOf(signer),
      ...this.signatureOf(author, signer, writtenSince),
      author: signer.id === author.id ? undefined : addressOf(author),
      jobId: signer.jobId,
      replyAddress,
      createdAt: replyAddress === signer.id ? { replyAddress: signer.createdAt } : undefined,
      communication: settingOf(author, "send"),
    };
  }

  fromScript(to: Address, sources: Sources): Draft {
    const { host, chains } = this.#ports;
    const id = host.newId();
    return { id, at: host.now(), ...SCRIPT, to, chars: 0, chain: chains.joinedBy(sources) ?? id, via: sources.via };
  }

  /** The signer as policy sees it. */
  senderOf(author: Peer, signer: Peer): Party {
    return this.signatureOf(author, signer).sender;
  }

  /** The same with the marks of both. Text from before a reset keeps the marks that it was written under. */
  signatureOf(author: Peer, signer: Peer, writtenSince?: number): Pick<Draft, "sender" | "marks"> {
    const { policy, provenance } = this.#ports;
    const marks = distinct([...new Set([author, signer])].flatMap((one) => this.#ports.marks.of(one, writtenSince)));
    const sender = { ...provenance.asSender(author.id, policy.partyOf(signer)), marks: marks.map(({ name }) => name) };
    return { sender, marks: marks.length > 0 ? marks : undefined };
  }

  /** A thread that cannot be messaged still gets the answer to its own question. */
  replyAddressOf(signer: Peer, { asks = false } = {}): string {
    return !signer.threadOf || asks || this.#ports.policy.threads(signer) === "allow" ? signer.id : signer.threadOf;
  }
}

/** The session that a message is judged and signed as: outside its root's tree, a sub-agent speaks as that root. */
export function signerOf(from: Peer, to: Peer): Peer {
  const root = rootOf(from);
  return root.id === rootOf(to).id ? from : root;
}
