/** The settings that outlast one message. The lists are read only on request, so an ended row keeps its place. */
import { html, type TemplateResult } from "lit-html";
import { powersInWords } from "../operator/always-allow.ts";
import { count, oneLine } from "../operator/layout.ts";
import { storyOf } from "../operator/mark-story.ts";
import type { marks } from "../operator/operations/marks.ts";
import type { trust } from "../operator/operations/trust.ts";
import type { settings } from "../operator/queries/settings.ts";
import { Feed } from "./feed.ts";
import { badge, button, named, pair, problemOf, quiet, when, type Page, type ResultOf, type View } from "./parts.ts";

interface Item {
  title: TemplateResult;
  origin: string[];
  end: () => Promise<unknown>;
  /** What `end` has done, before the title. */
  done: string;
  ended?: boolean;
}

export function grantsView(page: Page): View {
  const { host } = page;
  let result: unknown;
  const made = (by?: string, at?: number): string[] => [
    by && at ? `By ${oneLine(by)}, ${when(page, at)}` : "The Activity view shows who set it.",
  ];

  const feed = new Feed(page, async (): Promise<[title: string, verb: string, items: Item[]][]> => {
    const [{ trusted }, set, marked] = await Promise.all([
      host.request<ResultOf<typeof trust>>("peers.trust", {}),
      host.request<ResultOf<typeof settings>>("peers.settings", {}),
      host.request<ResultOf<typeof marks>>("peers.marks", {}),
    ]);
    const rests = trusted.flatMap(({ id, powers = [], uses = 0, until = 0, ...grant }) => {
      const what = {
        task: powersInWords(powers),
        call: `one call of ${grant.tool}`,
        tool: `any call of ${grant.tool}`,
      }[grant.kind ?? "task"];
      const terms = `May use ${oneLine(what)} until ${when(page, until)} at the latest. ${count(uses, "use")} so far.`;
      const end = (): Promise<unknown> => host.request("peers.trust", { action: "revoke", id });
      const origin = [...(grant.call ? [grant.call] : []), terms, ...made(grant.by, grant.at)];
      return id ? { title: pair(grant), origin, end, done: "Revoked the grant for" } : [];
    });
    const grants = trusted
      .filter(({ id }) => !id)
      .map((grant) => ({
        title: pair(grant),
        origin: made(grant.by, grant.at),
        end: () => host.request("peers.trust", { action: "revoke", from: grant.from, to: grant.to }),
        done: "Revoked Always allow for",
      }));
    const values = set.sessions.map(({ session, name, value, by, at }) => ({
      title: html`${named(name, session)} ${badge(value)}`,
      origin: made(by, at),
      end: () => host.request("peers.inbound", { session, value: "unset" }),
      done: "Unset the setting of",
    }));
    const stories = marked.sessions.flatMap(({ session, name, marks }) =>
      marks.map((mark) => ({
        title: named(name, session),
        origin: [storyOf(mark, (at) => when(page, at))],
        end: () => host.request("peers.marks.clear", { session, mark: mark.name }),
        done: `Cleared the mark ${oneLine(mark.name)} from`,
      })),
    );
    return [
      ["Always allowed", "Revoke", grants],
      ["Allowed for a task, or remembered", "Revoke", rests],
      ["Session settings", "Unset", values],
      ["Marks", "Clear", stories],
    ];
  });

  async function end(item: Item): Promise<void> {
    item.ended = true;
    try {
      await item.end();
      result = html`${item.done} ${item.title}.`;
    } catch (error) {
      item.ended = false;
      result = html`Nothing changed for ${item.title}: ${problemOf(error)}`;
    }
    page.draw();
  }

  function list([title, verb, items]: [string, string, Item[]]): TemplateResult {
    const row = (item: Item): unknown =>
      html`<li class="peers-grant" ?data-ended=${item.ended}>
        <div>
          <p>${item.title}</p>
          ${item.origin.map(quiet)}
        </div>
        ${button(item.ended ? "Ended" : verb, () => end(item), { off: item.ended })}
      </li>`;
    return html`<h2>${title}</h2>
      ${
        items.length > 0
          ? html`<ul class="peers-cards">
              ${items.map(row)}
            </ul>`
          : quiet("There are none.")
      }`;
  }

  function open(): void {
    result = undefined;
    feed.restart();
  }

  const view = (): TemplateResult =>
    html`<div class="peers-form peers-tight peers-steady">
        ${button("Refresh", open)}
        <p role="status">${result}</p>
      </div>
      ${feed.view((lists) => lists.map(list))}
      ${quiet("A mark that the policy gives a session for what it is, such as a group chat, ends only with the policy.")}`;

  return { open, view };
}
