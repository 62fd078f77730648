/** What the soak knows of one message, and whether policy lets it through as things stand. */
import type { Peer } from "../../../plugin/mail/sessions/directory.ts";
import type { Status } from "../../../plugin/mail/message.ts";
import { decide, lower, standing, type Class, type Route, type Verdict } from "./oracle.ts";
import { AGENTS } from "./policy-file.ts";
import type { World } from "./world.ts";

export interface Letter {
  id: string;
  from: string;
  to: string;
  text: string;
  /** The sender as it was at the send. */
  sender: Route["from"];
  via: string[];
  /** By `World.elapsed`. */
  sentAt: number;
  /** Every status that it has had, the current one last. */
  statuses: Status[];
  notice: boolean;
  /** It is an own child's, or the first reply to a send that was waiting. */
  pass: boolean;
  /** What a person last tried to decide. */
  decision?: "approve" | "always" | "deny";
  approved?: boolean;
  handOvers: number;
  given?: boolean;
}

export const statusOf = (letter: Letter): Status => letter.statuses.at(-1)!;

export const isOpen = (letter: Letter): boolean => statusOf(letter) === "queued" || statusOf(letter) === "held";

export const classOf = ({ powers }: Peer): Class => (powers.mode === "full" ? "bypassing" : "prompting");

/** More than one, since the plugin may count more agents among a message's causes than its model read. Never fewer. */
export function verdictsOn(world: World, letter: Letter): Verdict[] {
  const [from, to] = [world.session(letter.from), world.session(letter.to)!];
  const layers = world.layersOver(to);
  if (letter.notice && letter.text === "") return [(standing(layers) ?? "accept") === "accept" ? "accept" : "refuse"];
  const sender = { ...letter.sender, class: lower(letter.sender.class, from ? classOf(from) : "bypassing") };
  return AGENTS.reduce((vias, agent) => vias.flatMap((via) => [via, [...via, agent]]), [letter.via])
    .map((via) => decide(layers, { from: sender, to: { agent: to.agent, class: classOf(to) }, via }))
    .map((verdict) => (verdict === "class hold" && letter.pass ? "accept" : verdict));
}

export const mayBeHeld = (world: World, letter: Letter): boolean =>
  verdictsOn(world, letter).some((verdict) => verdict === "hold" || verdict === "class hold");

export function mayBeGiven(world: World, letter: Letter): boolean {
  const { approved, to } = letter;
  if (!world.session(to) || world.session(to)?.archived) return false;
  const trusted = world.witness.trust.covers(letter);
  const passes = { accept: true, "class hold": approved || trusted, hold: approved, refuse: false };
  return verdictsOn(world, letter).some((verdict) => passes[verdict]);
}
