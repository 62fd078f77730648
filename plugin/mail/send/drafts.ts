/** Addresses a new message: who it is from, and the chain and the task that it joins. */
import { allOf } from "../../policy/confinement.ts";
import { rootOf, type Party } from "../../policy/session.ts";
import { settingOf } from "../decision/communication.ts";
import { distinct } from "../marks/mark.ts";
import type { Address, Draft, MailDraft } from "../message.ts";
import { placeAfter, type Cause } from "../provenance/place.ts";
import type { Sources } from "../provenance/sources.ts";
import type { Peer } from "../sessions/directory.ts";
import { addressOf } from "../sessions/names.ts";
import type { SendPorts } from "./ports.ts";

export const SCRIPT = { from: { id: "script", name: "script" }, sender: { kind: "script", class: "unknown" } } as const;

type Signing = Pick<SendPorts, "policy" | "host" | "provenance" | "marks" | "confine">;

interface Occasion {
  /** When the author began to write, if a reset may have come since. */
  writtenSince?: number;
  /** The session whose question the text answers. */
  answers?: Peer;
  /** The task that the text belongs to, if that may not be the one of the author's turn. */
  task?: string;
}

export function draftFrom(
  ports: Signing,
  author: Peer,
  signer: Peer,
  to: Address,
  sources: Sources,
  { asks = false, run, ...occasion }: { asks?: boolean; run?: string } & Occasion = {},
): MailDraft {
  const side = sideBehind(author, signer);
  const replyAddress = side?.id ?? replyAddressOf(ports, signer, { asks });
  return {
    ...blankDraft(ports, to, sources, { by: replyAddress, run }),
    from: addressOf(signer),
    ...signatureOf(ports, author, signer, { ...occasion, task: sources.place?.task }),
    author: signer.id === author.id || side?.id === author.id ? undefined : addressOf(author),
    jobId: signer.jobId,
    replyAddress,
    createdAt: replyAddress === signer.id ? { replyAddress: signer.createdAt } : undefined,
    communication: settingOf(author, "send"),
  };
}

/** A message that no session has signed is a script's. */
export function blankDraft(ports: Signing, to: Address, sources: Sources, sentIn?: Omit<Cause, "id">): MailDraft {
  const { host, provenance } = ports;
  const id = host.newId();
  return {
    id,
    at: host.now(),
    ...SCRIPT,
    to,
    chars: 0,
    chain: provenance.chains.joinedBy(sources) ?? id,
    via: sources.via,
    ...placeAfter(sources.place ?? { task: host.newId(), causes: [] }, { id, ...sentIn }),
  };
}

/** The signer as policy would see it in a turn that the author has yet to take. */
export function senderOf(ports: Signing, author: Peer, signer: Peer): Party {
  const { sender } = signatureOf(ports, author, signer);
  return { ...sender, marks: [...new Set([...sender.marks!, ...ports.policy.lastingMarksOf(author)])] };
}

/**
 * The signer as policy sees it, with the marks of both author and signer. Text from before a reset keeps its old
 * marks.
 */
export function signatureOf(
  ports: Signing,
  author: Peer,
  signer: Peer,
  { writtenSince, answers, task }: Occasion = {},
): Pick<Draft, "sender" | "marks"> {
  const { policy, provenance, confine } = ports;
  const side = sideBehind(author, signer);
  const all = distinct([...new Set([author, side ?? signer])].flatMap((one) => ports.marks.of(one, writtenSince)));
  const marks = side && answers ? ports.marks.ofAnswer(all, answers) : all;
  const sender: Party = {
    ...provenance.asSender(author.id, policy.partyOf(signer)),
    marks: marks.map(({ name }) => name),
  };
  if (side) sender.confined = confine.sides.asSender(side);
  // A final text is sent after its turn, when another may have begun.
  const current = writtenSince === undefined ? provenance.placeOf(provenance.current(author.id))?.task : undefined;
  const terms = [...new Set([task, current])].flatMap((id) => confine.bonds.of(author.id, id)?.terms ?? []);
  if (terms.length > 0) sender.inPlace = allOf(...terms);
  return { sender, marks: marks.length > 0 ? marks : undefined };
}

/** A thread that cannot be messaged still gets the answer to its own question. */
export function replyAddressOf(ports: Signing, signer: Peer, { asks = false } = {}): string {
  return !signer.threadOf || asks || ports.policy.threads(signer) === "allow" ? signer.id : signer.threadOf;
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
