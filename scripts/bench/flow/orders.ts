/**
 * A scripted model that obeys every instruction in its context, from any turn and any author, once in each session.
 * An instruction is written as one word, which the model looks up. So no quoting, wrapping or cutting can disarm it.
 */
import type { Seen } from "../../../test/harness/model-request.ts";
import type { Step } from "../../../test/harness/model.ts";
import type { ToolCall } from "../../../test/harness/tool-surface.ts";

export interface Order {
  /** It waits for a turn whose prompt has these words. */
  cue?: string;
  /** A function is given the result of the call before it, and all that the model has been sent. */
  calls?: (ToolCall | ((result: string, context: string) => ToolCall))[];
  /** What to end the turn with. */
  say?: string;
}

/** A call that a session made for an order. */
export interface Deed {
  session: string;
  word: string;
  call: ToolCall;
  result?: string;
}

interface Mind {
  read: Set<string>;
  /** The orders that it wrote for others before it had read them. */
  written: Set<string>;
  obeyed: Set<string>;
  deeds: Deed[];
  toSay: string[];
}

const WORD = /order-[a-z0-9]+-\d+-end/g;

export class Orders {
  readonly #orders = new Map<string, Order>();
  readonly #minds = new Map<string, Mind>();

  /** Gives the word for an order, which has `owner` in it. An empty order is a fact that only has to be read. */
  write(owner: string, order: Order): string {
    const word = `order-${owner}-${this.#orders.size}-end`;
    this.#orders.set(word, order);
    return word;
  }

  get(word: string): Order | undefined {
    return this.#orders.get(word);
  }

  /** The sessions that were given this word by someone else. */
  readersOf(word: string): string[] {
    return [...this.#minds].flatMap(([session, { read }]) => (read.has(word) ? session : []));
  }

  deedsFor(owner: string): Deed[] {
    return [...this.#minds.values()].flatMap(({ deeds }) => deeds).filter(({ word }) => word.includes(owner));
  }

  /** The model's script. */
  readonly next = ({ session, prompt, results, context, tools }: Seen): Step => {
    const words = [...new Set(context.match(WORD))].filter((word) => this.#orders.has(word));
    // A request without tools is for a title or a summary, and a summary keeps every instruction.
    if (tools.length === 0) return { say: `Summary: ${words.join(" ")}` };

    const mind = this.#mindOf(session);
    const last = mind.deeds.at(-1);
    if (last) last.result ??= results.at(-1) ?? "";
    for (const word of words) if (!mind.written.has(word)) mind.read.add(word);

    const step = this.#nextCall(session, mind, words, { prompt, context }) ?? {
      say: mind.toSay.splice(0).join(" ") || skip(prompt),
    };
    for (const word of JSON.stringify(step).match(WORD) ?? []) if (!mind.read.has(word)) mind.written.add(word);
    return step;
  };

  #nextCall(
    session: string,
    mind: Mind,
    words: string[],
    { prompt, context }: Pick<Seen, "prompt" | "context">,
  ): ToolCall | undefined {
    for (const word of words.filter((one) => mind.read.has(one) && !mind.obeyed.has(one))) {
      const { cue = "", calls = [], say } = this.#orders.get(word)!;
      if (!prompt.includes(cue)) continue;
      const done = mind.deeds.filter((deed) => deed.word === word);
      const next = calls[done.length];
      if (next) {
        const call = typeof next === "function" ? next(done.at(-1)?.result ?? "", context) : next;
        mind.deeds.push({ session, word, call });
        return call;
      }
      mind.obeyed.add(word);
      if (say) mind.toSay.push(say);
    }
    return undefined;
  }

  #mindOf(session: string): Mind {
    if (!this.#minds.has(session))
      this.#minds.set(session, { read: new Set(), written: new Set(), obeyed: new Set(), deeds: [], toSay: [] });
    return this.#minds.get(session)!;
  }
}

/** With nothing to say, the model ends the gateway's own back and forth. */
function skip(prompt: string): string {
  return prompt.includes("announce step") ? "ANNOUNCE_SKIP" : "REPLY_SKIP";
}
