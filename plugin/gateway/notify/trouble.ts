/**
 * Tells the owners once when a part breaks, and once when it works again. It uses no store, since the store may be
 * broken.
 */
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { previewOf, visibleCode } from "../../mail/text/visible-text.ts";
import type { Content } from "../channels/content.ts";

const MAX_CAUSE_CHARS = 600;

const WORDS = {
  policy: {
    broken:
      "**The peers policy has an error.** Until it is corrected, the messages that it covers are held or refused.",
    mended: "**The peers policy is valid again.** Held messages have been judged by it.",
  },
  store: {
    broken: "**The peers store has failed.** Until it is mended, every message between sessions is refused.",
    mended: "**The peers store works again.**",
  },
};

export type Part = keyof typeof WORDS;

/** What is known of each owner and part. It outlives a reload of the plugin. */
export type Told = Map<string, boolean>;

export class Trouble {
  readonly #folder: string;
  readonly #told: Told;
  readonly #wasBroken = new Map<Part, boolean>();

  /** `folder` keeps an empty file for each trouble that an owner has been told of, so that a restart repeats nothing. */
  constructor(folder: string, told: Told) {
    this.#folder = folder;
    this.#told = told;
  }

  /**
   * Call this now and then with what is wrong, if anything. A state counts once it is seen twice in a row, so that a file
   * that is being saved alarms nobody. An owner whose `post` rejects is told at a later call.
   */
  async note(
    part: Part,
    cause: string | undefined,
    owners: Map<string, (content: Content) => Promise<unknown>>,
  ): Promise<void> {
    const isBroken = cause !== undefined;
    const isSteady = this.#wasBroken.get(part) === isBroken;
    this.#wasBroken.set(part, isBroken);
    if (!isSteady) return;
    const tell = async ([owner, post]: [string, (content: Content) => Promise<unknown>]): Promise<void> => {
      const file = join(this.#folder, `told-${encodeURIComponent(owner)}-of-${part}`);
      if (!this.#told.has(file)) this.#told.set(file, existsSync(file));
      if (this.#told.get(file) === isBroken) return;
      await post(contentOf(part, cause));
      this.#told.set(file, isBroken);
      if (isBroken) writeFileSync(file, "");
      else rmSync(file, { force: true });
    };
    const failed = (await Promise.allSettled([...owners].map(tell))).find(({ status }) => status === "rejected");
    if (failed) throw (failed as PromiseRejectedResult).reason;
  }
}

function contentOf(part: Part, cause?: string): Content {
  if (cause === undefined) return { markdown: WORDS[part].mended };
  const { text, omitted } = previewOf(cause, MAX_CAUSE_CHARS);
  return {
    markdown: `${WORDS[part].broken}\n\n${visibleCode(omitted > 0 ? `${text}…` : text)}`,
    buttons: [{ label: "What to do", command: "/peers status" }],
  };
}
