/** The messages that wait for a person, oldest first, so that a new one never lands under the pointer. */
import { html, nothing, type TemplateResult } from "lit-html";
import { repeat } from "lit-html/directives/repeat.js";
import { visibleText } from "../mail/text/visible-text.ts";
import { alwaysLabelOf, count, grounds, span } from "../operator/layout.ts";
import { storyOf } from "../operator/mark-story.ts";
import type { Approved } from "../operator/operations/decide.ts";
import type { held, HeldAction, HeldMessage } from "../operator/operations/held.ts";
import { Feed } from "./feed.ts";
import { frame, named, quiet, type Page, type ResultOf, type Section } from "./section.ts";

export function heldSection(page: Page): Section {
  const feed = new Feed(page, () => page.host.request<ResultOf<typeof held>>("peers.held", {}));
  /** The texts that a person has opened, by id. */
  const wholeTexts = new Map<string, string>();
  let outcome: unknown;

  async function act(work: () => Promise<void>): Promise<void> {
    try {
      await work();
    } catch (error) {
      outcome = `That did not work: ${(error as Error).message}`;
    }
    page.draw();
  }

  async function toggle({ id }: HeldMessage): Promise<void> {
    if (wholeTexts.delete(id)) return;
    wholeTexts.set(id, (await page.host.request<HeldMessage>("peers.show", { id })).text);
  }

  async function decide({ id }: HeldMessage, verb: "approve" | "deny", always?: true): Promise<void> {
    const result = await page.host.request<Approved>(`peers.${verb}`, { id, always });
    const { decided, status, fromName, toName, tool } = result;
    const released = result.always
      ? ` Always allowed, which released ${count(result.released.length, "other message")}.`
      : "";
    const what = decided ? { approve: "Approved", deny: "Denied" }[verb] : `Already ${status}`;
    outcome = html`${what}: the ${tool ? "call" : "message"} from ${named(fromName)} to ${named(toName)}.${released}`;
    wholeTexts.delete(id);
    // The button that has the focus is about to go.
    document.getElementById("peers-held")?.focus({ preventScroll: true });
    feed.refresh();
  }

  function button(label: string, style: string, work: () => Promise<void>): TemplateResult {
    // The second click of a double click could meet the next message's button.
    const click = ({ detail }: MouseEvent): void => void (detail < 2 && act(work));
    return html`<button class="btn btn--sm ${style}" @click=${click}>${label}</button>`;
  }

  function item(message: HeldMessage & Partial<HeldAction>): TemplateResult {
    const {
      id,
      from,
      fromName,
      to,
      toName,
      author,
      chars,
      expiresAt,
      preview,
      tool,
      marks = [],
      message: ledBy,
    } = message;
    const whole = wholeTexts.get(id);
    const isCut = whole === undefined && preview.omitted > 0;
    const text = whole === undefined ? preview.text : visibleText(whole);
    const more = isCut ? `Show all ${chars.toLocaleString()} characters` : "Show less";
    return html`<li aria-labelledby="peers-${id}">
      <p id="peers-${id}">
        ${named(fromName, from)} ${author ? html`(its sub-agent ${named(author)})` : nothing} → ${named(toName, to)}
        ${tool ? html`calls <code>${tool}</code>` : nothing}
      </p>
      <p class="peers-quiet">
        Held by ${grounds(message)} · ${expiresAt ? `expires in ${span(expiresAt - Date.now())}` : "does not expire"} ·
        <code>${id}</code>
      </p>
      <pre tabindex=${whole ? 0 : -1} .textContent=${text + (isCut ? "… (cut)" : "")}></pre>
      ${
        ledBy
          ? html`${quiet("The message that led to it:")}
              <pre .textContent=${ledBy.preview.text + (ledBy.preview.omitted > 0 ? "… (cut)" : "")}></pre>`
          : nothing
      }
      ${marks.map((mark) => quiet(`Marked ${storyOf(mark)}`))}
      <div class="peers-actions">
        ${button("Approve", "primary", () => decide(message, "approve"))}
        ${message.offersAlways ? button(alwaysLabelOf(message), "", () => decide(message, "approve", true)) : nothing}
        ${button("Deny", "danger", () => decide(message, "deny"))}
        ${isCut || whole ? button(more, "", () => toggle(message)) : nothing}
      </div>
    </li>`;
  }

  function list(result: ResultOf<typeof held>): TemplateResult {
    const messages = [...result.messages, ...result.actions].sort((a, b) => a.at - b.at);
    const total = result.total + result.totalActions;
    if (total === 0) return quiet("Nothing is held. A message that needs a person's approval will appear here.");
    return html`<ul>
        ${repeat(messages, ({ id }) => id, item)}
      </ul>
      ${total > messages.length ? quiet(`These are the oldest ${messages.length} of ${total}.`) : nothing}`;
  }

  return {
    refresh: feed.refresh,
    view() {
      const total = feed.value && feed.value.total + feed.value.totalActions;
      const title = total ? `Held messages (${total})` : "Held messages";
      return frame(
        "held",
        title,
        html`${feed.view(list)}
          <p role="status">${outcome}</p>`,
      );
    },
  };
}
