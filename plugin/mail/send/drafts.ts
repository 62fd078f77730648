/** Addresses a new message: who it is from, and the chain that it joins. */
import type { Policy } from "../../policy/policy.ts";
import { rootOf, type Party } from "../../policy/session.ts";
import type { Sides } from "../confine/sides.ts";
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
  marks: Pick<Marks, "of" | "ofAnswer">;
  sides: Pick<Sides, "asSender">;
  chains: Chains;
}

interface Occasion {
  /** When the author began to write, if a reset may have come since. */
  writtenSince?: number;
  /** The session whose question the text answers. */
  answers?: Peer;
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
    { asks = false, ...occasion }: { asks?: boolean } & Occasion = {},
  ): Draft {
    const side = sideBehind(author, signer);
    const replyAddress = side?.id ?? this.replyAddressOf(signer, { asks });
    return {
      ...this.fromScript(to, sources),
      from: addressOf(signer),
      ...this.signatureOf(author, signer, occasion),
      author: signer.id === author.id || side?.id === author.id ? undefined : addressOf(author),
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

  /**
   * The signer as policy sees it, with the marks of both author and signer. Text from before a reset keeps its old
   * marks.
   */
  signatureOf(author: Peer, signer: Peer, { writtenSince, answers }: Occasion = {}): Pick<Draft, "sender" | "marks"> {
    const { policy, provenance, sides } = this.#ports;
    const side = sideBehind(author, signer);
    const all = distinct(
      [...new Set([author, side ?? signer])].flatMap((one) => this.#ports.marks.of(one, writtenSince)),
    );
    const marks = side && answers ? this.#ports.marks.ofAnswer(all, answers) : all;
    const sender: Party = {
      ...provenance.asSender(author.id, policy.partyOf(signer)),
      marks: marks.map(({ name }) => name),
    };
    if (side) sender.confined = sides.asSender(side);
    return { sender, marks: marks.length > 0 ? marks : undefined };
  }

  /** A thread that cannot be messaged still gets the answer to its own question. */
  replyAddressOf(signer: Peer, { asks = false } = {}): string {
    return !signer.threadOf || asks || this.#ports.policy.threads(signer) === "allow" ? signer.id : signer.threadOf;
  }
}

/** The session that a message is judged and signed as. */
export function signerOf(from: Peer, to: Peer): Peer {
  return rootOf(from).id === rootOf(to).id ? from : outwardSignerOf(from);
}

/** Outside its root's tree, a sub-agent speaks as that root, and a side session as its receiver. */
export function outwardSignerOf(session: Peer): Peer {
  const root = rootOf(session);
  return root.sideOf ? rootOf(root.sideOf) : root;
}

/** The side session that wrote the text, if the text is signed as that side session's receiver. */
function sideBehind(author: Peer, signer: Peer): Peer | undefined {
  const root = rootOf(author);
  return root.side && root.id !== rootOf(signer).id ? root : undefined;
}
