import { fold, searchFor, uniqueNames } from "../../mail/sessions/names.ts";
import { span, table } from "../layout.ts";
import { keyOf, listedSessions } from "../lookup.ts";
import { defineOperation } from "../operation.ts";

export const list = defineOperation({
  name: "list",
  scope: "operator.read",
  summary: "List sessions, with their classes and waiting mail",
  words: ["search"],

  async run({ mail }, { agent, search = "", limit = 100 }) {
    const everyone = await listedSessions(mail);
    const nameOf = uniqueNames(everyone);
    const matching = everyone.filter((session) => !agent || session.agent === fold(agent)).filter(searchFor(search));
    const open = mail.tasks.attempt("counting waiting mail", () => mail.messages.open()) ?? [];
    const waiting = Map.groupBy(open, ({ to, status }) => `${status} ${to.id}`);

    const sessions = matching.slice(0, limit).map((session) => {
      const { receives, why } = mail.policy.classOf(session);
      const remoteState = session.gateway && (session.offline ? "offline" : "remote");
      return {
        key: keyOf(session),
        name: nameOf(session),
        agent: session.agent,
        kind: session.kind,
        gateway: session.gateway,
        class: receives,
        why,
        state: remoteState || (mail.host.busy(session) ? "busy" : "idle"),
        inbound: session.gateway ? undefined : mail.policy.inboundSetting(session),
        held: waiting.get(`held ${session.id}`)?.length ?? 0,
        queued: waiting.get(`queued ${session.id}`)?.length ?? 0,
        updatedAt: session.updatedAt,
      };
    });
    return { sessions, total: matching.length };
  },

  render({ sessions, total }, { now }) {
    if (total === 0) return ["No session matches."];
    const rows = sessions.map(({ name, key, state, inbound, held, queued, updatedAt, ...session }) => ({
      name,
      class: session.class,
      state,
      inbound: inbound && `${inbound.inbound} (${inbound.layer})`,
      held: held || undefined,
      queued: queued || undefined,
      active: updatedAt && `${span(now - updatedAt)} ago`,
      key,
    }));
    const cut = `The newest ${sessions.length} of ${total}. Give a word to search for, --agent or --limit.`;
    return [...table(rows), ...(total > sessions.length ? ["", cut] : [])];
  },
});
