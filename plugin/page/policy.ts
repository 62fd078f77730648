/** The layers in force, and for an admin their rules and a draft. */
import { html, nothing, type TemplateResult } from "lit-html";
import { plainText } from "../mail/text/plain-text.ts";
import { openDraft, type Draft, type Written } from "./draft.ts";
import { Feed } from "./feed.ts";
import type { Status } from "./health.ts";
import { badge, named, quiet, type Page, type View } from "./parts.ts";

export function policyView(page: Page, status: Feed<Status>): View {
  let draft: Draft | undefined;
  const feed = new Feed(
    page,
    async () => {
      const written = await page.host.request<Written>("peers.policy", {});
      draft ??= await openDraft(page, written);
      draft.follow(written);
      return written;
    },
    3000,
  );
  const refresh = (): void => void (page.host.connection.canAdmin && feed.refresh());

  const view = (): TemplateResult =>
    html`${page.host.connection.canAdmin ? [draft?.view(), feed.view(() => nothing)] : quiet("To try a draft, sign in with the operator.admin scope.")}
      <div class="peers-columns">
        <div>
          <h2>Layers in force</h2>
          ${status.view(
            ({ layers }) =>
              html`<ul class="peers-cards">
                ${layers.map(layer)}
              </ul>`,
          )}
        </div>
        <div>${feed.value ? rulesOf(feed.value) : nothing}</div>
      </div>`;

  return { open: refresh, refresh, view };
}

function layer({ name, files, valid, empty, observing }: Status["layers"][number]): TemplateResult {
  const state = empty
    ? badge("sets nothing", "none")
    : observing
      ? badge("observing", "queued")
      : badge("in force", "ok");
  return html`<li>
    <p><b>${name}</b> ${valid ? state : badge("invalid", "error")}</p>
    ${files.map((file) => quiet(plainText(file)))}
  </li>`;
}

function rulesOf({ rules, total }: Written): TemplateResult {
  const rule = ({ id, layer, inbound, enforcement, description }: Written["rules"][number]): unknown =>
    html`<li>
      <p>
        ${named(id)} in ${layer} ${badge(inbound)} ${enforcement === "observe" ? badge("observing", "queued") : nothing}
      </p>
      ${description ? quiet(plainText(description)) : nothing}
    </li>`;
  return html`<h2>Rules in force</h2>
    ${
      total > 0
        ? html`<ul class="peers-cards">
            ${rules.map(rule)}
          </ul>`
        : quiet("The managed and gateway layers have none.")
    }
    ${total > rules.length ? quiet(`These are the first ${rules.length} of ${total}.`) : nothing}`;
}
