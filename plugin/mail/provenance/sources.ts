/** Whose words a turn has read. The data refers to no other record, so pruning the store cannot weaken it. */
import type { Party } from "../../policy/session.ts";
import { readerOf, type Message } from "../message.ts";
import { arrivingAt, type Place } from "./place.ts";

export interface Sources {
  /** Everyone whose words led here, once each. */
  via: Party[];
  /** The chains of the messages that were read. */
  chains: string[];
  /** Some of the words are not straight from the reader's own family. */
  foreign: boolean;
  /** The task that they belong to. A turn that mail did not start has none until it first hands work over. */
  place?: Place;
}

export const NO_SOURCES: Sources = { via: [], chains: [], foreign: false };

/** What a turn has once it has read these messages. The first that is worth a turn gives it its place. */
export function sourcesIn(messages: Message[]): Sources {
  const first = messages.find(({ notification }) => !notification) ?? messages[0];
  const read = messages.map(({ via, sender, chain, reason }) => ({
    via: [...via, sender],
    chains: [chain],
    foreign: reason !== "family" || via.length > 0,
  }));
  return { ...merge(...read), place: first && arrivingAt(readerOf(first), first) };
}

/** The same sources, once a further party has read them and replied. */
export function through(sources: Sources, party: Party): Sources {
  return merge(sources, { via: [party], chains: [], foreign: true });
}

export function inChain(sources: Sources, chain: string): Sources {
  return merge(sources, { ...NO_SOURCES, chains: [chain] });
}

/** The first place stands. */
export function merge(...all: Sources[]): Sources {
  const parties = all.flatMap(({ via }) => via);
  return {
    via: [...new Map(parties.map((party) => [JSON.stringify(party), party])).values()],
    chains: [...new Set(all.flatMap(({ chains }) => chains))],
    foreign: all.some(({ foreign }) => foreign),
    place: all.find(({ place }) => place)?.place,
  };
}

export function isEmpty({ via, chains, place }: Sources): boolean {
  return via.length + chains.length === 0 && !place;
}
