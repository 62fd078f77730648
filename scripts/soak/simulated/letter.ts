/** What the soak knows of one message, and whether policy lets it through as things stand. */
import type { Peer } from "../../../plugin/mail/sessions/directory.ts";
import type { Status } from "../../../plugin/mail/message.ts";
import { decide, firmest, lower, standing, type Class, type Route, type Verdict } from "./oracle.ts";
import { AGENTS } from "./policy-file.ts";
import type { Reality } from "./reality.ts";

export interface Letter {
  id: string;
  from: string;
  to: string;
  /** The two sessions themselves, which later ones under the same keys are not. */
  signer?: Peer;
  receiver?: Peer;
  text: string;
  /** The sender as it was at the send. */
  sender: Route["from"];
  via: string[];
  /** By `Reality.elapsed`. */
  sentAt: number;
  /** Every status that it has had, the current one last. */
  statuses: Status[];
  notice: boolean;
  /** It is an own child's, or the first reply to a send that was waiting. */
  pass: boolean;
  /** What a person last tried to decide. */
  decision?: "approve" | "always" | "deny";
  /** The class that its receiver had when a person approved it. */
  approvedFor?: Class;
  /** The sub-agent that wrote it in its root's name. */
  author?: string;
  isAdmitted: boolean;
  /** The runs whose sends and spawns led to it. */
  afterRuns: string[];
  /** It is an answer whose asker has gone, so it is shown to a person and given to no model. */
  isForPerson: boolean;
  /** The question that it is the answer to. */
  answers?: Pick<Letter, "id" | "signer">;
  asks: boolean;
  /** Its sender may have a final text as the answer. */
  claimsFinalText: boolean;
  inConversation: boolean;
  /** It starts no turn. */
  notification: boolean;
  /** It is a notification that was added to a turn which something else started. */
  rodeAlong?: boolean;
  /** The host carried it without an envelope. */
  withoutEnvelope: boolean;
  handOvers: number;
  given?: boolean;
  /** Since when the host has not said what became of it, though it was asked. */
  untracedSince?: number;
  /** The plugin has no way to know whether it was given. */
  mayHaveArrived?: boolean;
}

export const statusOf = (letter: Letter): Status => letter.statuses.at(-1)!;

export const isOpen = (letter: Letter): boolean => ["queued", "held", "handed-off"].includes(statusOf(letter));

export const agentsBehind = (letters: Letter[] = []): string[] =>
  letters.flatMap(({ via, sender }) => via.concat(sender.agent ?? []));

/** An approval lapses when its receiver becomes `bypassing`. */
export const isApproved = ({ approvedFor, receiver }: Letter): boolean =>
  approvedFor === "bypassing" || approvedFor === classOf(receiver!);

export const classOf = ({ powers }: Peer): Class => (powers.mode === "full" ? "bypassing" : "prompting");

/** More than one, since the plugin may count more agents among a message's causes than its model read. Never fewer. */
export function verdictsOn(world: Reality, letter: Letter): Verdict[] {
  const [from, to] = [world.session(letter.from), letter.receiver!];
  const layers = world.layersOver(to);
  if (letter.notice && letter.text === "") return [(standing(layers) ?? "accept") === "accept" ? "accept" : "refuse"];
  const sender = { ...letter.sender, class: lower(letter.sender.class, from ? classOf(from) : "bypassing") };
  const goesDown = to.parent?.id === letter.from && (sender.class === "bypassing" || classOf(to) !== "bypassing");
  if (goesDown || letter.signer?.parent?.id === to.id) return ["accept"];
  // A sub-agent's report will reach its root, so the root's layers have a say.
  const judges = to.parent ? [layers, world.layersOver(to.parent)] : [layers];
  return AGENTS.reduce((vias, agent) => vias.flatMap((via) => [via, [...via, agent]]), [letter.via])
    .map((via) => ({ from: sender, to: { agent: to.agent, class: classOf(to) }, via }))
    .map((route) => firmest(judges.map((each) => decide(each, route))))
    .map((verdict) => (verdict === "class hold" && letter.pass ? "accept" : verdict));
}

export const mayBeHeld = (world: Reality, letter: Letter): boolean =>
  verdictsOn(world, letter).some((verdict) => verdict === "hold" || verdict === "class hold");

/** `trusted` says that always-allow covers it. */
export function mayBeGiven(world: Reality, letter: Letter, trusted: boolean): boolean {
  if (!world.exists(letter.receiver) || letter.receiver!.archived) return false;
  const approved = isApproved(letter);
  const passes = { accept: true, "class hold": approved || trusted, hold: approved, refuse: false };
  return verdictsOn(world, letter).some((verdict) => passes[verdict]);
}
