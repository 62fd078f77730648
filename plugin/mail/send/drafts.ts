/** Addresses a new message: who it is from, and the chain that it joins. */
import { rootOf, type Party } from "../../policy/session.ts";
import { settingOf } from "../decision/communication.ts";
import type { Peer } from "../sessions/directory.ts";
import type { Draft } from "../ledger.ts";
import type { Mail } from "../mail.ts";
import type { Address, Message } from "../message.ts";
import { addressOf } from "../sessions/names.ts";

/** The session that a message is judged and signed as: outside its root's tree, a sub-agent speaks as that root. */
export function signerOf(from: Peer, to: Peer): Peer {
  const root = rootOf(from);
  return root.id === rootOf(to).id ? from : root;
}

/** The signer as policy sees it. A turn that lacks `exec`, such as a guest's, sends as `prompting`. */
export function senderOf(mail: Mail, author: Peer, signer: Peer): Party {
  const sender = mail.policy.partyOf(signer);
  const lacksExec = sender.class === "bypassing" && mail.turns.of(author.id)?.lacksExec;
  return lacksExec ? { ...sender, class: "prompting" } : sender;
}

export function draftFromSession(mail: Mail, author: Peer, signer: Peer, to: Address, causes: Message[]): Draft {
  return {
    ...blankDraft(mail, causes),
    from: addressOf(signer),
    to,
    sender: senderOf(mail, author, signer),
    author: signer.id === author.id ? undefined : addressOf(author),
    replyAddress: replyAddressOf(signer),
    communication: settingOf(author, "send"),
  };
}

export function replyAddressOf(signer: Peer): string {
  return signer.threadOf ?? signer.id;
}

export function draftFromScript(mail: Mail, to: Address, causes: Message[]): Draft {
  return {
    ...blankDraft(mail, causes),
    from: { id: "script", name: "script" },
    to,
    sender: { kind: "script", class: "unknown" },
  };
}

/** Everyone whose words led to these messages, once each. */
export function viaOf(causes: Message[]): Party[] {
  const parties = causes.flatMap(({ via, sender }) => [...via, sender]);
  return [...new Map(parties.map((party) => [JSON.stringify(party), party])).values()];
}

export function chainLength(mail: Mail, chain: string): number {
  return mail.store.chains.get(chain) ?? 1;
}

function blankDraft(mail: Mail, causes: Message[]): Pick<Draft, "id" | "at" | "chars" | "chain" | "via"> {
  const id = mail.host.newId();
  const chains = [...new Set(causes.map(({ chain }) => chain))];
  const fullest = chains
    .map((chain) => ({ chain, length: chainLength(mail, chain) }))
    .sort((a, b) => b.length - a.length)[0];
  return { id, at: mail.host.now(), chars: 0, chain: fullest?.chain ?? id, via: viaOf(causes) };
}
